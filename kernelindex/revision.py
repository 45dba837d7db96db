"""The one number that says whether anything public has changed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, models, transaction
from django.db.models.functions import Greatest


class SiteRevision(models.Model):
    number = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.number)


def current_revision() -> int:
    # This is all that a repeat visit asks of the database; the ORM would take longer than the rest of the request.
    with connection.cursor() as cursor:
        cursor.execute("SELECT number FROM kernelindex_siterevision WHERE id = 1")
        row = cursor.fetchone()
    return row[0] if row else 0


@contextmanager
def exclusive_write() -> Iterator[None]:
    """A transaction that holds the revision's row.

    Writes to the catalogue and to cases happen one at a time, so a group is never ranked, nor a case decided, from a
    half-seen state. With one lock there is no order of locks to get wrong. Readers never wait for it.
    """
    with transaction.atomic():
        SiteRevision.objects.select_for_update().get_or_create(pk=1)
        yield


@contextmanager
def public_write() -> Iterator[None]:
    """An exclusive write that a reader could see. It retires every cached page at the commit."""
    with exclusive_write():
        # Following the clock keeps a restored or rebuilt database from reusing a number that a browser still holds.
        SiteRevision.objects.update(number=Greatest(models.F("number") + 1, time.time_ns() // 1000))
        yield
