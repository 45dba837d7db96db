from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


def is_migrated() -> bool:
    """Return whether every migration of this release has been applied."""
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def prepare_database() -> None:
    """Migrate an out-of-date SQLite database. Raise ImproperlyConfigured for any other that is out of date."""
    if connection.vendor == "sqlite":
        # Two commands may start at once on a new home.
        with FileLock(settings.KERNELINDEX_HOME / "migrate.lock"):
            if _needs_migrate():
                call_command("migrate", verbosity=0, skip_checks=True)
    elif _needs_migrate():
        raise ImproperlyConfigured("the database at DATABASE_URL is not up to date; run `kernelindex migrate`")


def _needs_migrate() -> bool:
    return not is_migrated() or apps.get_model("kernelindex.SiteState").objects.filter(needs_rebuild=True).exists()
