from typing import Any

from django.db import migrations, models
from django.db.models.functions import Lower


def ask_for_rebuild(apps: Any, schema_editor: Any) -> None:
    apps.get_model("kernelindex", "SiteState").objects.update(needs_rebuild=True)


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0017_stored_overview"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="broke_record",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("broke_record", True)), fields=["published_at", "id"], name="broken_records"
            ),
        ),
        migrations.AddIndex(
            model_name="implementation",
            index=models.Index(Lower("name"), models.F("id"), name="implementations_by_name"),
        ),
        migrations.RunPython(ask_for_rebuild, migrations.RunPython.noop),
    ]
