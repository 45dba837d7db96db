"""A person's own table: long, with a row for each time, or wide, with a column for each implementation."""

import re
from dataclasses import replace
from decimal import Decimal

from runs.importers.base import Batch, Entry, ImportOptions, Notice, Reading, Skipped, UnusableEntry, attempt
from runs.importers.fitting import (
    Harness,
    Setting,
    checked_name,
    dtype_named,
    environment_named,
    named_contestant,
    unspecified_subject,
)
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.tables.columns import MISSING, Columns, TimeColumn, classify
from runs.importers.tables.numbers import readings
from runs.importers.tables.rows import is_workbook
from runs.importers.tables.sheet import Record, Sheet, find_header, quoted, split_unit
from runs.importers.tables.spellings import Spellings
from runs.importers.tables.units import is_throughput, unit_named
from runs.importers.times import nanoseconds, observed_at, sample_count, timing_fields
from runs.manifests.faults import printable
from runs.manifests.fields import NANOSECONDS

FORMAT = "table"
DESCRIPTION = "your own table of times, long or wide, as CSV, TSV or xlsx"
PARSER_VERSION = "table/1"


def _is_header(cells: list[str], following: list[str]) -> bool:
    """Names only, over a row that has a number and no more columns. A title has fewer cells than the row below it."""

    def width(row: list[str]) -> int:
        return max((index for index, cell in enumerate(row, 1) if cell), default=0)

    has_names = sum(map(bool, cells)) >= 2 and not any(map(readings, cells))
    return has_names and width(following) <= width(cells) and any(readings(split_unit(cell)[0]) for cell in following)


def recognises(file: InputFile) -> bool:
    return is_workbook(file) or find_header(file, _is_header) is not None


def read(file: InputFile, batch: Batch) -> Reading:
    options = batch.options
    if options.unit and not unit_named(options.unit):
        what = "a throughput" if is_throughput(options.unit) else "not known"
        raise UnreadableFile(f"the unit {options.unit} is {what}. Only times can be imported: ns, us, ms or s")
    sheet = Sheet(file, _is_header, options, "a row of names above rows with numbers")
    columns = classify(sheet)
    _ask_for_the_rest(sheet, columns, options)
    yield from sheet.notices()
    yield _how_it_was_read(sheet, columns)
    yield from batch.machine_notices()
    statistic = next(iter(columns.times)) if columns.is_long else "reported"
    origin = batch.origin(file, PARSER_VERSION)
    harness = Harness(
        "Unstated harness", "From a table that does not say how it was timed.", statistic, origin, options.machine
    )
    spellings = Spellings([*columns.axes, *(columns.roles.get(role) for role in ("operation", "implementation"))])
    for record in sheet.records():
        if isinstance(record, Skipped):
            yield record
            continue
        spellings.unify(record.cells)
        if columns.is_long:
            name = _cell(record, columns, "implementation") or options.name
            yield attempt(record.where, _entry, record.where, record, columns, name, columns.times, harness, options)
        else:
            for name, column in columns.times.items():
                where = f"{record.where}, {printable(name, 60)}"
                yield attempt(where, _entry, where, record, columns, name, {statistic: column}, harness, options)
    yield from spellings.notices()


def _ask_for_the_rest(sheet: Sheet, columns: Columns, options: ImportOptions) -> None:
    wanted = {"operation": "which operation was timed", "gpu": "which GPU it was run on"}
    wanted = {name: what for name, what in wanted.items() if name not in columns.roles}
    if columns.is_long and "implementation" not in columns.roles:
        wanted["name"] = "which implementation was timed"
    bare = [column.index for column in columns.times.values() if not column.unit and "unit" not in columns.roles]
    records = (record for record in sheet.records() if isinstance(record, Record))
    if bare and any(readings(record.cells[index]) for record in records for index in bare):
        wanted["unit"] = "which unit its times are in, or even that they are times"
    options.require(**wanted)
    for column in columns.times.values():
        if column.unit and options.unit and not bare and unit_named(options.unit) != column.unit:
            raise UnreadableFile(
                f"its heading {quoted(sheet.headings[column.index])} disagrees with --unit {options.unit}"
            )


def _how_it_was_read(sheet: Sheet, columns: Columns) -> Notice:
    lists = {
        "times": [sheet.headings[column.index] for column in columns.times.values()],
        "settings": [sheet.headings[index] for index in columns.axes],
        "left out": columns.ignored,
    }
    parts = (f"{what}: {printable(', '.join(names), 300)}" for what, names in lists.items() if names)
    return Notice(f"read as a {'long' if columns.is_long else 'wide'} table ({'; '.join(parts)})")


def _cell(record: Record, columns: Columns, role: str) -> str:
    return record.text(columns.roles[role]) if role in columns.roles else ""


def _time(record: Record, columns: Columns, name: str, column: TimeColumn, given_unit: str | None) -> tuple[int, float]:
    """Nanoseconds, and the rounding step in nanoseconds."""
    digits, in_cell = split_unit(record.text(column.index))
    number = record.required_number(column.index, digits)
    typed = in_cell or column.unit or _cell(record, columns, "unit") or given_unit or ""
    if not (unit := unit_named(typed)):
        raise UnusableEntry(f"{quoted(typed, 20)} is not a unit of time")
    exponent = int(number.as_tuple().exponent) if in_cell or column.step is None else column.step
    return nanoseconds(name if name == "std" else "the time", number, unit), float(
        Decimal(10) ** exponent * NANOSECONDS[unit]
    )


def _is_total(record: Record, columns: Columns) -> bool:
    """`sum` and `mean` are operations too, but then the row has its other cells."""
    labels = [record.cells[index].lower() for index in (*columns.roles.values(), *columns.axes)]
    summary = r"(grand |sub)?totals?:?" + r"|sum|mean|average|avg|geomean|overall" * (len(labels) > 1)
    return re.fullmatch(summary, " ".join(filter(None, labels))) is not None


def _settings(record: Record, columns: Columns) -> dict[str, Setting]:
    """An empty cell is a setting that does not apply to the row's operation."""
    settings = {}
    for index in columns.axes:
        if index in columns.numeric_axes and record.cells[index].lower() in MISSING:
            continue
        if index in columns.numeric_axes:
            record.required_number(index)  # or a row of totals would become a workload
        if record.cells[index]:
            settings[record.sheet.headings[index]] = record.setting(index)
    if columns.axes and not settings and "operation" not in columns.roles:
        raise UnusableEntry(f"{printable(record.sheet.headings[columns.axes[0]], 60)} has no value")
    return settings


def _entry(
    where: str,
    record: Record,
    columns: Columns,
    name: str | None,
    times: dict[str, TimeColumn],
    harness: Harness,
    options: ImportOptions,
) -> Entry:
    if _is_total(record, columns):
        raise UnusableEntry("it looks like a row of totals")
    stated = {
        statistic: column
        for statistic, column in times.items()
        if statistic == harness.statistic or record.text(column.index)
    }
    read = {statistic: _time(record, columns, statistic, column, options.unit) for statistic, column in stated.items()}
    count = record.number(columns.roles["samples"]) if "samples" in columns.roles else None
    samples = sample_count("the number of samples", count)
    fields = timing_fields(harness.statistic, {statistic: ns for statistic, (ns, _) in read.items()}, samples)
    fields["observedAt"] = observed_at(record.moment(columns.roles["date"]) if "date" in columns.roles else None)

    source, settings = harness.origin.source, _settings(record, columns)
    dtype = _cell(record, columns, "dtype")
    operation = _cell(record, columns, "operation") or options.operation or ""
    subject = unspecified_subject(source, operation, settings, dtype_named(dtype) if dtype else None)
    if timed_pass := _cell(record, columns, "pass"):
        harness = replace(harness, timed_pass=checked_name("the pass", timed_pass, 40).lower())
    contestant = named_contestant(source, name or "", subject.definition)
    environment = environment_named(_cell(record, columns, "gpu") or options.gpu)
    return harness.entry(
        where, subject, contestant, environment, fields, rounding_step=max(read[harness.statistic][1], 1)
    )
