"""Checks the proposed column roles against the table's rows.

A role is corrected where the rows settle it. Otherwise a `ColumnQuestion` asks the person importing.
"""

from collections import defaultdict
from collections.abc import Iterable

from runs.importers.tables import words
from runs.importers.tables.numbers import possible_numbers, split_figure
from runs.importers.tables.roles import FIGURES, IDENTIFYING, Column, ColumnQuestion, Role, having
from runs.importers.tables.series import ColumnSeries
from runs.importers.tables.sheet import Record
from runs.importers.tables.table import TITLE, Table

# A spread is rarely a fifth of its figure, and one clock is rarely three times another.
MAX_SPREAD_RATIO, MAX_CLOCK_RATIO = 0.2, 3


class RoleChecker:
    def __init__(self, table: Table, columns: list[Column], series: list[ColumnSeries]) -> None:
        self.columns, self.series = columns, series
        self.first_figure = min(one.first.index for one in series)
        self.rows = [row for row in table.records if any(_figure(row, one.first) for one in series)]
        self.is_wide = len({one.name for one in series}) > 1

    def resolve(self) -> None:
        """Run every check. Each may change a column's role, or raise `ColumnQuestion`."""
        self._restore_needed_columns()
        self._check_split_rivals()
        self._check_ignored_columns()
        self._check_implementation_column()
        self._check_metric_column()
        self._check_unreported_failures()
        self._check_false_rivals()

    def _groups(self, columns: Iterable[Column]) -> list[list[Record]]:
        """Group the rows by their cells in these columns, ignoring case."""
        indexes, groups = [column.index for column in columns], defaultdict(list)
        for row in self.rows:
            groups[tuple(row.cells[index].casefold() for index in indexes)].append(row)
        return list(groups.values())

    def _count_rows_with_rivals(self, columns: list[Column]) -> int:
        """Count the rows that would share a group with another implementation, if grouped by these columns."""
        names = having(self.columns, Role.IMPLEMENTATION)
        return sum(
            len(rows) for rows in self._groups(columns) if self.is_wide or any(_differs(rows, one) for one in names)
        )

    def _distinguishes_rows(self, column: Column) -> bool:
        """Return whether the column distinguishes rows that would otherwise be repeats of one run."""
        others = [one for one in having(self.columns, *IDENTIFYING, Role.DATE, Role.REPEAT) if one is not column]
        return len(column.values) > 0 and any(_differs(rows, column) for rows in self._groups(others))

    def _restore_needed_columns(self) -> None:
        """Give a role to ignored size and device columns that turn out to be needed."""
        for column in self.columns:
            if column.hint == "size" and (not having(self.columns, Role.SIZE) or self._distinguishes_rows(column)):
                column.role = Role.SIZE
            elif column.hint == "device" and self._distinguishes_rows(column):
                column.role = Role.PROTOCOL

    def _check_split_rivals(self) -> None:
        """Change or ask about columns that would keep implementations from being ranked together.

        A column that differs between implementations is not part of their workload.
        """
        uncertain = [
            one
            for one in having(self.columns, Role.SETTING, Role.PROTOCOL)
            if not one.is_explicit and one.hint != "device"
        ]
        uncertain = [one for one in uncertain if one.role is Role.SETTING or one.hint]
        grouping = set(IDENTIFYING) - {Role.IMPLEMENTATION, Role.TUNING}
        certain = [one for one in having(self.columns, *grouping) if one not in uncertain]
        most = self._count_rows_with_rivals(certain)
        for column in sorted(uncertain, key=lambda one: not one.hint):
            left = self._count_rows_with_rivals([*certain, column])
            splits_rivals, is_needed = left < most, self._distinguishes_rows(column)
            if column.hint == "counter" and (splits_rivals or (is_needed and len(column.values) > len(self.rows) / 2)):
                column.role = Role.IGNORED
            elif (column.hint in ("tuning", "version") and splits_rivals) or (
                column.hint == "tuning" and is_needed and not left
            ):
                column.role = Role.TUNING
            elif splits_rivals and not is_needed and column.index > self.first_figure:
                column.role = Role.IGNORED
            elif splits_rivals and not (is_needed and left):
                doubt = "differs between implementations, so they would not be ranked together"
                roles = [Role.TUNING, Role.SETTING]
                if not (column.is_numeric or having(self.columns, Role.IMPLEMENTATION)):
                    roles.insert(0, Role.IMPLEMENTATION)
                raise ColumnQuestion(column, doubt, *roles, (Role.IGNORED, "a count or a result"))
        for column in having(certain, Role.OPERATION):
            without = self._count_rows_with_rivals([one for one in certain if one is not column])
            if column.hint == "kernel" and without and not most and not words.are_operations(column.values):
                raise ColumnQuestion(column, "leaves each implementation alone", Role.TUNING, Role.OPERATION)

    def _check_ignored_columns(self) -> None:
        """Ask about columns that are left out of a run's identity, but that distinguish rows."""
        for column in self.columns:
            if column.is_explicit or column.role not in (Role.IGNORED, Role.MEMORY, Role.SAMPLES):
                continue
            is_input = (
                column.index < self.first_figure and column.hint in ("", "aside") and not self._is_numbering(column)
            )
            is_label = column.hint in ("note", "title")
            if ((is_input or is_label) and self._distinguishes_rows(column)) or self._is_unread_heading(column):
                choices = (Role.GPU, Role.OPERATION, Role.IMPLEMENTATION) if is_label else ()
                kept = (column.role, "none of these, and such rows are repeats")
                raise ColumnQuestion(column, "tells rows apart", *choices, Role.SETTING, Role.TUNING, kept)

    def _is_numbering(self, column: Column) -> bool:
        """Return whether the column only numbers the rows, as an index or a rank does."""
        cells = [row.cells[column.index] for row in self.rows]
        return column.hint == "aside" and not column.has_fractions and len(set(cells)) == len(cells)

    def _is_unread_heading(self, column: Column) -> bool:
        """Return whether the column holds Markdown headings that separate tables in a way that no other column does."""
        if column.hint != "title" or column.heading == TITLE or len({row.cells[column.index] for row in self.rows}) < 2:
            return False
        labels = having(self.columns, *IDENTIFYING)
        return any(
            _differs(rows, column) for rows in self._groups(one for one in labels if one.role is not Role.SIZE)
        ) and not all(len(rows) == 1 for rows in self._groups(having(labels, Role.OPERATION, Role.GPU)))

    def _check_implementation_column(self) -> None:
        """Ask about an implementation column whose values look like different operations."""
        for column in having(self.columns, Role.IMPLEMENTATION):
            groups = self._groups(one for one in having(self.columns, *IDENTIFYING) if one is not column)
            names = ({row.cells[column.index] for row in rows} for rows in groups)
            is_open = not (column.is_explicit or having(self.columns, Role.OPERATION))
            if is_open and any(words.are_operations(met) and all(map(words.families_in, met)) for met in names):
                rivals = (Role.IMPLEMENTATION, "rivals at one operation")
                raise ColumnQuestion(column, "seems to name several operations", (Role.OPERATION, "so"), rivals)

    def _check_metric_column(self) -> None:
        """Ask about a metric column whose values also name implementations."""
        for column in having(self.columns, Role.UNIT):
            is_open = column.hint == "metric" and not (column.is_explicit or having(self.columns, Role.IMPLEMENTATION))
            if is_open and sum(map(words.names_implementation, column.values)) > 1:
                doubt = "names implementations too, which meet only if they have a column of their own"
                raise ColumnQuestion(column, doubt, (Role.UNIT, "right that each row stands alone"))

    def _check_unreported_failures(self) -> None:
        """Ask about a column that reports a failure in a row with a figure, if there is no status or error column."""
        if having(self.columns, Role.STATUS, Role.ERROR):
            return
        for column in self.columns:
            if not column.is_explicit and column.role not in FIGURES and (column.hint == "note" or not column.hint):
                cells = {row.cells[column.index] for row in self.rows}
                is_label = column.role in (Role.IMPLEMENTATION, Role.OPERATION)
                if not is_label and (said := next(filter(words.failure_in, sorted(cells)), None)):
                    doubt = f"says “{said[:40]}” in a row that has a figure"
                    raise ColumnQuestion(
                        column, doubt, (Role.ERROR, "filled only where a run failed"), Role.SETTING, Role.IGNORED
                    )

    def _check_false_rivals(self) -> None:
        """Ask about a series that looks like another's spread, or like the same kernel timed by the host's clock."""
        for one in self.series:
            if not one.name or one.is_explicit:
                continue
            for other in self.series:
                own, theirs = one.first, other.first
                if other is one or not other.name or own.unit != theirs.unit:
                    continue
                is_suffix = one.owner.casefold().startswith(other.owner.casefold() + one.owner[len(other.owner) :][:1])
                is_clock = own.says_time and (one.owner.lower(), other.owner.lower()) in _CLOCKS
                if not ((is_suffix and one.owner != other.owner) or is_clock):
                    continue
                ratios = [a / b for row in self.rows if (a := _figure(row, own)) and (b := _figure(row, theirs))]
                if (
                    is_suffix
                    and ratios
                    and max(ratios) < MAX_SPREAD_RATIO
                    and not words.names_implementation(one.owner[len(other.owner) :])
                ):
                    spread = (Role.SPREAD, f"the spread of “{theirs.heading}”")
                    raise ColumnQuestion(
                        own, "is always a small part of another column", spread, (Role.RESULT, "a rival’s figure")
                    )
                if is_clock and ratios and 1 <= min(ratios) <= max(ratios) < MAX_CLOCK_RATIO:
                    clock = (Role.IGNORED, "the same kernel by the host’s clock")
                    raise ColumnQuestion(own, f"follows “{theirs.heading}”", clock, (Role.RESULT, "a rival’s figure"))


_CLOCKS = {(host, device) for host in ("cpu", "host") for device in ("gpu", "cuda", "device", "real")}


def _differs(rows: list[Record], column: Column) -> bool:
    return any(row.cells[column.index].casefold() != rows[0].cells[column.index].casefold() for row in rows)


def _figure(row: Record, column: Column) -> float:
    """Return the cell's number under the first decimal mark that fits, or 0 if it has none."""
    return float(next(iter(possible_numbers(split_figure(row.cells[column.index]).digits).values()), 0))
