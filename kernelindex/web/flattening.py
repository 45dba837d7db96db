"""A record's JSON as the rows of a table."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import to_json

from runs.text.tables import Cell

Row = dict[str, Cell]


def rows_at(value: Any, path: Sequence[str], around: Row | None = None, name: str = "") -> Iterator[Row]:
    """One for each object at a path of field names. It has the fields of those around it too, under their names."""
    around = around or {}
    if isinstance(value, list):
        for item in value:
            yield from rows_at(item, path, around, name)
    elif isinstance(value, dict) and not path:
        lists = {key: to_json(item).decode() for key, item in value.items() if _is_nested(item)}
        yield dict(_cells(value)) | lists | around
    elif isinstance(value, dict):
        own = dict(_cells({key: item for key, item in value.items() if key != path[0]}, f"{name}.")) if name else {}
        inner = list(rows_at(value[path[0]], path[1:], around | own, path[0]))
        yield from inner or [around | own] * (name != "" and value[path[0]] == [])  # such as a step with no timing


def _is_nested(value: Any) -> bool:
    """A list of objects other than cautions and the like, which are text."""
    return isinstance(value, list) and any(isinstance(item, list | dict) and "text" not in item for item in value)


def _cells(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Cell]]:
    for key, item in value.items():
        if isinstance(item, dict):
            yield from _cells(item, f"{prefix}{key}.")
        elif not isinstance(item, list):
            yield prefix + key, str(item).lower() if isinstance(item, bool) else item
        elif not _is_nested(item):
            texts = (
                ": ".join(filter(None, (one.get("kind"), one["text"]))) if isinstance(one, dict) else one
                for one in item
            )
            yield prefix + key, "\n".join(map(str, texts))


def with_header(rows: Sequence[Row]) -> list[list[Cell]]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [list(names), *([row.get(name) for name in names] for row in rows)]
