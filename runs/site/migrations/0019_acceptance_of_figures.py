from typing import Any

from django.db import migrations, models


def ask_for_rebuild(apps: Any, schema_editor: Any) -> None:
    apps.get_model("kernelindex", "SiteState").objects.update(needs_rebuild=True)


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0018_broken_records_and_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="projectrevision",
            name="is_accepted",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.RunPython(ask_for_rebuild, migrations.RunPython.noop),
    ]
