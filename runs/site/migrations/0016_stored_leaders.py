from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def ask_for_rebuild(apps: Any, schema_editor: Any) -> None:
    apps.get_model("kernelindex", "SiteState").objects.update(needs_rebuild=True)


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0015_unscored_entries"),
    ]

    operations = [
        migrations.CreateModel(
            name="FamilyLeader",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("family", models.TextField()),
                ("gpu", models.TextField()),
                ("kind", models.TextField()),
                ("share", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="OperationFamilyCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("family", models.CharField(db_index=True, max_length=100)),
                ("ranked", models.IntegerField()),
            ],
        ),
        migrations.AddField(
            model_name="survey",
            name="best",
            field=models.JSONField(default=list),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("record_on__isnull", False)), fields=["group", "record_on"], name="records_by_group"
            ),
        ),
        migrations.AddField(
            model_name="familyleader",
            name="run",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"),
        ),
        migrations.AddField(
            model_name="familyleader",
            name="source",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.source"
            ),
        ),
        migrations.AddField(
            model_name="operationfamilycount",
            name="gpu",
            field=models.ForeignKey(
                db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.gpu"
            ),
        ),
        migrations.AddConstraint(
            model_name="familyleader",
            constraint=models.UniqueConstraint(fields=("family", "gpu", "kind", "source"), name="one_leader_a_kind"),
        ),
        migrations.AddIndex(
            model_name="operationfamilycount",
            index=models.Index(
                condition=models.Q(("gpu", None)), fields=["-ranked", "family"], name="fullest_families"
            ),
        ),
        migrations.RunPython(ask_for_rebuild, migrations.RunPython.noop),
    ]
