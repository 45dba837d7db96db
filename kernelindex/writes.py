"""The write lock, and the generation: the one number that says whether anything public has changed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, models, transaction
from django.db.models.functions import Greatest


class SiteState(models.Model):
    generation = models.BigIntegerField(default=0)
    # A migration sets this when derived tables must be filled again, and `migrate` clears it once they are.
    needs_rebuild = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.generation)


def current_generation() -> int:
    """All that a repeat visit asks of the database. Through the ORM it would be a fifth of that visit."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT generation FROM kernelindex_sitestate")
        return next((int(number) for (number,) in cursor.fetchall()), 0)


@contextmanager
def exclusive_write() -> Iterator[None]:
    """A transaction that locks the one row of `SiteState`.

    Writes to the catalogue and to cases happen one at a time, so a group is never ranked, nor a case decided, from a
    half-seen state. With one lock there is no order of locks to get wrong. Reading a page never takes it.
    """
    with transaction.atomic():
        SiteState.objects.select_for_update().get_or_create(pk=1)
        yield


def retire_pages() -> None:
    """Call this inside a write that a reader could see. No cached page outlives its commit."""
    # Following the clock keeps a restored or rebuilt database from reusing a number that a browser still holds.
    now = models.Value(time.time_ns() // 1000, models.BigIntegerField())
    SiteState.objects.update(generation=Greatest(models.F("generation") + 1, now))


@contextmanager
def public_write() -> Iterator[None]:
    with exclusive_write():
        retire_pages()
        yield


@contextmanager
def snapshot() -> Iterator[None]:
    """One moment's view of every table, which holds up no writer."""
    connection.ensure_connection()
    mode, is_outermost = getattr(connection, "transaction_mode", None), not connection.in_atomic_block
    connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]  # SQLite's would take the write lock
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql" and is_outermost:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    finally:
        connection.transaction_mode = mode  # type: ignore[attr-defined]
