"""Groups a table's columns of figures into series. A long table has one series, and a wide one has several."""

import re
from dataclasses import dataclass, field

from runs.importers.base import ImportOptions
from runs.importers.inputs import UnreadableFile
from runs.importers.tables import words
from runs.importers.tables.roles import FIGURES, RANKABLE, SPREADS, Column, ColumnQuestion, Role, having

_PHASE = re.compile(
    r"(?i)\b(h2d|d2h|htod|dtoh|(host|device) to (host|device)|transfers?|copy (in|out)|malloc|alloc\w*|setup|"
    r"init\w*|warm ?up|"
    r"build|tuning|overhead|wall ?\w*|e2e|end to end|start|stop|end|verif\w*|first (call|run))\b"
)
_ON_DEVICE, _ON_HOST = {"gpu", "device", "cuda"}, {"cpu", "host"}
_SIZE = re.compile(r"(\w+ ?[=:] ?)?[0-9][0-9x×^, ]*[kKM]?[²³]?")
_LEADING = {Role.RESULT, Role.MEDIAN, Role.MEAN}


@dataclass
class ColumnSeries:
    """The columns that give one run in each row."""

    owner: str
    columns: list[Column]
    name: str = ""  # its implementation, unless the row or an option says
    facets: dict[Role, str] = field(default_factory=dict)  # what else its heading stands for
    primary: Role = Role.RESULT

    @property
    def first(self) -> Column:
        """Return the column whose role comes first in `RANKABLE`."""
        return min(having(self.columns, *RANKABLE), key=lambda column: RANKABLE.index(column.role))

    @property
    def ranked(self) -> Column:
        """Return the column that the series is ranked by."""
        return next(iter(having(self.columns, self.primary)), self.first)

    @property
    def is_explicit(self) -> bool:
        return self.first.is_explicit


def _key(owner: str) -> str:
    return re.sub(r"[\s_-]+", " ", owner).casefold()


def _ignore(columns: list[Column]) -> None:
    for column in columns:
        column.role, column.hint = Role.IGNORED, "figure"


def _facets(owners: list[str]) -> dict[str, tuple[str, dict[Role, str]]]:
    """Return, by owner, what is left of its name, and the pass, size, GPU or operation that it names."""
    if passes := words.split_passes(owners):
        return {owner: (name, {Role.PASS: timed}) for owner, (name, timed) in passes.items()}
    if operations := words.split_operations(owners):
        return {owner: (name, {Role.OPERATION: what}) for owner, (name, what) in operations.items()}
    fits = {
        Role.SIZE: all(map(_SIZE.fullmatch, owners)),
        Role.GPU: all(map(words.names_gpu, owners)),
        Role.OPERATION: words.are_operations(owners) and all(map(words.families_in, owners)),
    }
    role = next((role for role in fits if fits[role] and len(owners) > 1), None)
    return {owner: ("", {role: owner}) for owner in owners} if role else {}


def rival_owners(columns: list[Column]) -> set[str]:
    """Return the distinct implementation names that the headings of the result columns suggest."""
    results = having(columns, *RANKABLE)
    results = [column for column in results if not column.is_rate] or results
    owners = list(dict.fromkeys(column.owner for column in results if not _PHASE.search(_key(column.owner))))
    facets = _facets([owner for owner in owners if owner])
    return {_key(facets.get(owner, (owner,))[0]) for owner in owners} - {""}


def series_of(columns: list[Column], options: ImportOptions) -> list[ColumnSeries]:
    """Return the table's series, and mark as ignored the columns of figures that belong to none."""
    results = having(columns, *RANKABLE)
    has_times = any(not column.is_rate for column in results)
    # A throughput beside a time is derived from it, and a phase such as setup is not an implementation.
    _ignore([one for one in having(columns, *FIGURES) if one.is_rate and has_times and not one.is_explicit])
    phases = [one for one in having(columns, *FIGURES) if _PHASE.search(_key(one.owner)) and not one.is_explicit]
    _ignore(phases if any(one not in phases for one in having(columns, *RANKABLE)) else [])
    is_long = bool(having(columns, Role.IMPLEMENTATION))
    every = _group_by_owner(having(columns, *FIGURES), is_long)
    if not every:
        numbers = next((one for one in reversed(columns) if one.is_numeric and not one.is_explicit), None)
        if numbers is None:
            raise UnreadableFile("no column holds times or throughputs, such as one headed “time (ms)”")
        raise ColumnQuestion(numbers, "has numbers, but no column is headed as a time or a throughput", Role.RESULT)
    facets = _facets([one.owner for one in every if one.owner])
    for one in every:
        one.owner, one.facets = facets.get(one.owner, (one.owner, {}))
    every = _rivals_among(every, is_long)
    is_alone = len({one.owner for one in every}) == 1
    for one in every:
        is_single = len(having(one.columns, *RANKABLE, *SPREADS, Role.PERCENTILE)) == 1
        if one.owner and not (is_alone and (is_long or (one.first.says_time and options.name))):
            one.name = one.first.name if is_single and not one.facets else one.owner
        one.primary = Role.RESULT if one.name and is_single else one.first.role
    # Rivals are ranked by one statistic. If they have none in common, each one's best is just its result.
    if len({one.primary for one in every}) > 1:
        common = (role for role in RANKABLE if all(having(one.columns, role) for one in every))
        shared = next(common, Role.RESULT)
        for one in every:
            one.primary = shared
    return every


def _group_by_owner(figures: list[Column], is_long: bool) -> list[ColumnSeries]:
    """Group the columns by owner, and return the groups that have a figure to rank by."""
    for column in figures:
        if not (column.owner or is_long or column.says_time or column.is_rate) and column.role is Role.RESULT:
            column.owner = "" if column.name.lower() == "value" else column.name  # as in `kernel_ms`
    by_owner: dict[tuple[str, bool], ColumnSeries] = {}
    leads = [column for column in figures if column.role in _LEADING]
    for column in having(figures, *RANKABLE, Role.PERCENTILE):
        key = _key(column.owner), column.is_rate
        if column.owner or key in by_owner or not leads or any(not one.owner for one in leads):
            by_owner.setdefault(key, ColumnSeries(column.owner, []))
    for one in figures:
        left = [series for series in by_owner.values() if series.columns]
        is_either = one.role is Role.MEMORY or not one.unit  # it goes with a throughput too
        own = by_owner.get((_key(one.owner), one.is_rate)) or by_owner.get((_key(one.owner), is_either))
        starts = [series for series in left if _key(one.owner).startswith(_key(series.owner))]
        if own:
            _add(own, one)
        elif starts and one.role in SPREADS and (one.is_explicit or len(by_owner) == 1):
            _add(starts[-1], one)
        elif left and not one.owner and one.role is not Role.TOTAL:
            _add(left[-1], one)
        elif one.role is Role.MEMORY and len(by_owner) == 1:
            _add(next(iter(by_owner.values())), one)
        else:
            _ignore([one])
    for series in by_owner.values():
        if series.owner and [one.role for one in series.columns] == [Role.PERCENTILE]:
            series.columns[0].role = Role.RESULT
    return [series for series in by_owner.values() if having(series.columns, *RANKABLE)]


def _add(series: ColumnSeries, column: Column) -> None:
    """Add a column to a series. If it clashes with one already there, ignore one of the two, or ask which to use."""
    duplicates = [one for one in having(series.columns, column.role) if one.percentile == column.percentile]
    kinds = {one.unit.stored for one in (*series.columns, column) if one.unit} - {"bytes"}
    if duplicates and column.is_explicit and not duplicates[0].is_explicit:
        series.columns.remove(duplicates[0])
        _ignore(duplicates)
    elif len(kinds) > 1 or (
        duplicates and (duplicates[0].unit != column.unit or duplicates[0].is_explicit or column.role not in RANKABLE)
    ):
        _ignore([column])
        return
    elif duplicates:
        other = f"and “{duplicates[0].heading}” could both be the result"
        raise ColumnQuestion(column, other, (Role.RESULT, "the one to rank by"), (Role.IGNORED, "not"))
    series.columns.append(column)


def _rivals_among(every: list[ColumnSeries], is_long: bool) -> list[ColumnSeries]:
    """Return the series to keep: the row's own figure, and those of its baselines.

    Beside a row's own figure, a named one is either a baseline's, or something other than the kernel's time.
    """
    owners = {_key(one.owner) for one in every}
    if len(owners) == 1 or not (is_long or "" in owners):
        return every
    own = [one for one in every if not one.owner] or [one for one in every if one.is_explicit][:1]
    own = own or [one for one in every if _key(one.owner) in _ON_DEVICE][:1]
    if not own:
        others = ", ".join(f"“{one.first.heading}”" for one in every[1:4])
        raise ColumnQuestion(
            every[0].first,
            f"is one of several figures in each row, with {others}",
            (Role.RESULT, "the one to rank by"),
            Role.IGNORED,
        )
    kept, main = [], own[0].owner
    for one in every:
        is_clock = _key(one.owner) in _ON_DEVICE | _ON_HOST
        if one.owner == main:
            kept.append(one)
            one.owner = ""
        elif one.is_explicit or (words.names_implementation(one.owner) and not is_clock):
            kept.append(one)
        elif is_long or _key(one.owner) in _ON_HOST or own[0].is_explicit:
            _ignore(one.columns)
        else:
            raise ColumnQuestion(
                one.first, f"stands beside “{own[0].first.heading}”", (Role.RESULT, "a rival’s figure"), Role.IGNORED
            )
    return kept
