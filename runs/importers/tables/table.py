"""All of a file's tables as one, held in memory, for the readers that look at whole columns."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, pairwise
from typing import Any, Self

from runs.importers.base import Batch, Notice, Skipped
from runs.importers.inputs import InputFile, PastLimit
from runs.importers.tables.numbers import NumericCell, possible_numbers, split_figure
from runs.importers.tables.rows import MAX_COLUMNS, Layout, Row
from runs.importers.tables.sheet import (
    BaseTable,
    HeaderTest,
    Record,
    fit_to_width,
    header_of,
    headings_in,
    layout_notices,
    place_of,
)
from runs.importers.tables.words import failure_in

MAX_UPLOADED_CELLS = 1_500_000
TITLE = "(title)"  # as a column: the line above each table. A Markdown heading is `(title ##)`.

NamedRow = tuple[str, dict[str, str]]  # a row's place, and its cells by heading


class Table(BaseTable):
    def __init__(self, rows: Iterable[NamedRow], batch: Batch, delimiter: str | None = None) -> None:
        held, headings = [], dict[str, None]()
        for where, cells in rows:
            held.append((where, cells))
            headings.update(dict.fromkeys(cells))
            if len(headings) > MAX_COLUMNS:
                raise PastLimit(f"it has more than {MAX_COLUMNS} columns")
            if batch.is_upload and len(held) * len(headings) > MAX_UPLOADED_CELLS:
                raise PastLimit(f"an uploaded table may have at most {MAX_UPLOADED_CELLS:,} cells; send it in parts")
        super().__init__(list(headings), delimiter, batch.options)
        self.records = [Record(self, where, [cells.get(name, "") for name in headings]) for where, cells in held]
        self.remarks: list[Notice | Skipped] = []
        self.is_printed = delimiter == " "

    @classmethod
    def of_values(cls, rows: Iterable[tuple[str, Mapping[str, Any]]], batch: Batch) -> Self:
        """Build a table from plain values, such as those of a harness's JSON."""
        return cls(((where, {name: _text(value) for name, value in row.items()}) for where, row in rows), batch)

    @classmethod
    def in_file(cls, file: InputFile, batch: Batch, is_header: HeaderTest, expected: str) -> Self:
        """Read all of a file's tables as one. A row has empty cells under the headings that only other tables have."""
        layout, header = header_of(file, is_header, expected)
        remarks: list[Notice | Skipped] = list(layout_notices(file, layout))
        table = cls(_named_rows(layout, header, is_header, remarks), batch, layout.delimiter)
        table.remarks = remarks
        table.learn(chain(table.records, (item for item in remarks if isinstance(item, Skipped))))
        return table

    def column(self, index: int) -> list[str]:
        return [record.cells[index] for record in self.records]


def _text(value: Any) -> str:
    if type(value) in (int, float):
        return NumericCell(repr(value))
    return "" if value is None else str(value)


def _named_rows(
    layout: Layout, first: Row, is_header: HeaderTest, remarks: list[Notice | Skipped]
) -> Iterable[NamedRow]:
    """Yield each data row's place and its cells by heading, with the titles above it.

    Misshapen rows go to `remarks`.
    """
    headings: list[str] = []
    titles: dict[str, str] = {}
    above: list[str] = []
    for row, following in pairwise(chain(layout.rows(), [Row(0, [])])):
        for comment in row.comments:
            level = re.match("#*", comment)[0] if layout.has_rules else ""  # type: ignore[index]
            titles = {
                name: text for name, text in titles.items() if level and name != TITLE and name.count("#") < len(level)
            }
            titles[f"(title {level})" if level else TITLE] = "" if comment.startswith("`") else comment.strip("#/ ")
        filled = [cell for cell in row.cells if cell]
        if len(filled) == 1 and (len(row.cells) == 1 or not (possible_numbers(filled[0]) or layout.has_rules)):
            titles[TITLE] = filled[0].rstrip(":")
            headings = [] if layout.has_rules else headings  # prose ends a table
        elif row.number == first.number or (
            row.number > first.number and _starts_table(row, following, first, layout, is_header)
        ):
            headings, above = (
                _distinct(headings_in(row)) if is_header(row, following.cells) or not layout.has_rules else [],
                [],
            )
        elif headings and isinstance(cells := fit_to_width(row, layout, len(headings)), Skipped):
            remarks.append(cells)
        elif headings and isinstance(cells, list):
            if layout.sheet or layout.delimiter == "|":  # a label that is merged over several rows
                blank = next((index for index, cell in enumerate(cells) if cell), 0)
                above = cells = above[:blank] + cells[len(above[:blank]) :]
            yield place_of(row, layout), titles | dict(zip(headings, cells, strict=True))


def _starts_table(row: Row, following: Row, first: Row, layout: Layout, is_header: HeaderTest) -> bool:
    """Return whether the row is the header of another table in the same file."""
    if layout.has_rules:
        return row.is_ruled
    if headings_in(row) == headings_in(first):
        return True
    has_figures = any(possible_numbers(split_figure(cell).digits) or failure_in(cell) for cell in row.cells)
    return (
        not has_figures and not set(filter(None, row.cells)).isdisjoint(first.cells) and is_header(row, following.cells)
    )


def _distinct(headings: list[str]) -> list[str]:
    """Return the headings with a number appended to each repeated or empty one, as in `time #2`."""
    seen, names = Counter[str](), []
    for heading in headings:
        seen[heading] += 1
        names.append(f"{heading} #{seen[heading]}".strip() if seen[heading] > 1 or not heading else heading)
    return names
