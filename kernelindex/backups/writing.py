import base64
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from allauth.mfa.models import Authenticator
from allauth.mfa.utils import decrypt
from cryptography.fernet import InvalidToken
from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, models
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from pydantic_core import to_json

from kernelindex.backups import FORMAT, FORMAT_VERSION, BackupFailed, is_in_use
from kernelindex.writes import snapshot
from runs import __version__
from runs.importers.compression import compressing

ROWS_PER_LINE = 500
PIECE_BYTES = 2**20


def write_backup(stream: IO[bytes], *, skip_missing: bool = False) -> list[str]:
    """Write a backup to `stream`, and return the names of missing stored files.

    Raise BackupFailed if the site is empty, or if files are missing without `skip_missing`. Either suggests that the
    command was run with the wrong settings.
    """
    if not is_in_use():
        raise BackupFailed("this site has no account and no run. Check KERNELINDEX_HOME and DATABASE_URL")
    unread = set[str]()
    with snapshot(), compressing(stream, level=3) as output:
        for line in _lines(unread.add):
            output.write(to_json(line) + b"\n")
    missing = sorted(unread.intersection(_file_names())) if unread else []  # the others were deleted meanwhile
    if missing and not skip_missing:
        cause = f"{len(missing):,} stored files are missing, such as {missing[0]}"
        raise BackupFailed(f"{cause}. Check FILES_DIR, or give --skip-missing")
    return missing


def _needs_secret_key() -> bool:
    """Return whether anyone has a two-factor secret. Raise BackupFailed if SECRET_KEY cannot decrypt it."""
    if (authenticator := Authenticator.objects.filter(type=Authenticator.Type.TOTP).first()) is None:
        return False
    try:
        decrypt(authenticator.data["secret"])
    except InvalidToken:
        raise BackupFailed("SECRET_KEY is not the site's own, which its two-factor sign-in needs") from None
    return True


def _tables() -> list[Any]:
    return [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]


def _file_names() -> Iterator[str]:
    for model in _tables():
        for field in model._meta.concrete_fields:
            if isinstance(field, models.FileField):
                yield from filter(None, model._base_manager.values_list(field.attname, flat=True).iterator())


def _lines(on_missing: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    """Yield the backup's lines, calling `on_missing` with the name of each stored file that is not found."""
    yield {
        "format": FORMAT,
        "formatVersion": FORMAT_VERSION,
        "release": __version__,
        "madeAt": timezone.now(),
        "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
        "secretKey": settings.SECRET_KEY,  # two-factor secrets are encrypted with it
        "needsSecretKey": _needs_secret_key(),
    }
    for name in _file_names():  # first, since they are not in the snapshot
        yield from _pieces(name, on_missing)
    for model in _tables():
        columns = [field.attname for field in model._meta.concrete_fields]
        rows, key = model._base_manager.order_by("pk").values_list(*columns), columns.index(model._meta.pk.attname)
        batch = list(rows[:ROWS_PER_LINE])
        while batch:
            yield {"table": model._meta.label_lower, "columns": columns, "rows": batch}
            batch = list(rows.filter(pk__gt=batch[-1][key])[:ROWS_PER_LINE])
    yield {"end": True}


def _pieces(name: str, on_missing: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    try:
        stream = default_storage.open(name)
    except FileNotFoundError:
        on_missing(name)
        return
    with stream:
        yield {"file": name}
        for piece in iter(partial(stream.read, PIECE_BYTES), b""):
            yield {"piece": base64.b64encode(piece).decode()}
