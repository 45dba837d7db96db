import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import kernelindex.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Advisory",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("definition_digest", models.CharField(db_index=True, max_length=71, verbose_name="problem")),
                (
                    "text",
                    models.CharField(
                        help_text="What a reader should know, in a sentence or two. Citations carry it.", max_length=400
                    ),
                ),
                ("evidence", models.TextField(help_text="What was seen, and how.")),
                (
                    "evidence_url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[django.core.validators.URLValidator(schemes=["http", "https"])],
                        verbose_name="evidence link",
                    ),
                ),
                (
                    "is_shown",
                    models.BooleanField(default=True, help_text="Untick this to take it back.", verbose_name="shown"),
                ),
                ("shipped_as", models.CharField(blank=True, editable=False, max_length=71)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
            options={
                "verbose_name_plural": "advisories",
            },
        ),
        migrations.CreateModel(
            name="Export",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("built_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revision", models.BigIntegerField()),
                ("file", models.FileField(blank=True, max_length=200, upload_to="")),
                ("is_retired", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Gpu",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.CharField(max_length=200, unique=True)),
                ("name", models.CharField(max_length=400)),
                ("product", models.CharField(max_length=200)),
                ("vendor", models.TextField()),
                ("architecture", models.TextField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Implementation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.CharField(max_length=200, unique=True)),
                ("name", models.CharField(max_length=400)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Licence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "spdx",
                    models.CharField(
                        blank=True,
                        help_text="Such as MIT or Apache-2.0 WITH LLVM-exception. Leave it empty for a custom licence.",
                        max_length=200,
                        verbose_name="SPDX expression",
                    ),
                ),
                ("name", models.CharField(blank=True, help_text="A custom licence needs one.", max_length=200)),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[django.core.validators.URLValidator(schemes=["http", "https"])],
                        verbose_name="address",
                    ),
                ),
                (
                    "notice",
                    models.TextField(
                        blank=True, help_text="The text that has to go with copies. Source pages show it."
                    ),
                ),
            ],
            options={
                "ordering": ["spdx", "name"],
            },
        ),
        migrations.CreateModel(
            name="Operation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.CharField(max_length=200, unique=True)),
                ("name", models.CharField(max_length=400)),
                ("label", models.CharField(blank=True, max_length=200)),
                ("family", models.CharField(max_length=100)),
                ("sort_key", models.TextField(db_index=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.CharField(max_length=200, unique=True)),
                ("name", models.CharField(max_length=400)),
                ("manifest", models.TextField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Protocol",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=71, unique=True)),
                ("canonical", models.TextField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Runner",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "operator",
                    models.CharField(
                        help_text="Public. Give one operator's runners one name: two names count as independent.",
                        max_length=100,
                    ),
                ),
                (
                    "hardware",
                    models.CharField(help_text="As `kernelindex runner --show-key` prints it.", max_length=200),
                ),
                ("public_key", models.CharField(help_text="From the same command.", max_length=44, unique=True)),
                ("registered_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_request", models.BigIntegerField(default=0)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "revocation_reason",
                    models.TextField(
                        blank=True,
                        help_text="Public. Filling this in revokes the runner for good, and retracts all of its results.",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=71)),
                ("file", models.TextField()),
                ("size_bytes", models.BigIntegerField()),
                ("commit", models.CharField(blank=True, max_length=40)),
                ("url", models.TextField(blank=True)),
                ("parser_version", models.CharField(max_length=100)),
                ("imported_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Environment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=71, unique=True)),
                ("canonical", models.TextField()),
                (
                    "gpu",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="environments", to="runs.gpu"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ImplementationVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=71, unique=True)),
                ("canonical", models.TextField()),
                ("metadata", models.TextField()),
                ("code_digest", models.CharField(blank=True, max_length=71)),
                ("licence", models.CharField(blank=True, max_length=200)),
                (
                    "implementation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="versions", to="runs.implementation"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Definition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=71, unique=True)),
                ("canonical", models.TextField()),
                ("metadata", models.TextField()),
                ("facts", models.TextField()),
                (
                    "operation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="definitions", to="runs.operation"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="implementation",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="implementations", to="runs.project"
            ),
        ),
        migrations.CreateModel(
            name="ComparisonGroup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=71, unique=True)),
                ("timed_pass", models.TextField(blank=True)),
                ("metric", models.TextField()),
                ("size", models.PositiveIntegerField(default=0)),
                ("run_count", models.PositiveIntegerField(default=0)),
                ("is_contested", models.BooleanField(default=False)),
                ("setup", models.TextField(blank=True)),
                ("dtypes", models.TextField(blank=True)),
                ("sizes", models.TextField()),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.environment"
                    ),
                ),
                (
                    "gpu",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="groups", to="runs.gpu"
                    ),
                ),
                (
                    "operation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="groups", to="runs.operation"
                    ),
                ),
                (
                    "protocol",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.protocol"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=71, unique=True)),
                ("canonical", models.TextField()),
                ("uuid", models.UUIDField(unique=True)),
                ("metadata", models.TextField()),
                ("facts", models.TextField()),
                ("status", models.CharField(max_length=32)),
                ("observed_at", models.DateTimeField()),
                ("published_at", models.DateTimeField()),
                ("samples_digest", models.CharField(blank=True, max_length=71)),
                ("value", models.FloatField(null=True)),
                ("range_low", models.FloatField(null=True)),
                ("range_high", models.FloatField(null=True)),
                ("interval_low", models.FloatField(null=True)),
                ("interval_high", models.FloatField(null=True)),
                ("peak_memory", models.FloatField(null=True)),
                ("lineage_key", models.CharField(blank=True, max_length=32)),
                ("figures_key", models.CharField(max_length=32)),
                ("rank", models.PositiveIntegerField(null=True)),
                ("verdict", models.CharField(blank=True, max_length=20)),
                ("record_on", models.DateField(null=True)),
                ("evidence", models.CharField(max_length=16)),
                ("reverified_at", models.DateTimeField(null=True)),
                ("replacement_reason", models.TextField(blank=True)),
                ("retracted_at", models.DateTimeField(null=True)),
                ("retraction_reason", models.TextField(blank=True)),
                ("dispute_reason", models.TextField(blank=True)),
                ("hold_reason", models.TextField(blank=True)),
                (
                    "group",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="runs.comparisongroup",
                    ),
                ),
                (
                    "replaced_by",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"
                    ),
                ),
                (
                    "superseded_by",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="runs.implementationversion",
                    ),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="runs", to="runs.snapshot"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rerun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=kernelindex.ids.new_id, unique=True)),
                ("hardware", models.CharField(max_length=300)),
                ("requested_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("done", "Done"), ("failed", "Failed")],
                        db_index=True,
                        default="open",
                        max_length=8,
                    ),
                ),
                ("lease", models.CharField(blank=True, max_length=32)),
                ("lease_expires_at", models.DateTimeField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("finished_at", models.DateTimeField(null=True)),
                ("failure", models.TextField(blank=True)),
                ("outcome", models.CharField(blank=True, max_length=16)),
                ("envelope", models.TextField(blank=True)),
                (
                    "requested_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "original",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="reruns", to="runs.run"
                    ),
                ),
                (
                    "result",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="rerun", to="runs.run"
                    ),
                ),
                (
                    "runner",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="reruns", to="runs.runner"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunnerRefusal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("code", models.CharField(max_length=40)),
                ("detail", models.TextField()),
                (
                    "runner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="refusals",
                        to="runs.runner",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "slug",
                    models.CharField(
                        help_text="Inside the digests of its runs, so it never changes.",
                        max_length=100,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9][a-z0-9-]*\\Z", "Use lower-case letters, digits and hyphens."
                            )
                        ],
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("curated", "Curated"),
                            ("imported", "Imported by an operator"),
                            ("member", "Submitted by a member"),
                            ("reruns", "This site's controlled reruns"),
                        ],
                        default="imported",
                        max_length=16,
                    ),
                ),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[django.core.validators.URLValidator(schemes=["http", "https"])],
                        verbose_name="address",
                    ),
                ),
                ("attribution", models.TextField(blank=True, help_text="The credit shown with its runs.")),
                (
                    "terms",
                    models.TextField(
                        blank=True, help_text="What the licence lets this site do, in a sentence or two. Public."
                    ),
                ),
                ("reviewed_on", models.DateField(blank=True, null=True, verbose_name="terms reviewed on")),
                (
                    "pinned_version",
                    models.CharField(blank=True, help_text="A commit, or a release and its sha256:….", max_length=100),
                ),
                (
                    "sync_daily",
                    models.BooleanField(
                        default=False, help_text="For a curated source: fetch its pinned version every day."
                    ),
                ),
                (
                    "may_redistribute",
                    models.BooleanField(
                        default=False,
                        help_text="Its runs are public only while this is ticked.",
                        verbose_name="permitted to redistribute",
                    ),
                ),
                (
                    "withdrawal_reason",
                    models.TextField(blank=True, help_text="Shown at its runs' addresses while they are withdrawn."),
                ),
                (
                    "licence",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sources",
                        to="runs.licence",
                    ),
                ),
            ],
            options={
                "ordering": ["slug"],
            },
        ),
        migrations.AddField(
            model_name="snapshot",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="snapshots", to="runs.source"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="source",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="runs", to="runs.source"),
        ),
        migrations.AddField(
            model_name="comparisongroup",
            name="source",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="groups", to="runs.source"
            ),
        ),
        migrations.CreateModel(
            name="Artifact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=71, unique=True)),
                ("size_bytes", models.BigIntegerField()),
                ("file", models.FileField(max_length=200, upload_to="")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="artifacts", to="runs.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sync",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.CharField(max_length=100)),
                ("finished_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("files", models.JSONField(default=dict)),
                ("report", models.JSONField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="syncs", to="runs.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Word",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.CharField(max_length=60)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("operation", "Operation"),
                            ("setting", "Setting"),
                            ("implementation", "Implementation"),
                        ],
                        max_length=16,
                    ),
                ),
                ("target", models.BigIntegerField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("text", "kind", "target"), name="one_word_a_target")],
            },
        ),
        migrations.CreateModel(
            name="Workload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=71, unique=True)),
                ("canonical", models.TextField()),
                ("uuid", models.UUIDField(unique=True)),
                ("label", models.TextField()),
                ("metadata", models.TextField()),
                ("facts", models.TextField()),
                (
                    "definition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="workloads", to="runs.definition"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="comparisongroup",
            name="workload",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="groups", to="runs.workload"
            ),
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(fields=("source", "digest", "file"), name="one_snapshot_a_file"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["group", "rank"], name="runs_by_group"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("record_on__isnull", False)), fields=["record_on", "id"], name="records"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["lineage_key"], name="runs_by_lineage"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("samples_digest", ""), _negated=True),
                fields=["samples_digest"],
                name="runs_by_samples",
            ),
        ),
    ]
