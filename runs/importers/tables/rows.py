"""A CSV, TSV or xlsx file as rows of cells."""

import csv
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.tables.units import is_throughput, unit_named
from runs.manifests.faults import printable

MAX_WORKBOOK_BYTES = 256 * 2**20
MAX_WORKBOOK_ROWS = 2**20  # Excel's own limit
MAX_COLUMNS = 500
HEADER_SEARCH_ROWS = 30
DELIMITERS = (",", ";", "\t", "|")
# Not NFKC, which would read 10² as 102.
_FULL_WIDTH = {0x3000: " "} | {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}


class Exact(str):
    """A cell that a spreadsheet holds as a number, so that its point is a decimal point whatever the locale."""


class Row(NamedTuple):
    number: int
    cells: list[str]


class Layout(NamedTuple):
    """One way to split a file into rows: by a delimiter, or as one of its sheets."""

    split: Callable[[], Iterator[Row]]
    delimiter: str | None = None
    sheet: str | None = None

    def rows(self) -> Iterator[Row]:
        return _tidied(self.split())


def is_workbook(file: InputFile) -> bool:
    return file.start.startswith(b"PK\x03\x04")


def layouts(file: InputFile) -> list[Layout]:
    if is_workbook(file):
        return [Layout(partial(_sheet_rows, file, name), sheet=name) for name in _sheet_names(file)]
    if file.is_json or "\0" in file.head[:4096]:
        return []
    declared = re.match(r'"?sep=(.)"?\r?\n', file.head)  # Excel's own convention
    return [Layout(partial(_text_rows, file, mark), mark) for mark in DELIMITERS if not declared or mark == declared[1]]


def _plain(cell: str) -> str:
    if isinstance(cell, Exact):
        return cell
    return unicodedata.normalize("NFC", cell).translate(_FULL_WIDTH).strip().strip("\ufeff\u200b")


def _is_decoration(cells: list[str]) -> bool:
    """A comment, or a Markdown table's rule or fence."""
    text = "".join(cells)
    return bool(re.fullmatch(r"[-:=+ ]+", text[:2000]) or (text == cells[0] and re.match("#|//|```", text)))


def _is_units(cells: list[str]) -> bool:
    stated = [cell.strip("()[]") for cell in cells if cell.strip("()[]-")]
    return bool(stated) and all(unit_named(cell) or is_throughput(cell) for cell in stated)


def _tidied(rows: Iterator[Row]) -> Iterator[Row]:
    """Without decoration, and with a row of units folded into the header above it."""
    held = None
    for row in rows:
        if _is_decoration(row.cells):
            continue
        if held and row.number <= HEADER_SEARCH_ROWS and len(row.cells) == len(held.cells) and _is_units(row.cells):
            pairs = zip(held.cells, (cell.strip("()[]-") for cell in row.cells), strict=True)
            if all(name or not unit for name, unit in zip(held.cells, row.cells, strict=True)):
                held = Row(held.number, [f"{name} ({unit})" if unit else name for name, unit in pairs])
                continue
        if held:
            yield held
        held = row
    if held:
        yield held


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() if type(cell) is str and cell.isascii() else _plain(cell) for cell in cells]
    if any(cells[MAX_COLUMNS:]):
        raise UnreadableFile(f"it has more than {MAX_COLUMNS} columns")
    return cells[:MAX_COLUMNS]


def _text_rows(file: InputFile, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(file.lines(), delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if reader.line_num - start > 20:
                raise UnreadableFile(f"line {start}: a quotation mark is opened and not closed")
            if any(cells := _trimmed(cells)):
                yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise UnreadableFile(f"line {start}: not valid CSV ({error}); a quotation mark may be left open") from None


@contextmanager
def _workbook(file: InputFile) -> Iterator[Any]:
    """Members are read in memory and by openpyxl alone: their names never reach the file system."""
    import openpyxl  # noqa: PLC0415 - with numpy behind it, it would cost every web process 20 MB

    try:
        with file.open() as stream:
            # zipfile stops reading a member at its declared size, so this sum is a true bound.
            if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
                raise UnreadableFile(f"it unpacks to more than {MAX_WORKBOOK_BYTES // 2**20} MiB")
            with warnings.catch_warnings(action="ignore"):  # about styles
                workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            yield workbook
    except UnreadableFile:
        raise
    except Exception as error:  # openpyxl lets through whatever zip, XML or lookup error a damaged file causes
        raise UnreadableFile(f"not a readable xlsx workbook ({printable(str(error), 80)})") from None


def _sheet_names(file: InputFile) -> list[str]:
    with _workbook(file) as workbook:
        return [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"][:20]


def _sheet_rows(file: InputFile, name: str) -> Iterator[Row]:
    with _workbook(file) as workbook:
        sheet = workbook[name]
        sheet.reset_dimensions()  # some programs state them wrongly
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > MAX_WORKBOOK_ROWS:
                raise UnreadableFile(f"it has more than {MAX_WORKBOOK_ROWS:,} rows")
            if any(cells := _trimmed([_cell(value) for value in values])):
                yield Row(number, cells)


def _cell(value: Any) -> str:
    if type(value) in (int, float):
        return Exact(format(Decimal(repr(value)), "f"))
    return value.isoformat() if isinstance(value, date) else "" if value is None else str(value)
