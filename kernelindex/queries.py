"""ORM queries that are compiled once. For most pages, building the SQL takes far longer than running it."""

from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any
from uuid import UUID

import psycopg
from django.core.exceptions import EmptyResultSet
from django.db import connection, models


class Ids(frozenset[int]):
    """Any number of ids as one parameter, so that one statement serves them all. Match it with `among`."""


_FIELDS: dict[type, Any] = {
    int: models.BigIntegerField(),
    str: models.CharField(),
    UUID: models.UUIDField(),
    Ids: models.CharField(),
}


@dataclass(frozen=True)
class _Slot:
    index: int


class _Parameter(models.Expression):
    def __init__(self, index: int, kind: type) -> None:
        super().__init__(_FIELDS[kind])
        self.slot = _Slot(index)

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self.slot]


class _AmongIds(models.Lookup):
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        (column, _), (_, ids) = compiler.compile(self.lhs), compiler.compile(self.rhs)
        if connection.vendor == "postgresql":
            return f"{column} = ANY(%s::bigint[])", ids
        return f"{column} IN (SELECT value FROM json_each(%s))", ids


def among(field: str, ids: Any) -> models.Lookup[Any]:
    """`field__in` for a key, whose own lookup takes no placeholder. `ids` stands for an `Ids`."""
    return _AmongIds(models.F(field), ids if isinstance(ids, _Parameter) else models.Value(_listed(ids)))


def _listed(ids: Iterable[int]) -> str:
    return ("{%s}" if connection.vendor == "postgresql" else "[%s]") % ",".join(map(str, sorted(ids)))


def _shape_of(value: Any, leaves: list[Any]) -> Any:
    if isinstance(value, Ids):
        leaves.append(_listed(value))
        return Ids
    if isinstance(value, tuple | list | set):
        return tuple([_shape_of(item, leaves) for item in value])
    kind = str if isinstance(value, str) else type(value)
    leaves.append(_FIELDS[kind].get_db_prep_value(value, connection) if kind is UUID else kind(value))
    return kind


def _parameters(shape: Any, numbers: Iterator[int]) -> Any:
    return (
        [_parameters(item, numbers) for item in shape] if isinstance(shape, tuple) else _Parameter(next(numbers), shape)
    )


def _cursor() -> Any:
    """PostgreSQL takes longer to plan a run's joins than to follow them, and Django's own cursor never prepares."""
    cursor = connection.cursor()
    if connection.vendor == "postgresql":
        cursor.cursor = psycopg.Cursor(connection.connection)
    return cursor


class PreparedQuery:
    """Each row has an attribute for each of `columns`: a field's path, an expression, or a function that gives one.

    The values are integers, text, UUIDs, `Ids`, or lists of them at any depth. `select` is called once for each
    shape of values, with placeholders, so it may look at a list's length but never at a value.
    """

    def __init__(self, select: Callable[..., models.QuerySet[Any]], columns: Mapping[str, Any]) -> None:
        self.select, self.columns = select, columns
        self.row_type: Any = namedtuple("Row", list(columns))  # type: ignore[misc]
        self._compiled = lru_cache(256)(self._compile)

    def queryset(self, *values: Any) -> models.QuerySet[Any]:
        return self._with_columns(self.select(*values))

    def _with_columns(self, queryset: models.QuerySet[Any]) -> models.QuerySet[Any]:
        return queryset.values_list(*(column() if callable(column) else column for column in self.columns.values()))

    def _compile(self, shape: Any) -> tuple[Any, str, tuple[Any, ...], Any] | None:
        compiler = self.queryset(*_parameters(shape, count())).query.get_compiler(connection.alias)
        try:
            sql, parameters = compiler.as_sql()
        except EmptyResultSet:
            return None
        return compiler, sql, tuple(parameters), compiler.get_converters([column[0] for column in compiler.select])

    def rows(self, *values: Any) -> list[Any]:
        leaves: list[Any] = []
        if (compiled := self._compiled(_shape_of(values, leaves))) is None:
            return []
        compiler, sql, parameters, converters = compiled
        with _cursor() as cursor:
            cursor.execute(sql, [leaves[item.index] if isinstance(item, _Slot) else item for item in parameters])
            rows = cursor.fetchall()
        return list(map(self.row_type._make, compiler.apply_converters(rows, converters) if converters else rows))

    def rows_of(self, queryset: models.QuerySet[Any]) -> list[Any]:
        """The same columns from any other query."""
        return [self.row_type._make(row) for row in self._with_columns(queryset)]
