from typing import Any

from django.db import migrations


def ask_for_rebuild(apps: Any, schema_editor: Any) -> None:
    """Doubted figures lose their ranks and records, which `migrate` works out once the tables are ready."""
    apps.get_model("kernelindex", "SiteRevision").objects.update(needs_rebuild=True)


class Migration(migrations.Migration):
    dependencies = [("kernelindex", "0003_projects")]

    operations = [migrations.RunPython(ask_for_rebuild, migrations.RunPython.noop)]
