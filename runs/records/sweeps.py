"""One set-up along one axis. Each point is a group of its own, and nothing is ranked across them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from pydantic import Field

from kernelindex.api.shapes import Shape
from kernelindex.queries import Ids, PreparedQuery, among
from runs.evidence.ranking import Verdict
from runs.models import Run
from runs.records.addresses import group_path
from runs.records.groups import by_group
from runs.records.run import Number
from runs.records.sizes import Sizes

MAX_SERIES = 6
MAX_POINTS = 24
MAX_SWEEPS = 3


class Point(Shape):
    size: int
    url: str
    values: dict[str, Number] = Field(description="By implementation.")
    leader: str
    verdict: Verdict


class Crossing(Shape):
    """Between two sizes that each have a clear winner."""

    before: str
    after: str
    low: int
    high: int


class Sweep(Shape):
    axis: str
    unit: str
    series: list[str]
    points: list[Point]
    crossings: list[Crossing]


FASTEST = PreparedQuery(
    lambda ids: Run.objects.public().filter(among("group", ids), rank__lte=MAX_SERIES),
    {name: name for name in ("group_id", "digest", "value", "verdict")} | {"name": "version__implementation__name"},
)


def _setup(group: Any) -> tuple[Any, ...]:
    return group.workload_definition, group.protocol_id, group.environment_id, group.metric, group.dtypes


def sweeps_through(chosen: Any, groups: Sequence[Any], slug: str) -> list[Sweep]:
    own, _, _, settings = Sizes.read(chosen.sizes)
    lines: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    for group in groups if chosen.size else ():
        axes, _, _, its_settings = Sizes.read(group.sizes)
        if group.size and (_setup(group), axes.keys(), its_settings) == (_setup(chosen), own.keys(), settings):
            differing = [name for name in own if axes[name] != own[name]]
            if len(differing) == 1:
                lines[differing[0]] = {axes[differing[0]]: group} | lines[differing[0]] | {own[differing[0]]: chosen}
    longest = sorted(lines, key=lambda axis: -len(lines[axis]))[:MAX_SWEEPS]
    shown = {axis: _around(lines[axis], own[axis]) for axis in longest}
    runs = by_group(FASTEST.rows(Ids(group.id for line in shown.values() for _, group in line)))
    sweeps = [_sweep(axis, line, runs, slug) for axis, line in shown.items()]
    return [sweep for sweep in sweeps if len(sweep.points) > 1]


def _around(line: dict[int, Any], own_size: int) -> list[tuple[int, Any]]:
    sizes = sorted(line)
    start = max(0, min(sizes.index(own_size) - MAX_POINTS // 2, len(sizes) - MAX_POINTS))
    return [(size, line[size]) for size in sizes[start : start + MAX_POINTS]]


def _sweep(axis: str, line: list[tuple[int, Any]], runs: dict[int, list[Any]], slug: str) -> Sweep:
    line = [(size, group) for size, group in line if runs[group.id]]
    wins = Counter(runs[group.id][0].name for _, group in line)
    present = Counter(run.name for _, group in line for run in runs[group.id])
    series = sorted(sorted(present, key=lambda name: (-wins[name], -present[name], name))[:MAX_SERIES])
    points = [
        Point(
            size=size,
            url=group_path(slug, group.gpu_slug, group.timed_pass, group.workload_digest, group.key),
            values={run.name: run.value for run in reversed(runs[group.id]) if run.name in series},
            leader=runs[group.id][0].name,
            verdict=runs[group.id][0].verdict,
        )
        for size, group in line
    ]
    crossings = [
        Crossing(before=one.leader, after=other.leader, low=one.size, high=other.size)
        for one, other in pairwise(point for point in points if point.verdict is Verdict.AHEAD)
        if one.leader != other.leader
    ]
    unit = line[0][1].metric.rpartition(":")[2] if line else ""
    return Sweep(axis=axis, unit=unit, series=series, points=points, crossings=crossings)
