"""ORM queries that are compiled once. For a run page, building the SQL takes far longer than running it."""

from collections import namedtuple
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from django.db import connection, models

_SLOT = object()


class _Parameter(models.Expression):
    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [_SLOT]


class PreparedQuery:
    """A query with one parameter. Each row has an attribute for each of `columns`: a field's path or an expression."""

    def __init__(
        self,
        select: Callable[[Any], models.QuerySet[Any]],
        parameter: "models.Field[Any, Any]",
        columns: Mapping[str, Any],
    ) -> None:
        self.select, self.parameter, self.columns = select, parameter, columns
        self.row_type: Any = namedtuple("Row", list(columns))  # type: ignore[misc]

    def queryset(self, value: Any) -> models.QuerySet[Any]:
        return self.select(value).values_list(*self.columns.values())

    @cached_property
    def _compiled(self) -> tuple[Any, str, tuple[Any, ...], Any]:
        compiler = self.queryset(_Parameter(output_field=self.parameter)).query.get_compiler(connection.alias)
        sql, parameters = compiler.as_sql()
        return compiler, sql, tuple(parameters), compiler.get_converters([column[0] for column in compiler.select])

    def rows(self, value: Any) -> list[Any]:
        compiler, sql, parameters, converters = self._compiled
        value = self.parameter.get_db_prep_value(value, connection)
        with connection.cursor() as cursor:
            cursor.execute(sql, [value if parameter is _SLOT else parameter for parameter in parameters])
            rows = cursor.fetchall()
        return [self.row_type._make(row) for row in compiler.apply_converters(rows, converters)]
