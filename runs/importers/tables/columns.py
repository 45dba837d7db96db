"""What the columns of a person's own table are."""

import re
from dataclasses import dataclass, field

from runs.importers.inputs import UnreadableFile
from runs.importers.tables.numbers import readings
from runs.importers.tables.sheet import Record, Sheet, key_of, quoted, split_unit
from runs.importers.tables.units import is_throughput, unit_named
from runs.manifests.faults import printable

_NOT_A_TIME = re.compile(
    r"speed ?up|ratio|%|percent|\b(memory|mem|[kmg]i?b|error|diff|notes?|comments?|remarks?|rank|index)\b|^unnamed|^#?$"
)
_ROLES = {
    "operation": "operation|op|opname|operator|benchmark|kernelname",
    "implementation": "implementation|impl|provider|backend|library|solution|method|variant",
    "gpu": "gpu|gpuname|device|hardware",
    "dtype": "dtype|datatype|precision",
    "date": "date|timestamp|datetime|observed(at)?|measured(at|on)",
    "pass": "pass",
    "unit": "(time)?units?",
    "samples": "samples|trials|numtrials|iterations|iters|repeats|reps",
}
_STATISTICS = {
    "std": "std|stdev|stddev|sd",
    "median": "median|p50",
    "mean": "mean|avg|average",
    "min": "min|minimum|best",
    "max": "max|maximum",
    **{name: name for name in ("p05", "p10", "p20", "p25", "p75", "p80", "p90", "p95", "p99")},
}
_TIME_WORDS = {"time", "times", "latency", "runtime", "duration", "elapsed"}
_AXIS_NAME = re.compile(
    r"[bcdehklmnstvw]|[mnkd][0-9]|bt|bs|tp|(n|d|num) .*|.*(size|dim|len|length|batch|heads?|seq|ctx|tokens|rows|cols|"
    r"width|height|depth|channels|features|elements|hidden|"
    r"vocab|experts|top ?k|dropout|sparsity|eps|alpha|beta|scale)s?"
)
MISSING = {"", "-", "–", "—", "nan", "n/a", "na", "#n/a", "null", "none", "oom", "inf", "error", "failed", "timeout"}


@dataclass(frozen=True)
class TimeColumn:
    index: int
    name: str  # the heading without its unit
    unit: str | None
    step: int | None  # the power of ten of its finest digit


@dataclass
class Columns:
    """In a long table `times` is by statistic, the primary one first; in a wide one, by implementation."""

    is_long: bool
    roles: dict[str, int] = field(default_factory=dict)
    axes: list[int] = field(default_factory=list)
    numeric_axes: set[int] = field(default_factory=set)
    times: dict[str, TimeColumn] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)


@dataclass
class _Contents:
    numbers: int = 0
    words: int = 0
    has_fractions: bool = False
    has_units: bool = False
    step: int | None = None


def _survey(sheet: Sheet) -> list[_Contents]:
    columns = [_Contents() for _ in sheet.headings]
    for record in sheet.records():
        if not isinstance(record, Record):
            continue
        for index, cell in enumerate(record.cells):
            contents, (digits, unit) = columns[index], split_unit(cell)
            if unit and is_throughput(unit):
                raise UnreadableFile(f"{record.where}: {printable(cell, 40)} is a throughput, not a time")
            if readings(digits) and (not unit or unit_named(unit)):
                number = record.required_number(index, digits)
                exponent = int(number.as_tuple().exponent)
                contents.numbers += 1
                contents.has_fractions |= number != int(number)
                contents.has_units |= bool(unit)
                contents.step = exponent if contents.step is None else min(contents.step, exponent)
            elif cell.lower() not in MISSING:
                contents.words += 1
    return columns


def _name_and_unit(heading: str) -> tuple[str, str | None]:
    """`Triton (ms)`, `time [us]`, `time_ms`, `time in s`, `time/ms`."""
    match = re.fullmatch(r"(.*?)(?:\s*[(\[]\s*(\w+)\s*[)\]]|(?:^|\s+in\s+|[\s_/,-]+)([^\W_]+))", heading)
    if match and (unit := unit_named(match[2] or match[3])) and (match[1] or unit != "s"):  # `S` alone is an axis
        return match[1], unit
    return heading, None


def _statistic(name: str, unit: str | None) -> str | None:
    """What a long table's column says it is, if it is a time at all."""
    words = set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    named = next((statistic for statistic, spellings in _STATISTICS.items() if words & set(spellings.split("|"))), None)
    if unit or words & _TIME_WORDS or (named and len(words) == 1):
        return named or "reported"
    return None


def classify(sheet: Sheet) -> Columns:
    contents, roles = _survey(sheet), {}
    for index, heading in enumerate(sheet.headings):
        role = next((role for role, names in _ROLES.items() if re.fullmatch(names, key_of(heading))), None)
        if role and role not in roles and (role == "samples" or not contents[index].numbers or role in ("gpu", "date")):
            roles[role] = index
    if (kernel := sheet.index("kernel")) is not None and contents[kernel].words:
        roles.setdefault("implementation" if "operation" in roles else "operation", kernel)
    rest = [index for index in range(len(sheet.headings)) if index not in roles.values()]
    columns = Columns("implementation" in roles or _looks_long([sheet.headings[index] for index in rest]), roles)
    throughputs = []
    for index in rest:
        heading, found = sheet.headings[index], contents[index]
        name, unit = _name_and_unit(heading)
        if is_throughput(heading):
            throughputs.append(heading)
            columns.ignored.append(heading)
        elif not unit and _NOT_A_TIME.search(heading.lower().replace("_", " ")) and not _names_axis(heading):
            columns.ignored += [heading or "a column with no heading"] * bool(found.numbers or found.words)
        elif (
            key := _statistic(name, unit or ("" if not found.has_units else "cell"))
            if columns.is_long
            else _implementation(name, unit, found, index == rest[0])
        ):
            if key in columns.times:
                other = sheet.headings[columns.times[key].index]
                raise UnreadableFile(f"both {quoted(other)} and {quoted(heading)} could be the time; keep one")
            columns.times[key] = TimeColumn(index, name, unit, found.step)
        elif columns.is_long and found.has_fractions and not _names_axis(heading) and found.numbers > found.words:
            raise UnreadableFile(
                f"{quoted(heading)} holds fractions, so it may be a result and not a setting. "
                "Remove the column, or end its heading with “size” or “scale” if it is a setting"
            )
        else:
            columns.axes.append(index)
            columns.numeric_axes |= {index} if found.numbers > found.words else set()
    if not columns.times:
        cause = f"{quoted(throughputs[0])} is a throughput, not a time" if throughputs else "no column holds times"
        raise UnreadableFile(f"{cause}. Only times can be imported, such as a column headed “time (ms)”")
    if columns.is_long:
        first = [name for name in ("reported", "median", "mean", "min") if name in columns.times][:1]
        if not first:
            raise UnreadableFile(f"it has {', '.join(columns.times)}, but no time, mean, median or min to rank by")
        columns.times = {name: columns.times[name] for name in [*first, *columns.times]}
    return columns


def _looks_long(headings: list[str]) -> bool:
    """Not `triton time` and `torch time`, which are one statistic under several names."""
    names = (_name_and_unit(heading)[0] for heading in headings if not is_throughput(heading))
    statistics = [statistic for name in names if (statistic := _statistic(name, None))]
    return 0 < len(set(statistics)) == len(statistics)


def _names_axis(heading: str) -> bool:
    return _AXIS_NAME.fullmatch(heading.lower().replace("_", " ")) is not None


def _implementation(name: str, unit: str | None, found: _Contents, is_first: bool) -> str | None:
    """The implementation that a wide table's column times; None if the column is an axis."""
    if unit or found.has_units:
        return name or None
    if found.words > found.numbers or (_names_axis(name) and (len(name) > 1 or not found.has_fractions)):
        return None
    if found.has_fractions or not found.numbers:
        return name
    if is_first:
        return None
    raise UnreadableFile(
        f"{quoted(name)} holds only whole numbers, so it could be a size or a time. Put the unit in the "
        f"heading of each time column, as in “{printable(name, 60)} (ms)”"
    )
