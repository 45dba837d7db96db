import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import attestations.models.submissions
import kernelindex.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("runs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("attestation", "Attestation"), ("report", "Report"), ("submission", "Submission")],
                        max_length=16,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("appealed", "Appealed"),
                            ("changes_requested", "Changes requested"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("hidden", "Hidden"),
                            ("withdrawn", "Withdrawn"),
                            ("dismissed", "Dismissed"),
                            ("resolved", "Resolved"),
                            ("disputed", "Run disputed"),
                            ("retracted", "Run retracted"),
                            ("superseded", "Run superseded"),
                            ("undone", "Correction undone"),
                        ],
                        max_length=24,
                    ),
                ),
                ("is_open", models.BooleanField(default=False)),
                ("version", models.PositiveIntegerField(default=0)),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("incorrect_result", "Incorrect result"),
                            ("wrong_attribution", "Wrong attribution"),
                            ("license_issue", "Licence issue"),
                            ("comparability", "Comparability"),
                            ("other", "Other"),
                        ],
                        max_length=24,
                    ),
                ),
                ("priority", models.PositiveSmallIntegerField(default=0)),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("waiting_since", models.DateTimeField(default=django.utils.timezone.now)),
                ("claim_expires_at", models.DateTimeField(null=True)),
                ("hold_reason", models.TextField(blank=True)),
                ("was_appealed", models.BooleanField(default=False)),
                (
                    "appealed_against",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "assignee",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="cases", to="runs.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Contribution",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=kernelindex.ids.new_id, unique=True)),
                ("by_system", models.BooleanField(default=False)),
                ("is_withdrawn", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="contributions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="contributions",
                        to="attestations.case",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="MemberSource",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("licence", models.CharField(max_length=200)),
                (
                    "slug",
                    models.CharField(default=attestations.models.submissions.opaque_slug, max_length=100, unique=True),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="sources",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(choices=[("note", "Private note"), ("appeal", "Appeal")], max_length=8)),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="case_messages",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="messages", to="attestations.case"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("fingerprint", models.CharField(max_length=71)),
                ("byline", models.CharField(blank=True, max_length=60)),
                ("body", models.TextField()),
                ("body_html", models.TextField()),
                ("evidence_url", models.TextField(blank=True)),
                (
                    "type",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("reproduced", "Reproduced"),
                            ("could_not_reproduce", "Could not reproduce"),
                            ("environment_note", "Environment note"),
                            ("regression_observed", "Regression observed"),
                        ],
                        max_length=24,
                    ),
                ),
                ("observed_ns", models.BigIntegerField(null=True)),
                ("samples_ns", models.JSONField(default=list)),
                ("gpu", models.CharField(blank=True, max_length=100)),
                ("environment_summary", models.CharField(blank=True, max_length=500)),
                (
                    "contribution",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="attestations.contribution",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField(null=True)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("file", "Filed"),
                            ("join", "Another report added"),
                            ("edit", "Edited"),
                            ("discard_edit", "Edit discarded"),
                            ("withdraw", "Withdrawn"),
                            ("appeal", "Appealed"),
                            ("approve", "Approved"),
                            ("reject", "Rejected"),
                            ("request_changes", "Changes requested"),
                            ("hide", "Hidden"),
                            ("reopen", "Reopened"),
                            ("dismiss", "Dismissed"),
                            ("resolve", "Resolved"),
                            ("dispute", "Run marked as disputed"),
                            ("retract", "Run retracted"),
                            ("supersede", "Run superseded"),
                            ("undo", "Correction undone"),
                            ("suspend", "Suspended"),
                            ("reinstate", "Reinstated"),
                            ("withdraw_source", "Source withdrawn"),
                            ("restore_source", "Source restored"),
                        ],
                        max_length=24,
                    ),
                ),
                (
                    "to_state",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("pending", "Pending"),
                            ("appealed", "Appealed"),
                            ("changes_requested", "Changes requested"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("hidden", "Hidden"),
                            ("withdrawn", "Withdrawn"),
                            ("dismissed", "Dismissed"),
                            ("resolved", "Resolved"),
                            ("disputed", "Run disputed"),
                            ("retracted", "Run retracted"),
                            ("superseded", "Run superseded"),
                            ("undone", "Correction undone"),
                        ],
                        max_length=24,
                    ),
                ),
                ("is_moderation", models.BooleanField(default=False)),
                ("by_system", models.BooleanField(default=False)),
                ("on_edit", models.BooleanField(default=False)),
                ("on_own_case", models.BooleanField(default=False)),
                (
                    "preset",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("not_enough_detail", "Not enough detail to judge"),
                            ("off_topic", "Not about this run"),
                            ("implausible", "The figures do not support the claim"),
                            ("no_fault", "No fault found"),
                            ("duplicate", "Already covered"),
                            ("personal_data", "Holds personal or secret data"),
                            ("abuse", "Abusive"),
                            ("spam", "Spam"),
                            ("other", "Another reason, told to the contributor"),
                        ],
                        max_length=24,
                    ),
                ),
                ("notice", models.TextField(blank=True)),
                ("message", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="attestations.case",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="sanctions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.source"
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="attestations.revision",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="contribution",
            name="latest",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="attestations.revision"
            ),
        ),
        migrations.AddField(
            model_name="contribution",
            name="published",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="attestations.revision"
            ),
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=kernelindex.ids.new_id, unique=True)),
                ("byline", models.CharField(blank=True, max_length=60)),
                ("options", models.JSONField()),
                ("note", models.TextField(blank=True)),
                ("fingerprint", models.CharField(max_length=71)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("reading", "Being read"),
                            ("failed", "Could not be read"),
                            ("filed", "Sent for review"),
                            ("published", "Published"),
                        ],
                        default="reading",
                        max_length=12,
                    ),
                ),
                ("entries_read", models.PositiveIntegerField(default=0)),
                ("faults", models.JSONField(default=list)),
                ("preview", models.JSONField(null=True)),
                ("spool", models.FileField(blank=True, max_length=200, upload_to="")),
                ("report", models.JSONField(null=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="submissions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="submission",
                        to="attestations.case",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="submissions",
                        to="attestations.membersource",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("file", models.FileField(max_length=200, upload_to="")),
                ("digest", models.CharField(max_length=71)),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="attestations.submission",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("is_open", True)),
                fields=["-priority", "waiting_since", "id"],
                name="cases_in_queue_order",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("is_open", True)), fields=["kind", "state", "waiting_since"], name="cases_to_count"
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "report"), ("state__in", ["pending", "appealed"])),
                fields=("run", "reason"),
                name="one_open_case_a_reason",
            ),
        ),
        migrations.AddConstraint(
            model_name="membersource",
            constraint=models.UniqueConstraint(fields=("owner", "licence"), name="one_source_a_licence"),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(fields=("case", "version"), name="one_decision_a_version"),
        ),
    ]
