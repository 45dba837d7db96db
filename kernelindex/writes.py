"""The site-wide write lock, and the generation: a number that rises whenever anything public changes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, models, transaction
from django.db.models.functions import Greatest


class SiteState(models.Model):
    """A single row, which holds the generation and serves as the write lock."""

    generation = models.BigIntegerField(default=0)
    # A migration sets this when derived tables must be filled again, and `migrate` clears it once they are.
    needs_rebuild = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.generation)


def current_generation() -> int:
    """Return the generation, or 0 if there is none yet.

    This is the only query of a cached page. It is raw SQL because the ORM would take a fifth of that request's time.
    """
    with connection.cursor() as cursor:
        cursor.execute("SELECT generation FROM kernelindex_sitestate")
        return next((int(number) for (number,) in cursor.fetchall()), 0)


@contextmanager
def exclusive_write() -> Iterator[None]:
    """Open a transaction that locks the one row of `SiteState`.

    Writes to the catalogue and to cases happen one at a time, so a group is never ranked, nor a case decided, from a
    half-seen state. With one lock there is no order of locks to get wrong. Reading a page never takes it.
    """
    with transaction.atomic():
        SiteState.objects.select_for_update().get_or_create(pk=1)
        yield


def invalidate_page_cache() -> None:
    """Invalidate every cached page, by raising the generation. Call this inside any write that a reader could see."""
    # Following the clock keeps a restored or rebuilt database from reusing a number that a browser still holds.
    now = models.Value(time.time_ns() // 1000, models.BigIntegerField())
    SiteState.objects.update(generation=Greatest(models.F("generation") + 1, now))


@contextmanager
def public_write() -> Iterator[None]:
    """Open an `exclusive_write` transaction that also invalidates every cached page."""
    with exclusive_write():
        invalidate_page_cache()
        yield


@contextmanager
def snapshot() -> Iterator[None]:
    """Open a transaction that reads every table as of one moment, and blocks no writer."""
    connection.ensure_connection()
    mode, is_outermost = getattr(connection, "transaction_mode", None), not connection.in_atomic_block
    connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]  # IMMEDIATE takes SQLite's write lock
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql" and is_outermost:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    finally:
        connection.transaction_mode = mode  # type: ignore[attr-defined]
