"""Reading and writing many rows at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model, QuerySet

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Model)

# Well under SQLite's limit on a statement's parameters.
IDS_PER_QUERY = 500


def batches(items: Iterable[Item], size: int = IDS_PER_QUERY) -> Iterator[list[Item]]:
    """Yield the items in lists of at most `size`."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


@cache
def _blank(model: type[Model]) -> dict[str, Any]:
    """Return the default value of each column, in field order."""
    return {field.attname: field.get_default() for field in model._meta.concrete_fields}


def new_row(model: type[Row], **columns: Any) -> Row:
    """Return an unsaved instance, like `model(**columns)`.

    It passes positional arguments, from which Django builds a wide row several times faster.
    """
    return model(*(_blank(model) | columns).values())


def insert_rows(rows: Sequence[Model]) -> None:
    """Insert the rows and set their ids, like `bulk_create`.

    The table must have no JSON column. On PostgreSQL this uses COPY, which is far quicker.
    """
    if not rows:
        return
    meta, quote = rows[0]._meta, connection.ops.quote_name
    if connection.vendor != "postgresql":
        type(rows[0])._base_manager.bulk_create(rows)
        return
    columns = ", ".join(quote(field.attname) for field in meta.concrete_fields)
    values = attrgetter(*(field.attname for field in meta.concrete_fields))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        sequence = "(SELECT pg_get_serial_sequence(%s, 'id')::regclass)"
        cursor.execute(f"SELECT nextval({sequence}) FROM generate_series(1, %s)", [meta.db_table, len(rows)])
        for row, (number,) in zip(rows, cursor.fetchall(), strict=True):
            row.pk, row._state.adding = number, False
        with cursor.copy(f"COPY {quote(meta.db_table)} ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(values(row))


def update_rows(rows: Sequence[Model], *names: str) -> None:
    """Save the named columns of the rows, like `bulk_update`.

    It handles only text and numbers, and skips the expression that `bulk_update` builds for each value.
    """
    if rows:
        quote = connection.ops.quote_name
        changes = ", ".join(f"{quote(name)} = %s" for name in names)
        values: Any = map(attrgetter(*names, "pk"), rows)
        with connection.cursor() as cursor:
            cursor.executemany(f"UPDATE {quote(rows[0]._meta.db_table)} SET {changes} WHERE id = %s", list(values))


def iterate_by_pk(rows: QuerySet[Any]) -> Iterator[Any]:
    """Yield the rows in id order.

    It makes many short queries, so that no cursor stays open while other writes go on.
    """
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:IDS_PER_QUERY]):
        yield from batch
        last = batch[-1].pk
