"""Sweeps: one set-up's results as one workload axis varies. Each point is a group, and is ranked on its own."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from pydantic import Field

from runs.evidence.metrics import Metric
from runs.evidence.ranking import Verdict
from runs.importers.sizes import Sizes
from runs.replies.base import ApiModel
from runs.replies.listings import RankedRun
from runs.replies.values import Bounds, Caution, Number
from runs.site.catalog.addresses import group_path
from runs.site.catalog.summaries import Listing
from runs.site.models import ComparisonGroup

MAX_SERIES = 6
MAX_POINTS = 24
MAX_SWEEPS = 3


class Point(ApiModel):
    size: int
    url: str
    values: dict[str, Number] = Field(description="By implementation.")
    ranges: dict[str, Bounds] = Field(description="Likewise.")
    cautions: dict[str, list[Caution]] = Field(description="Likewise, for those that have any.")
    leader: str
    verdict: Verdict


class Crossing(ApiModel):
    """Between two sizes that each have a clear winner."""

    before: str
    after: str
    low: int
    high: int


class Sweep(ApiModel):
    axis: str
    unit: str
    series: list[str]
    points: list[Point]
    crossings: list[Crossing]

    @property
    def higher_is_better(self) -> bool:
        return Metric(unit=self.unit).higher_is_better

    @property
    def first_winner(self) -> str | None:
        return next((point.leader for point in self.points if point.verdict is Verdict.AHEAD), None)


def _setup(group: Any) -> tuple[Any, ...]:
    """Return what groups must share to be in one sweep, besides their axes and settings."""
    return group.workload__definition, group.protocol_id, group.environment_id, group.metric, group.dtypes


def sweeps_through(chosen: Any, groups: Sequence[Any]) -> list[Sweep]:
    """Return the longest sweeps through the group `chosen`, from the groups that differ from it in one axis."""
    own, _, _, settings = Sizes.read(chosen.sizes)
    lines: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    candidates = groups if chosen.size else ()
    for group in candidates:
        axes, _, _, its_settings = Sizes.read(group.sizes)
        if group.size and (_setup(group), axes.keys(), its_settings) == (_setup(chosen), own.keys(), settings):
            differing = [name for name in own if axes[name] != own[name]]
            if len(differing) == 1:
                [axis] = differing
                lines[axis].setdefault(axes[axis], group)
                lines[axis][own[axis]] = chosen
    longest = sorted(lines, key=lambda axis: -len(lines[axis]))[:MAX_SWEEPS]
    shown = {axis: _around(lines[axis], own[axis]) for axis in longest}
    listing = Listing(group.id for line in shown.values() for _, group in line)
    runs = {key: listing.runs(RankedRun, rows) for key, rows in listing.ranked(rank__lte=MAX_SERIES).items()}
    sweeps = [
        _sweep(axis, [(size, listing.groups[group.id], runs[group.id]) for size, group in line if group.id in runs])
        for axis, line in shown.items()
    ]
    return [sweep for sweep in sweeps if len(sweep.points) > 1]


def _around(line: dict[int, Any], own_size: int) -> list[tuple[int, Any]]:
    """Return up to `MAX_POINTS` (size, group) pairs in order of size, centred on `own_size` where possible."""
    sizes = sorted(line)
    start = max(0, min(sizes.index(own_size) - MAX_POINTS // 2, len(sizes) - MAX_POINTS))
    return [(size, line[size]) for size in sizes[start : start + MAX_POINTS]]


def _sweep(axis: str, line: list[tuple[int, ComparisonGroup, list[RankedRun]]]) -> Sweep:
    wins = Counter(runs[0].implementation for _, _, runs in line)
    present = Counter(run.implementation for _, _, runs in line for run in runs)
    series = sorted(sorted(present, key=lambda name: (-wins[name], -present[name], name))[:MAX_SERIES])
    points = []
    for size, group, runs in line:
        best = {run.implementation: run for run in reversed(runs) if run.implementation in series}
        values = {name: run.value for name, run in best.items()}
        cautions = {name: run.cautions for name, run in best.items() if run.cautions}
        lead = {"leader": runs[0].implementation, "verdict": runs[0].verdict}
        ranges = {name: run.range for name, run in best.items()}
        points.append(Point(size=size, url=group_path(group), values=values, ranges=ranges, cautions=cautions, **lead))
    crossings = [
        Crossing(before=one.leader, after=other.leader, low=one.size, high=other.size)
        for one, other in pairwise(point for point in points if point.verdict is Verdict.AHEAD)
        if one.leader != other.leader
    ]
    unit = line[0][1].ranked_by.unit if line else ""
    return Sweep(axis=axis, unit=unit, series=series, points=points, crossings=crossings)
