"""The one number that says whether anything public has changed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import models, transaction
from django.db.models.functions import Greatest

from kernelindex.queries import PreparedQuery


class SiteRevision(models.Model):
    number = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.number)


_REVISION = PreparedQuery(lambda: SiteRevision.objects.filter(pk=1), {"number": "number"})


def current_revision() -> int:
    """All that a repeat visit asks of the database."""
    rows = _REVISION.rows()
    return rows[0].number if rows else 0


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
