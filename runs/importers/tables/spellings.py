"""Treats names that differ only in letter case or spacing as one name."""

from collections.abc import Iterable, Iterator

from runs.importers.base import Notice
from runs.importers.tables.sheet import quoted

MAX_NAMES = 10_000  # keeps memory flat


class Spellings:
    def __init__(self, columns: Iterable[int | None]) -> None:
        self.columns = [column for column in columns if column is not None]
        self.first: dict[tuple[int, str], str] = {}
        self.changed: dict[str, str] = {}

    def unify(self, cells: list[str]) -> None:
        """Replace each name in the row with the first spelling of it that its column had."""
        for column in self.columns:
            cell = cells[column]
            key = column, " ".join(cell.casefold().split())
            if key not in self.first and cell.lower() != cell.upper() and len(self.first) < MAX_NAMES:
                self.first[key] = cell
            cells[column] = self.first.get(key, cell)
            if cells[column] != cell and len(self.changed) < 10:
                self.changed[cell] = cells[column]

    def notices(self) -> Iterator[Notice]:
        for spelling, first in self.changed.items():
            yield Notice(f"{quoted(spelling)} was read as {quoted(first)}")
