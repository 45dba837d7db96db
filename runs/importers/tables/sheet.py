"""A table under its header, wherever that is and however the file was saved."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from itertools import islice, pairwise

from runs.importers.base import ImportOptions, Notice, Skipped, UnusableEntry
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.tables.dates import Dates
from runs.importers.tables.numbers import Numbers
from runs.importers.tables.rows import HEADER_SEARCH_ROWS, Exact, Layout, Row, is_workbook, layouts
from runs.manifests.faults import printable

# Given a row's cells and the next row's, says whether the first is the format's header.
HeaderTest = Callable[[list[str], list[str]], bool]


@lru_cache(maxsize=1024)
def key_of(heading: str) -> str:
    """A heading without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def quoted(text: str, limit: int = 60) -> str:
    return f"“{printable(text, limit)}”"


def has_columns(*names: str) -> HeaderTest:
    return lambda cells, following: set(map(key_of, names)) <= set(map(key_of, cells))


def find_header(file: InputFile, is_header: HeaderTest) -> tuple[Layout, Row] | None:
    """The first sheet that has such a header; in a text file, the delimiter that gives it the most columns."""
    found = []
    for layout in layouts(file):
        rows: list[Row] = []
        with suppress(*() if is_workbook(file) else (UnreadableFile,)):  # under the wrong delimiter, quotes misparse
            rows.extend(islice(layout.rows(), HEADER_SEARCH_ROWS))
        pairs = pairwise([*rows, Row(0, [])])
        if header := next((row for row, following in pairs if is_header(row.cells, following.cells)), None):
            found.append((layout, header))
            if layout.sheet:
                break
    return max(found, key=lambda candidate: sum(map(bool, candidate[1].cells)), default=None)


@dataclass(frozen=True)
class Record:
    """One row. A column is named by its heading, in any spelling, or by its position."""

    sheet: "Sheet"
    where: str
    cells: list[str]

    def text(self, column: str | int) -> str:
        index = self.sheet.index(column)
        return "" if index is None else self.cells[index]

    def number(self, column: str | int, cell: str | None = None) -> Decimal | None:
        """None for a cell that is not a number. `cell` stands for the part of it that is one."""
        index = self.sheet.index(column)
        return None if index is None else self.sheet.numbers.read(index, cell or self.cells[index], self.where)

    def required_number(self, column: str | int, cell: str | None = None) -> Decimal:
        if (number := self.number(column, cell)) is None:
            heading = column if isinstance(column, str) else self.sheet.headings[column]
            shown = f"{quoted(self.text(column), 40)}, not a number" if self.text(column) else "empty"
            raise UnusableEntry(f"{printable(heading, 60)} is {shown}")
        return number

    def setting(self, column: str | int) -> int | float | str | bool:
        """A whole number is an integer however it is written, as in 1024.000000."""
        if (number := self.number(column)) is not None:
            return int(number) if number == int(number) else float(number)
        return {"true": True, "false": False}.get(self.text(column).lower(), " ".join(self.text(column).split()))

    def moment(self, column: str | int) -> datetime | None:
        index = self.sheet.index(column)
        return None if index is None else self.sheet.dates.read(index, self.cells[index], self.where)


class Sheet:
    def __init__(self, file: InputFile, is_header: HeaderTest, options: ImportOptions, expected: str) -> None:
        found = find_header(file, is_header)
        if found is None:
            raise UnreadableFile(f"no header was found in its first {HEADER_SEARCH_ROWS} rows; expected {expected}")
        self.file, (self.layout, self.header) = file, found
        self.headings = [" ".join(cell.split()) for cell in self.header.cells]
        while not self.headings[-1]:
            self.headings.pop()
        if repeated := next((name for name in self.headings if name and self.headings.count(name) > 1), None):
            raise UnreadableFile(f"{self._place(self.header)}: two columns are headed {quoted(repeated)}")
        self._indexes = {key_of(name): index for index, name in reversed(list(enumerate(self.headings)))}
        self.numbers, self.dates = Numbers(self.layout.delimiter, options.decimal), Dates(options.dates)
        records, above = 0, dict[int, str]()
        for record in self.records():
            records += 1
            for column, cell in enumerate(record.cells if isinstance(record, Record) else ()):
                if cell != above.get(column) or isinstance(above[column], Exact):  # the same again tells nothing new
                    self.numbers.learn(column, split_unit(cell)[0])
                    self.dates.learn(column, cell)
                    above[column] = cell
        if not records:
            raise UnreadableFile("it has a header and no rows")

    def index(self, column: str | int) -> int | None:
        return column if isinstance(column, int) else self._indexes.get(key_of(column))

    def _place(self, row: Row) -> str:
        return f"{'row' if self.layout.sheet else 'line'} {row.number}"

    def notices(self) -> Iterator[Notice]:
        if self.layout.sheet is None:
            if self.file.encoding == "cp1252":
                yield Notice("it is not UTF-8, so it was read as Windows-1252; check any accented names")
        elif others := [printable(item.sheet or "") for item in layouts(self.file) if item.sheet != self.layout.sheet]:
            yield Notice(f"only the sheet {printable(self.layout.sheet)} was read, not {', '.join(others)}")

    def records(self) -> Iterator[Record | Skipped]:
        width = len(self.headings)
        for row in self.layout.rows():
            cells = row.cells + [""] * (width - len(row.cells)) if self.layout.sheet else row.cells
            if row.number <= self.header.number or cells[:width] == self.header.cells[:width]:
                continue  # a title, or the header of another file that was appended
            if len(cells) < width or any(cells[width:]):
                count = len(cells) if len(cells) < width else max(index for index, cell in enumerate(cells, 1) if cell)
                yield Skipped(self._place(row), f"it has {count} cells where the header has {width}")
            else:
                yield Record(self, self._place(row), cells[:width])


def split_unit(cell: str) -> tuple[str, str]:
    """`7,3 ms` as its number and its unit."""
    may_have_unit = cell[-1:].isalpha() or cell[-1:] == "%"
    match = re.fullmatch(r"(.{0,70}?[0-9.,])\s*([^\W\d_][\w/%]*|%)", cell) if may_have_unit else None
    return (match[1], match[2]) if match else (cell, "")
