"""A person's own table as JSON: a list of objects, alone or under keys, or one object a line."""

import re
from typing import Any

from runs.importers.base import Batch, Notice, Reading
from runs.importers.inputs import InputFile, UnreadableFile, json_lines
from runs.importers.tables import own
from runs.importers.tables.reading import read_table
from runs.importers.tables.sheet import quoted
from runs.importers.tables.table import TITLE, Table
from runs.manifests.documents import load_json
from runs.manifests.faults import printable

FORMAT = "json-table"
DESCRIPTION = "such a table as a JSON list of objects"


def _is_table(value: Any) -> bool:
    is_list = isinstance(value, list) and value and all(isinstance(row, dict) for row in value)
    return bool(is_list and any(type(cell) in (int, float) for cell in value[0].values()))


def _document(file: InputFile) -> Any:
    is_lines = file.name.lower().endswith(".jsonl") or re.match(r"\{.*\}\s*\n\{", file.head)
    return [row for _, row in json_lines(file.lines())] if is_lines else load_json(file.content())


def _tables(document: Any) -> dict[str, Any]:
    parts = document if isinstance(document, dict) else {"": document}
    return {name: value for name, value in parts.items() if _is_table(value)}


def recognises(file: InputFile) -> bool:
    return file.is_json and bool(_tables(_document(file)))


def read(file: InputFile, batch: Batch) -> Reading:
    tables = _tables(document := _document(file))
    if not tables:
        raise UnreadableFile("it has no table")
    headings = next(iter(tables.values()))[0].keys()
    tables = {name: rows for name, rows in tables.items() if rows[0].keys() == headings}
    if isinstance(document, dict) and len(document) > len(tables):
        yield Notice(f"nothing was read but {', '.join(map(quoted, list(tables)[:5]))}")
    cells = (
        (f"{printable(name, 40)} object {number}".lstrip(), {TITLE: name} | _flat(row))
        for name, rows in tables.items()
        for number, row in enumerate(rows, 1)
    )
    yield from read_table(Table.of_values(cells, batch), batch, own.unstated_harness(file, batch))


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """Flatten one level of nesting, so that `{"triton": {"ms": 2}}` gives the column `triton ms`.

    A list, such as a shape, stays one cell.
    """
    cells = {name: value for name, value in row.items() if not isinstance(value, dict)}
    nested = ((name, value) for name, value in row.items() if isinstance(value, dict))
    return cells | {f"{name} {key}": cell for name, inner in nested for key, cell in inner.items()}
