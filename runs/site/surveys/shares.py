"""Picks the rows with the highest share of the limit from surveys' Parquet files, in one query for each table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from runs.evidence.families.base import Bound, Sizes
from runs.site.sources.base import SurveySource
from runs.site.surveys.derived import MEASURED_COLUMNS
from runs.site.surveys.families import FamilyTable
from runs.site.surveys.kernels import Kernel
from runs.site.surveys.parquet import select
from runs.site.surveys.tables import TYPES
from runs.site.surveys.timings import TimingRow

BLOCKS = "block"  # in the name of each stated type with block scales


class SurveyFile(NamedTuple):
    path: str
    device: str
    corrected: Sequence[str] = ()  # `row_key` of each timing that is corrected
    advised: Sequence[str] = ()  # the text columns, joined by commas, of the workloads that have an advisory


class RowShare(NamedTuple):
    """A row with its share of the limit. It is plain enough to store as JSON."""

    file: int  # its place among the files
    stated_type: str
    bound: str
    is_doubted: bool
    share: float
    cells: Sequence[Any]

    @property
    def dtype(self) -> str:
        return TYPES[self.stated_type].dtype

    @property
    def row(self) -> TimingRow:
        return TimingRow.of(self.cells)

    def stored(self) -> list[Any]:
        return list(self._replace(cells=list(self.cells)))


def row_key(workload: Sequence[object], kernel: Kernel, ns: int) -> str:
    return ",".join(map(str, (*workload, *kernel, ns)))


@dataclass(frozen=True)
class ShareQuery:
    """The rows of one table of one source that have some of a family's sizes, and perhaps one type and bound."""

    source: SurveySource
    mapping: FamilyTable
    files: Sequence[SurveyFile]
    sizes: Sizes
    dtype: str = ""
    bound: str = ""
    detail: str = ""  # of the type

    def leaders(self) -> list[RowShare]:
        """Return each implementation's best sound row and best doubted row, for each file, type and bound."""
        return self._best([self.mapping.type_column, "bound", "framework", "version", self.source.implementation_sql])

    def along(self, size: str) -> list[RowShare]:
        """Return each framework's best sound row at each value of a size."""
        return self._best(["framework", self._size(size)], "NOT is_doubted")

    def nearest(self, sizes: Sizes, limit: int) -> list[RowShare]:
        """Return the best sound rows at the measured sizes that are nearest to these, as `Wanted.distance` has it."""
        rows, values = self._rows("NOT is_doubted")
        measured = f"SELECT DISTINCT {', '.join(f'{self._size(name)} AS size_{name}' for name in sizes)} FROM {rows}"
        apart = (
            f"abs(ln((size_{name} + 1) / {size + 1})) + (size_{name} <> {size})::INT" for name, size in sizes.items()
        )
        order = ", ".join([" + ".join(apart), *(f"size_{name}" for name in sizes)])
        found = select(f"FROM ({measured}) ORDER BY {order} LIMIT {limit}", values)
        columns = list(map(self._size, sizes))
        # As a list for each size, which the files' statistics can answer. Any other rows that this lets in are further.
        tests = (f"{column} IN ({', '.join(str(near[n]) for near in found)})" for n, column in enumerate(columns))
        return self._best(columns, f"NOT is_doubted AND {' AND '.join(tests)}") if found else []

    def points(self) -> tuple[str, list[Any]]:
        """Return SQL, and its values, for whether each sound row has block scales, its family's sizes and `ns`."""
        rows, values = self._rows("NOT is_doubted")
        sizes = ", ".join(f"{self._size(name)} AS size_{name}" for name in self.mapping.family.sizes)
        return f"SELECT contains({self.mapping.type_column}, '{BLOCKS}') AS has_blocks, {sizes}, ns FROM {rows}", values

    def _size(self, name: str) -> str:
        return f"({self.mapping.sizes_sql[name]})::BIGINT"

    def _best(self, keys: list[str], condition: str = "true") -> list[RowShare]:
        table, (rows, values) = self.mapping.table, self._rows(condition)
        kept = ("bound", "share", "share_caution", "set_aside", *MEASURED_COLUMNS, *table.columns)
        packed = f"struct_pack({', '.join(kept)})"
        grouped = ", ".join(["file", "is_doubted", *keys])
        best = f"SELECT file, is_doubted, unnest(arg_max({packed}, share)) FROM {rows} GROUP BY {grouped}"
        extra = (f"WHEN {n} THEN {self.source.extra_ns_sql(table, file.device)}" for n, file in enumerate(self.files))
        cells = TimingRow.columns_sql(table, f"CASE file {' '.join(extra)} END")
        first = f"file, {self.mapping.type_column}, bound, is_doubted, share"
        found = select(f"SELECT {first}, {cells} FROM ({best}) ORDER BY file, share DESC, kernel, version, ns", values)
        return [RowShare._make([*row[:5], row[5:]]) for row in found]

    def _rows(self, condition: str) -> tuple[str, list[Any]]:
        """Return a subquery, and its values, for the rows with their `file`, `share` and `is_doubted`."""
        mapping, table, values = self.mapping, self.mapping.table, list[Any]()
        cautions = (one for file in self.files for one in self.source.share_cautions(table, file.device))
        doubts = ["set_aside <> ''", "limit_ns > ns"]
        doubts += [f"share_caution = '{code}'" for code in sorted({one.code for one in cautions if one.is_doubt})]
        for number, file in enumerate(self.files):
            keyed = ((*table.columns, "framework", "version", "kernel", "ns"), table.types)
            for columns, listed in zip(keyed, (file.corrected, file.advised), strict=True):
                if listed:
                    doubts.append(f"(file_index = {number} AND list_contains(?, concat_ws(',', {', '.join(columns)})))")
                    values.append(list(listed))
        tests = [f"bound = '{self.bound}'" if self.bound in get_args(Bound) else "bound NOT NULL"]
        tests += [f"{mapping.sizes_sql[name]} = {int(size)}" for name, size in self.sizes.items()]
        if self.dtype:
            names = (name for name, own in TYPES.items() if own.dtype == self.dtype and self.detail in own.detail)
            types = (f"{mapping.type_column} = '{name}'" for name in names)
            tests.append(f"({' OR '.join(types) or 'false'})")
        rows = f"""SELECT *, file_index AS file, limit_ns::DOUBLE / ns AS share, {" OR ".join(doubts)} AS is_doubted
            FROM read_parquet(?) WHERE {" AND ".join(tests)}"""
        return f"(FROM ({rows}) WHERE {condition})", [*values, [file.path for file in self.files]]
