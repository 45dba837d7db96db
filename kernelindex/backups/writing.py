import base64
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import zstandard
from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, models, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from pydantic_core import to_json

from kernelindex import __version__
from kernelindex.backups import FORMAT, FORMAT_VERSION

ROWS_PER_LINE = 500
PIECE_BYTES = 2**20


@contextmanager
def _snapshot() -> Iterator[None]:
    """One moment's view of every table, which holds up no writer."""
    connection.ensure_connection()
    mode = getattr(connection, "transaction_mode", None)
    connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]  # SQLite's would take the write lock
    try:
        with transaction.atomic(durable=True), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    finally:
        connection.transaction_mode = mode  # type: ignore[attr-defined]


def write_backup(stream: IO[bytes], warn: Callable[[str], None]) -> None:
    compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
    with _snapshot(), compressor.stream_writer(stream, closefd=False) as output:
        for line in _lines(warn):
            output.write(to_json(line) + b"\n")


def _lines(warn: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    yield {
        "format": FORMAT,
        "formatVersion": FORMAT_VERSION,
        "release": __version__,
        "madeAt": timezone.now(),
        "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
        "secretKey": settings.SECRET_KEY,  # two-factor secrets are encrypted with it
    }
    tables = [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]
    for model in tables:  # files first, since they are not in the snapshot
        for field in model._meta.concrete_fields:
            names = model._base_manager.values_list(field.attname, flat=True).iterator()
            for name in filter(None, names) if isinstance(field, models.FileField) else ():
                yield from _pieces(name, warn)
    for model in tables:
        columns = [field.attname for field in model._meta.concrete_fields]
        rows, key = model._base_manager.order_by("pk").values_list(*columns), columns.index(model._meta.pk.attname)
        batch = list(rows[:ROWS_PER_LINE])
        while batch:
            yield {"table": model._meta.label_lower, "columns": columns, "rows": batch}
            batch = list(rows.filter(pk__gt=batch[-1][key])[:ROWS_PER_LINE])
    yield {"end": True}


def _pieces(name: str, warn: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    try:
        stream = default_storage.open(name)
    except FileNotFoundError:
        warn(f"{name} is left out: it is missing, or was deleted while the backup ran.")
        return
    with stream:
        yield {"file": name}
        for piece in iter(partial(stream.read, PIECE_BYTES), b""):
            yield {"piece": base64.b64encode(piece).decode()}
