"""Backups of everything a site holds, as Zstandard-compressed JSON Lines that SQLite or PostgreSQL can load.

A header lists the applied migrations. Then come each stored file in pieces, each table's columns and rows, and a last
line that marks the backup as complete.
"""

from django.apps import apps
from django.conf import settings
from django.db import connection

FORMAT = "kernelindex-backup"
FORMAT_VERSION = 1


class BackupFailed(Exception):
    pass


def is_in_use() -> bool:
    """Return whether the site has any account or source."""
    tables = connection.introspection.table_names()
    models = map(apps.get_model, (settings.AUTH_USER_MODEL, "runs.Source"))
    return any(model._meta.db_table in tables and model._base_manager.exists() for model in models)
