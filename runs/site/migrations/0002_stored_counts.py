from typing import Any

from django.db import migrations, models
from django.db.models import PROTECT, ForeignKey, Index, Q, UniqueConstraint

FIGURES = "runs ranked failed retracted superseded groups wins ties losses alone meetings meetings_won"


def key() -> tuple[str, Any]:
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


def unindexed(model: str, related_name: str, **more: Any) -> Any:
    return ForeignKey(f"runs.{model}", PROTECT, related_name=related_name, db_index=False, **more)


class Migration(migrations.Migration):
    dependencies = [("kernelindex", "0002_needs_rebuild"), ("runs", "0001_initial")]

    operations = [
        # `migrate` fills the new columns and tables afterwards: see runs.site.catalog.upgrades.
        migrations.RunSQL(
            ["UPDATE kernelindex_siterevision SET needs_rebuild = TRUE", "DELETE FROM runs_word"],
            migrations.RunSQL.noop,
        ),
        migrations.CreateModel(
            "RunCount",
            [
                key(),
                ("source", ForeignKey("runs.source", PROTECT, related_name="counts")),
                ("implementation", ForeignKey("runs.implementation", PROTECT, null=True, related_name="counts")),
                ("gpu", ForeignKey("runs.gpu", PROTECT, related_name="counts")),
                ("setup", models.TextField()),
                ("metric", models.TextField()),
                ("is_native", models.BooleanField()),
                ("last_observed_at", models.DateTimeField()),
                *((name, models.IntegerField(default=0)) for name in FIGURES.split()),
                ("log_cost", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            "WordCount",
            [
                key(),
                ("text", models.CharField(max_length=200)),
                ("kind", models.CharField(max_length=16)),
                ("targets", models.IntegerField()),
            ],
            {"constraints": [UniqueConstraint(fields=["text", "kind"], name="one_count_a_word")]},
        ),
        migrations.RemoveConstraint("word", "one_word_a_target"),
        migrations.AddField("word", "source", unindexed("source", "+", default=1), preserve_default=False),
        migrations.AlterField("word", "kind", models.CharField(max_length=16)),
        migrations.AlterField("word", "target", models.BigIntegerField(db_index=True)),
        migrations.AlterField("word", "text", models.CharField(max_length=200)),
        migrations.AddConstraint(
            "word", UniqueConstraint(fields=["text", "kind", "target", "source"], name="one_word_a_source")
        ),
        migrations.AddField("source", "rivals", models.JSONField(default=list, editable=False)),
        migrations.AddField("comparisongroup", "about", models.TextField(default="")),
        migrations.AddField("comparisongroup", "specs", models.TextField(default="")),
        migrations.AddField("comparisongroup", "is_advised", models.BooleanField(default=False)),
        migrations.AlterField("comparisongroup", "operation", unindexed("operation", "groups")),
        migrations.AddIndex("comparisongroup", Index(fields=["operation", "gpu"], name="groups_by_operation")),
        migrations.AddField("run", "about", models.TextField(default="")),
        migrations.AddField("run", "is_attested", models.BooleanField(default=False)),
        migrations.AddField("run", "supersedes", models.UUIDField(null=True)),
        migrations.AddField("run", "implementation", unindexed("implementation", "runs", null=True)),
        migrations.RunSQL(
            "UPDATE runs_run SET implementation_id = "
            "(SELECT implementation_id FROM runs_implementationversion WHERE id = runs_run.version_id)",
            migrations.RunSQL.noop,
        ),
        migrations.AlterField("run", "implementation", unindexed("implementation", "runs")),
        migrations.AlterField("run", "replaced_by", unindexed("run", "+", null=True)),
        migrations.AlterField("run", "superseded_by", unindexed("run", "+", null=True)),
        migrations.AddIndex("run", Index(fields=["implementation", "id"], name="runs_by_implementation")),
        migrations.AddIndex(
            "run", Index(fields=["superseded_by"], condition=Q(superseded_by__isnull=False), name="superseded")
        ),
        migrations.AddIndex(
            "run", Index(fields=["replaced_by"], condition=Q(replaced_by__isnull=False), name="replaced")
        ),
    ]
