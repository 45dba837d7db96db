"""Loads a backup into the tables of the release that made it, then migrates them to today's."""

import base64
import json
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from kernelindex.backups import FORMAT, FORMAT_VERSION, BackupFailed, is_in_use
from kernelindex.writes import public_write
from runs.importers.compression import zstd


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    try:
        with path.open("rb") as stream:
            yield from map(json.loads, zstd.ZstdFile(stream))
    except EOFError:
        raise BackupFailed("it is not a backup, or it stops short; the file looks truncated") from None
    except (zstd.ZstdError, ValueError):
        raise BackupFailed("it is not a backup, or it is damaged") from None


def _checked_header(path: Path) -> dict[str, Any]:
    """Check a backup and return its header. Read the whole file, so that a truncated one fails before any change."""
    lines = _lines(path)
    header = last = next(lines, {})
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise BackupFailed("it is not a backup, or it is truncated. A catalogue export is read by `import`")
    if header.get("formatVersion") != FORMAT_VERSION:
        raise BackupFailed("it was made by a newer release; upgrade this one")
    for last in lines:  # noqa: B007
        pass
    if last != {"end": True}:
        raise BackupFailed("it stops short; the file looks truncated")
    return header


def restore_backup(path: Path) -> None:
    header, executor = _checked_header(path), MigrationExecutor(connection)
    if is_in_use():
        raise BackupFailed("this site has accounts or runs. Restore into an empty database, or a new KERNELINDEX_HOME")
    if header["needsSecretKey"] and os.environ.get("SECRET_KEY", "") not in ("", header["secretKey"]):
        raise BackupFailed("it was made with another SECRET_KEY, which two-factor sign-in needs. Set that one, or none")
    applied, graph = {tuple(key) for key in header["migrations"]}, executor.loader.graph
    for key, squashed in executor.loader.replacements.items():
        if applied >= set(squashed.replaces):
            applied = applied - set(squashed.replaces) | {key}
    if unknown := applied - graph.nodes.keys():
        raise BackupFailed(f"it was made by a newer release, with the migration {'.'.join(min(unknown))}")
    if (graph.nodes.keys() & executor.loader.applied_migrations.keys()) - applied:
        raise BackupFailed("it is older than this database's tables. Restore it into a new one, before any `migrate`")
    targets = [key for key in graph.nodes if key in applied and not _has_applied_child(graph, key, applied)]
    executor.migrate(targets)
    with transaction.atomic():
        _load(path, executor.loader.project_state(targets).apps)
    if not os.environ.get("SECRET_KEY"):
        (settings.KERNELINDEX_HOME / "secret-key").write_text(header["secretKey"])
    call_command("migrate", verbosity=0, skip_checks=True)
    with public_write():  # invalidates pages cached from an earlier site
        pass


def _has_applied_child(graph: Any, key: tuple[str, str], applied: set[Any]) -> bool:
    """Return whether an applied migration of the same app depends directly on this one."""
    return any(child.key in applied and child.key[0] == key[0] for child in graph.node_map[key].children)


def _load(path: Path, old_apps: Any) -> None:
    """Replace every table's rows with the backup's, and store its files. `old_apps` has the backup's models."""
    tables = list(old_apps.get_models(include_auto_created=True))
    with connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), [model._meta.db_table for model in tables]):
            cursor.execute(statement)
        lines = _lines(path)
        line = next(lines)
        while "end" not in line:
            if "file" in line:
                line = _restore_file(line["file"], lines)
                continue
            if "table" in line:
                _insert(cursor, old_apps.get_model(line["table"]), line["columns"], line["rows"])
            line = next(lines)
        connection.check_constraints()
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)


def _restore_file(name: str, lines: Iterator[dict[str, Any]]) -> dict[str, Any]:
    """Save one file from its pieces, and return the first line after them."""
    with TemporaryFile() as content:
        while "piece" in (line := next(lines)):
            content.write(base64.b64decode(line["piece"]))
        default_storage.delete(name)
        default_storage.save(name, File(content))
    return line


def _insert(cursor: Any, model: Any, columns: list[str], rows: list[list[Any]]) -> None:
    """Insert rows with raw SQL, since bulk_create would overwrite `auto_now` columns with the current time."""
    fields, quote = [model._meta.get_field(name) for name in columns], connection.ops.quote_name
    names, slots = ", ".join(quote(field.column) for field in fields), ", ".join(["%s"] * len(fields))
    values = [
        [field.get_db_prep_save(field.to_python(value), connection) for field, value in zip(fields, row, strict=True)]
        for row in rows
    ]
    cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({slots})", values)
