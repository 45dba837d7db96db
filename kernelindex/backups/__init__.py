"""Everything a site holds, as Zstandard-compressed JSON Lines that either database can take.

A header names the migrations that its tables are at. Then come each table's columns and rows, each stored file in
pieces, and a last line that says the backup is whole.
"""

from django.apps import apps
from django.conf import settings
from django.db import connection

FORMAT = "kernelindex-backup"
FORMAT_VERSION = 1


class BackupFailed(Exception):
    pass


def is_in_use() -> bool:
    """Whether the site has something to lose: an account or a source."""
    tables = connection.introspection.table_names()
    models = map(apps.get_model, (settings.AUTH_USER_MODEL, "runs.Source"))
    return any(model._meta.db_table in tables and model._base_manager.exists() for model in models)
