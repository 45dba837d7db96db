"""Flattens a record's JSON into the rows of a table."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import to_json

from runs.text.tables import Cell

Row = dict[str, Cell]


def flatten_rows(value: Any, path: Sequence[str], enclosing: Row | None = None, name: str = "") -> Iterator[Row]:
    """Yield a row for each object at a path of field names.

    A row also has the fields of the objects that enclose it, except the root, each prefixed with that object's name.
    """
    enclosing = enclosing or {}
    if isinstance(value, list):
        for item in value:
            yield from flatten_rows(item, path, enclosing, name)
    elif isinstance(value, dict) and not path:
        lists = {key: to_json(item).decode() for key, item in value.items() if _is_nested(item)}
        yield dict(_cells(value)) | lists | enclosing
    elif isinstance(value, dict):
        own = dict(_cells({key: item for key, item in value.items() if key != path[0]}, f"{name}.")) if name else {}
        inner = list(flatten_rows(value[path[0]], path[1:], enclosing | own, path[0]))
        if inner:
            yield from inner
        elif name and value[path[0]] == []:  # an object with an empty list keeps a row, such as a step with no timing
            yield enclosing | own


def _is_nested(value: Any) -> bool:
    """Return whether a value is a list of lists or objects. Objects with a `text`, such as cautions, count as text."""
    return isinstance(value, list) and any(isinstance(item, list | dict) and "text" not in item for item in value)


def _cells(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Cell]]:
    """Yield (dotted name, cell) for each field. A plain list becomes lines of one cell, and a nested one is skipped."""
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
    """Return the rows as lists, after a header that names every column in order of first appearance."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [list(names), *([row.get(name) for name in names] for row in rows)]
