import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("attestations", "0007_projects"),
    ]

    operations = [
        migrations.AddField(
            model_name="submission",
            name="expires_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="submission",
            name="files_deleted_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="decision",
            name="action",
            field=models.CharField(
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
                    ("undo", "Undone"),
                    ("recheck", "Preview changed"),
                    ("give_up", "Publishing failed"),
                    ("suspend", "Suspended"),
                    ("reinstate", "Reinstated"),
                    ("reset_two_factor", "Two-factor sign-in turned off"),
                    ("delete_upload", "An unpublished upload’s files deleted"),
                    ("withdraw_source", "Source withdrawn"),
                    ("restore_source", "Source restored"),
                    ("publish_trusted", "Published on trust"),
                    ("trust", "Trusted"),
                    ("distrust", "Trust taken back"),
                    ("retract_since", "Recent runs retracted"),
                ],
                max_length=24,
            ),
        ),
        migrations.CreateModel(
            name="SetPreview",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("state_digest", models.CharField(max_length=71)),
                ("summary", models.TextField(blank=True)),
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="attestations.setproposal"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PreviewedRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.IntegerField()),
                ("collected", models.TextField()),
                (
                    "preview",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="attestations.setpreview",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("preview", "position"), name="one_run_at_a_position")],
            },
        ),
    ]
