from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


def is_migrated() -> bool:
    """Whether the tables are those of this release."""
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def prepare_database() -> None:
    if connection.vendor == "sqlite":
        # Two commands may start at once on a new home.
        with FileLock(settings.KERNELINDEX_HOME / "migrate.lock"):
            if _is_behind():
                call_command("migrate", verbosity=0, skip_checks=True)
    elif _is_behind():
        raise ImproperlyConfigured("the database at DATABASE_URL is not up to date; run `kernelindex migrate`")


def _is_behind() -> bool:
    return not is_migrated() or apps.get_model("kernelindex.SiteState").objects.filter(needs_rebuild=True).exists()
