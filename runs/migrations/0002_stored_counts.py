import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("kernelindex", "0002_needs_rebuild"),
        ("runs", "0001_initial"),
    ]

    operations = [
        # `migrate` fills the new columns and tables afterwards: see runs.catalog.upgrades.
        migrations.RunSQL(
            ["UPDATE kernelindex_siterevision SET needs_rebuild = TRUE", "DELETE FROM runs_word"],
            migrations.RunSQL.noop,
        ),
        migrations.CreateModel(
            name="RunCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("setup", models.TextField()),
                ("metric", models.TextField()),
                ("is_native", models.BooleanField()),
                ("last_observed_at", models.DateTimeField()),
                ("runs", models.IntegerField(default=0)),
                ("ranked", models.IntegerField(default=0)),
                ("failed", models.IntegerField(default=0)),
                ("retracted", models.IntegerField(default=0)),
                ("superseded", models.IntegerField(default=0)),
                ("groups", models.IntegerField(default=0)),
                ("wins", models.IntegerField(default=0)),
                ("ties", models.IntegerField(default=0)),
                ("losses", models.IntegerField(default=0)),
                ("alone", models.IntegerField(default=0)),
                ("meetings", models.IntegerField(default=0)),
                ("meetings_won", models.IntegerField(default=0)),
                ("log_cost", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="WordCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("operation", "Operation"),
                            ("setting", "Setting"),
                            ("implementation", "Implementation"),
                            ("on_gpu", "On Gpu"),
                            ("timed_by", "Timed By"),
                            ("from_source", "From Source"),
                            ("anywhere", "Anywhere"),
                            ("family_on_gpu", "Family On Gpu"),
                        ],
                        max_length=16,
                    ),
                ),
                ("targets", models.IntegerField()),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="word",
            name="one_word_a_target",
        ),
        migrations.AddField(
            model_name="comparisongroup",
            name="about",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="comparisongroup",
            name="is_advised",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="comparisongroup",
            name="specs",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="run",
            name="about",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="run",
            name="implementation",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="runs.implementation",
            ),
        ),
        migrations.RunSQL(
            "UPDATE runs_run SET implementation_id = "
            "(SELECT implementation_id FROM runs_implementationversion WHERE id = runs_run.version_id)",
            migrations.RunSQL.noop,
        ),
        migrations.AlterField(
            model_name="run",
            name="implementation",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="runs.implementation",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="is_attested",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="supersedes",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="source",
            name="rivals",
            field=models.JSONField(default=list, editable=False),
        ),
        migrations.AddField(
            model_name="word",
            name="source",
            field=models.ForeignKey(
                db_index=False,
                default=1,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="runs.source",
            ),
            preserve_default=False,
        ),
        migrations.AlterField(
            model_name="comparisongroup",
            name="operation",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="groups", to="runs.operation"
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="replaced_by",
            field=models.ForeignKey(
                db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="superseded_by",
            field=models.ForeignKey(
                db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"
            ),
        ),
        migrations.AlterField(
            model_name="word",
            name="kind",
            field=models.CharField(
                choices=[
                    ("operation", "Operation"),
                    ("setting", "Setting"),
                    ("implementation", "Implementation"),
                    ("on_gpu", "On Gpu"),
                    ("timed_by", "Timed By"),
                    ("from_source", "From Source"),
                    ("anywhere", "Anywhere"),
                    ("family_on_gpu", "Family On Gpu"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="word",
            name="target",
            field=models.BigIntegerField(db_index=True),
        ),
        migrations.AlterField(
            model_name="word",
            name="text",
            field=models.CharField(max_length=200),
        ),
        migrations.AddIndex(
            model_name="comparisongroup",
            index=models.Index(fields=["operation", "gpu"], name="groups_by_operation"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["implementation", "id"], name="runs_by_implementation"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("superseded_by__isnull", False)), fields=["superseded_by"], name="superseded"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("replaced_by__isnull", False)), fields=["replaced_by"], name="replaced"
            ),
        ),
        migrations.AddConstraint(
            model_name="word",
            constraint=models.UniqueConstraint(fields=("text", "kind", "target", "source"), name="one_word_a_source"),
        ),
        migrations.AddField(
            model_name="runcount",
            name="gpu",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="counts", to="runs.gpu"),
        ),
        migrations.AddField(
            model_name="runcount",
            name="implementation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="counts", to="runs.implementation"
            ),
        ),
        migrations.AddField(
            model_name="runcount",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="counts", to="runs.source"
            ),
        ),
        migrations.AddConstraint(
            model_name="wordcount",
            constraint=models.UniqueConstraint(fields=("text", "kind"), name="one_count_a_word"),
        ),
    ]
