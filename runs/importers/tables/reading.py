"""Turns a table into runs: settles the columns' roles, then reads the rows, with repeated rows as samples."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

from runs.importers.base import (
    Batch,
    Entry,
    ImportOptions,
    Notice,
    Reading,
    Skipped,
    TableRead,
    UnusableEntry,
    entry_or_skipped,
)
from runs.importers.fitting import (
    RunBuilder,
    Setting,
    checked_name,
    dtype_named,
    environment_named,
    named_implementation,
    token,
    unspecified_subject,
)
from runs.importers.inputs import UnreadableFile
from runs.importers.revisions import with_software
from runs.importers.samples import with_samples
from runs.importers.tables.doubts import RoleChecker
from runs.importers.tables.measurements import RowReader, RowResult, RunKey, Settings
from runs.importers.tables.numbers import possible_numbers
from runs.importers.tables.proposals import assign_roles, columns_in, propose_roles
from runs.importers.tables.roles import FIGURES, Column, ColumnQuestion, Role, having, parse_column_answer
from runs.importers.tables.series import ColumnSeries, series_of
from runs.importers.tables.sheet import key_of, quoted
from runs.importers.tables.spellings import Spellings
from runs.importers.tables.table import Table
from runs.importers.tables.units import unit_of
from runs.importers.tables.words import are_implementations, share_operation, split_operations
from runs.importers.times import measurement, timing_fields
from runs.manifests import digest_of
from runs.manifests.faults import printable

UNSTATED_HARNESS = "Unstated harness"
ROWS_SHOWN = 5
# Rows of one run that are dated further apart than this are its history, not its repeats.
MAX_SESSION_GAP = timedelta(hours=12)
_RANKED_BY = ("reported", "median", "mean", "min", "max")
_BUILD = re.compile(
    "(?P<driver>.*driver(version)?)|(?P<cudaToolkit>cuda(runtime|toolkit)?version)|"
    "(git)?(commit|sha|rev|revision|branch|tag)(id|sha|hash)?|githash|.*version|(build|job)(id|number)?"
)


def read_table(table: Table, batch: Batch, harness: RunBuilder, known: Mapping[str, Role] | None = None) -> Reading:
    """Yield the table's runs, notices and skipped rows. `known` has the roles that the file's format usually gives."""
    options, columns = batch.options, columns_in(table)
    if options.unit and (not (unit := unit_of(options.unit)) or unit.stored == "bytes"):
        raise UnreadableFile(
            f"the unit {options.unit} is not known. Give ns, us, ms, s, or a throughput such as TFLOP/s"
        )
    assign_roles(columns, known or {})
    if unknown := assign_roles(columns, options.columns):
        cause = f"no column is headed {quoted(unknown[0])}; it has {printable(', '.join(table.headings), 300)}"
        if len(batch.files) == 1 and not batch.is_upload:  # an upload keeps its answers for its corrections
            yield _preview(table, columns)
            raise UnreadableFile(cause)
        yield Notice(cause)
    software = _extract_software(columns) if options.revision else {}
    try:
        _check_operation_column(columns, options)
        propose_roles(table, columns, options)
        series = series_of(columns, options)
        RoleChecker(table, columns, series).resolve()
        _require_missing_options(table, columns, series, options, needs_name=harness.name == UNSTATED_HARNESS)
    except UnreadableFile as error:
        yield _preview(table, columns, error.heading if isinstance(error, ColumnQuestion) else None)
        raise
    yield _preview(table, columns)
    yield from table.remarks
    yield from batch.machine_notices()
    runs: defaultdict[RunKey, list[RowResult]] = defaultdict(list)
    yield from _read_rows(table, columns, series, options, runs)
    sessions = [(identity, rows) for identity, every in runs.items() for rows in _split_sessions(every, columns)]
    # One group has one statistic, so with repeats anywhere a lone figure is the median of one.
    has_repeats = any(len(rows) > 1 for _, rows in sessions)
    if has_repeats:
        yield Notice("rows that repeat a run are its samples, and runs are ranked by their median")
    usual = Counter(next(iter(rows[0].figures)) for _, rows in sessions if rows[0].figures).most_common(1)
    if has_repeats:
        harness = replace(harness, statistic="median")
    elif usual:
        harness = replace(harness, statistic=usual[0][0])
    tunings = Counter(identity._replace(tuning=()) for identity in runs)
    are_swept = {identity.implementation for identity, count in tunings.items() if count > 1}
    for identity, rows in sessions:
        is_swept = identity.implementation in are_swept
        made = entry_or_skipped(rows[0].where, _entry, identity, rows, harness, has_repeats, is_swept)
        yield entry_or_skipped(made.where, with_software, made, software) if isinstance(made, Entry) else made


def _extract_software(columns: list[Column]) -> dict[str, str]:
    """Mark as ignored the constant columns that name the build, and return the driver and CUDA versions in them.

    If such a column were part of the workload, a project's history would start again with every build.
    """
    software: dict[str, str] = {}
    for column in (one for one in columns if len(one.values) == 1 and not one.is_explicit):
        if named := _BUILD.fullmatch(key_of(column.heading)):
            column.role, column.is_explicit = Role.IGNORED, True
            software |= {name: column.values[0] for name, said in named.groupdict().items() if said}
    return software


def _check_operation_column(columns: list[Column], options: ImportOptions) -> None:
    """Ask about an operation column whose names look like implementations of one operation."""
    if having(columns, Role.IMPLEMENTATION):
        return
    answered = {key_of(parse_column_answer(answer)[0]) for answer in options.columns}
    for column in having(columns, Role.OPERATION):
        names = column.values
        if (
            key_of(column.heading) not in answered
            and not options.name
            and (are_implementations(names) or share_operation(names))
        ):
            rivals = (Role.IMPLEMENTATION, "rivals at one operation")
            raise ColumnQuestion(column, "names several kernels", rivals, (Role.OPERATION, "separate operations"))


def _preview(table: Table, columns: list[Column], asked: str | None = None) -> TableRead:
    """Return a preview of how the columns were read. `asked` is the heading of the column in question, if any."""
    shown = [
        one for one in columns if one.values and (one.hint != "title" or len(one.values) > 1 or one.heading == asked)
    ]
    by_role = {role: [one.heading for one in having(shown, role)] for role in Role}
    parts = (f"{role}: {printable(', '.join(names), 300)}" for role, names in by_role.items() if names)
    rows = [[printable(row.cells[one.index], 60) for one in shown] for row in table.records[:ROWS_SHOWN]]
    roles = ["" if one.heading == asked else one.role.value for one in shown]
    return TableRead(f"its columns were read as {'; '.join(parts)}", [one.heading for one in shown], roles, rows)


def _require_missing_options(
    table: Table, columns: list[Column], series: list[ColumnSeries], options: ImportOptions, *, needs_name: bool
) -> None:
    """Require options for whatever no column gives, and refuse a `--unit` that contradicts the headings."""

    def lacks(role: Role) -> bool:
        return not (having(columns, role) or all(role in one.facets for one in series))

    wanted = {"operation": "which operation was timed"} if lacks(Role.OPERATION) else {}
    wanted |= {"gpu": "which GPU it was run on"} if lacks(Role.GPU) else {}
    is_split = any(one.hint and split_operations(one.values) for one in having(columns, Role.OPERATION))
    if needs_name and lacks(Role.IMPLEMENTATION) and not is_split and not all(one.name for one in series):
        texts = [
            one
            for one in having(columns, Role.SETTING)
            if not one.is_numeric and len(one.values) > 1 and not one.is_explicit
        ]
        if texts and not options.name:
            raise ColumnQuestion(
                texts[0], "may say what was timed, as no other column does", Role.IMPLEMENTATION, Role.SETTING
            )
        wanted["name"] = "which implementation was timed"
    bare = [one.ranked for one in series if not one.ranked.unit and not having(columns, Role.UNIT)]
    if any(map(possible_numbers, (value for column in bare for value in column.values))):
        wanted["unit"] = f"which unit {quoted(bare[0].heading)} is in, such as ms or TFLOP/s"
    options.require(**wanted)
    given = unit_of(options.unit or "")
    if not given:
        return
    for column in having(columns, *FIGURES):
        is_bare, is_other = column in bare, column.unit != given and not column.is_explicit
        if (is_bare and (column.is_rate, column.says_time) == (not given.is_rate, given.is_rate)) or (
            is_other and not bare and column.unit and column in [one.ranked for one in series] and needs_name
        ):
            what = "a throughput" if column.is_rate else "a time"
            raise UnreadableFile(f"{quoted(column.heading)} is {what}, and disagrees with --unit {options.unit}")


def _read_rows(
    table: Table,
    columns: list[Column],
    series: list[ColumnSeries],
    options: ImportOptions,
    runs: dict[RunKey, list[RowResult]],
) -> Reading:
    """Add each row's results to `runs`, and yield the skipped rows and notices."""
    labels = having(columns, Role.OPERATION, Role.IMPLEMENTATION, Role.SIZE, Role.SETTING)
    spellings, reader = Spellings(column.index for column in labels), RowReader(table, columns, options)
    for record in table.records:
        spellings.unify(record.cells)
        for one in [one for one in series if record.cells[one.ranked.index]] or series[:1]:
            where = (
                f"{record.where}, {printable(one.name or one.first.name, 60)}"
                if len(series) > 1 or one.name
                else record.where
            )
            try:
                identity, measured = reader.read(where, record, one)
                runs[identity].append(measured)
            except UnusableEntry as error:
                yield Skipped(where, str(error))
    yield from spellings.notices()


def _split_sessions(rows: list[RowResult], columns: list[Column]) -> Iterator[list[RowResult]]:
    """Split rows that share a key into timing sessions, each of which is one run.

    Rows that give different statistics are merged. A session of identical rows counts as one row, unless a column
    numbers the repeats.
    """
    sessions: list[list[RowResult]] = []
    for row in sorted(rows, key=lambda row: row.moment.timestamp() if row.moment else 0):
        last = sessions[-1][-1] if sessions else None
        gap = row.moment.timestamp() - last.moment.timestamp() if last and last.moment and row.moment else 0
        if last is None or gap > MAX_SESSION_GAP.total_seconds():
            sessions.append([row])
        elif row.figures and last.figures and row.figures.keys().isdisjoint(last.figures):  # a row for each statistic
            merged = last.figures | row.figures
            last.figures = {name: merged[name] for name in (*_RANKED_BY, *merged) if name in merged}
        else:
            sessions[-1].append(row)
    for session in sessions:
        is_copy = all((row.figures, row.status) == (session[0].figures, session[0].status) for row in session)
        yield session[:1] if is_copy and not having(columns, Role.REPEAT) else session


def plain(value: Setting) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _listed(settings: Settings) -> str:
    return ", ".join(f"{name}={plain(value)}" for name, value in settings)


def _entry(identity: RunKey, rows: list[RowResult], harness: RunBuilder, has_repeats: bool, is_swept: bool) -> Entry:
    source, last = harness.origin.source, rows[-1]
    figures, samples = _figures(rows, has_repeats)
    fields = _fields(identity.unit, figures, len(samples) or (None if has_repeats else last.samples))
    fields["status"] = next((row.status for row in rows if row.status != "passed"), "passed")
    if figures and (peaks := [row.memory for row in rows if row.memory is not None]):
        fields["measurements"] = [
            *fields.get("measurements", []),
            measurement("peak_memory", "max", "bytes", max(peaks)),
        ]
    if has_samples := len(samples) > 1 and identity.unit == "ns":
        fields["timing"]["rawSamples"] = {"uri": f"urn:{digest_of(samples)}", "digest": digest_of(samples)}

    dtype = dtype_named(checked_name("the dtype", identity.dtype, 60)) if identity.dtype else None
    subject = unspecified_subject(source, identity.operation, dict(identity.settings), dtype)
    name = identity.implementation
    if not name and harness.name != UNSTATED_HARNESS:
        name = identity.operation
    tuned = {token(heading): plain(value) for heading, value in identity.tuning}
    more = {"buildVariants": [{"name": "timed", "install": {"kind": "source"}, "requirements": tuned}]} if tuned else {}
    name = f"{name}, {_listed(identity.tuning)}" if tuned and is_swept else name
    how = checked_name("the protocol", _listed(identity.protocol), 300) if identity.protocol else ""
    harness = replace(
        harness,
        method=f"{harness.method} With {how}." if how else harness.method,
        timed_pass=checked_name("the pass", identity.timed_pass, 40).lower() if identity.timed_pass else None,
    )
    step = max(row.step for row in rows)
    variant = []
    if identity.unit != "ns":
        variant.append(identity.unit)
    if how:
        variant.append(digest_of(how)[7:19])
    entry = harness.entry(
        rows[0].where,
        subject,
        named_implementation(source, name, subject.definition, **more),
        environment_named(identity.gpu),
        fields,
        variant=" ".join(variant),
        moment=last.moment,
        rounding_step=(max(step, 1) if identity.unit == "ns" else step) if figures else None,
        protocol_settings=how or None,
        is_marked_passed=all(row.is_marked_passed for row in rows),
    )
    return with_samples(entry, samples) if has_samples else entry


def _figures(rows: list[RowResult], has_repeats: bool) -> tuple[dict[str, float], list[float]]:
    """Return the figures by statistic, with the one to rank by first, and the samples if there are several."""
    timed = [row.figures for row in rows if row.figures]
    if not timed:
        return {}, []
    if next(iter(timed[0])) not in _RANKED_BY:
        raise UnusableEntry(f"it has a {next(iter(timed[0]))}, but no time, mean, median or min to rank by")
    samples = [next(iter(figures.values())) for figures in timed]
    if len(samples) < 2:
        if not has_repeats:
            return timed[0], []
        others = list(timed[0].items())[1:]
        return {"median": samples[0]} | {name: value for name, value in others if name != "median"}, []
    median = statistics.median(samples)
    deviation = statistics.median(abs(sample - median) for sample in samples)
    return {
        "median": median,
        "mean": statistics.fmean(samples),
        "min": min(samples),
        "max": max(samples),
        "mad": deviation,
    }, samples


def _fields(unit: str, figures: dict[str, float], count: int | None) -> dict[str, Any]:
    if not figures:
        return {}
    if unit == "ns":
        return timing_fields(next(iter(figures)), {name: round(value) for name, value in figures.items()}, count)
    first, *others = (measurement("throughput", name, unit, float(f"{value:.12g}")) for name, value in figures.items())
    return {"measurements": [first | ({"sampleCount": count} if count else {}), *others]}
