"""Builds one step of a layer, with its timings, or with estimates from the sizes around it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from math import isclose

from runs.evidence.doubts import Doubt
from runs.replies.serving import Estimate, Neighbour, Step
from runs.replies.surveys import Value
from runs.site.models import Survey
from runs.site.serving.layers import PlannedStep
from runs.site.surveys.judging import RankedRow, SurveyRanker
from runs.site.surveys.points import label_of, point_of
from runs.site.surveys.rows import Points, Wanted, interpolation_weights, points_in
from runs.site.surveys.tables import Workload

# How many measured sizes to look at on each side, since only another release may have measured the nearest.
SIZES_EACH_SIDE = 2


def step_of(need: PlannedStep, ranker: SurveyRanker | None) -> Step:
    """Return the step with its timings. If the same weights can be served in several types, use the fastest."""
    if need.table is None:
        return Step(name=need.name, missing=need.missing)
    if ranker is None:
        return Step(name=need.name, table=need.table, workload=need.workloads[0], missing="Its table lacks this GPU.")
    by_type = defaultdict(list)
    for named in need.workloads:
        if _may_be_in(ranker.survey, named):
            by_type[tuple(named[name] for name in ranker.table.types)].append(named)
    steps = [_step(need.name, ranker, *found) for own in by_type.values() if (found := _first_measured(ranker, own))]
    timed = [step for step in steps if step.ns]
    if timed:
        return min(timed, key=lambda step: step.ns or 0)
    return steps[0] if steps else _step(need.name, ranker, need.workloads[0], {})


def _first_measured(ranker: SurveyRanker, spellings: list[dict[str, Value]]) -> tuple[dict[str, Value], Points] | None:
    """Return the first of these equivalent workloads that has points at or around it, with those points."""
    for named in spellings:
        if points := _points_by_real_type(ranker, _around(ranker.survey, named)):
            return named, points
    return None


def _points_by_real_type(ranker: SurveyRanker, wanted: Wanted) -> Points:
    """Return the points, with each timing under the type that it really works in."""
    if "attn_dtype" not in wanted:
        return points_in(ranker.survey, wanted)
    points = defaultdict(list)
    either_type = {name: value for name, value in wanted.items() if name != "attn_dtype"}
    for (dtype, *rest), rows in points_in(ranker.survey, either_type).items():
        for row in rows:
            if row.set_aside == Doubt.OTHER_TYPE:
                points["fp8", *rest].append(row._replace(is_refiled=True))
            else:
                points[dtype, *rest].append(row)
    return {workload: rows for workload, rows in points.items() if workload[0] == wanted["attn_dtype"]}


def _step(name: str, ranker: SurveyRanker, named: dict[str, Value], points: Points) -> Step:
    survey, table = ranker.survey, ranker.table
    workload = table.ordered(named)
    step = Step(name=name, table=table.name, workload=table.named(workload), label=label_of(survey, workload))
    step.survey_url = survey.page_path(step.workload)
    if rows := points.get(workload):
        # The point's own rows come first, so that its address is theirs.
        step.point = point_of(ranker, sorted(rows, key=lambda row: row.workload != workload))
        step.timings, step.point_url = step.point.timings, step.point.url
        if step.point.leader:
            step.measured = True
            return step
    step.estimates = [] if rows else _estimates(ranker, points, workload)
    if points and not any(one.estimate_ns for one in step.estimates):
        step.estimates = _estimates_past_the_cache(ranker, named, points) or step.estimates
    step.estimate_ns = min((one.estimate_ns for one in step.estimates if one.estimate_ns), default=None)
    if step.estimate_ns is None:
        step.measured, step.missing = bool(rows), _why_missing(step, survey, bool(points))
    return step


def _why_missing(step: Step, survey: Survey, has_neighbours: bool) -> str:
    column = survey.table.types[0]
    if step.timings:
        return "None of its timings is ranked."
    if step.estimates:
        return "The timings around it are not ranked."
    if has_neighbours:
        return "It lies beyond the measured sizes."
    if step.workload[column] in survey.values[column]:
        return "Nothing of this shape and type was measured on this GPU."
    return f"Its table has no {step.workload[column]} on this GPU. Choose another precision."


def _may_be_in(survey: Survey, workload: dict[str, Value]) -> bool:
    """Return whether the survey has each of the workload's values, apart from its `scales` and `attn_dtype`."""
    fixed = (name for name in workload if name not in survey.table.scales and name != "attn_dtype")
    return all(workload[name] in survey.values[name] for name in fixed)


def _around(survey: Survey, workload: dict[str, Value]) -> Wanted:
    """Return the workload with each of the table's `scales` widened to a range of the nearest measured sizes."""
    ranges = {}
    for name in survey.table.scales:
        sizes, size = survey.values[name], workload[name]
        near = sizes[max(bisect_left(sizes, size) - SIZES_EACH_SIDE, 0) : bisect_right(sizes, size) + SIZES_EACH_SIDE]
        ranges[name] = (near[0], near[-1])
    return {**workload, **ranges}


def _estimates_past_the_cache(ranker: SurveyRanker, named: dict[str, Value], near: Points) -> list[Estimate]:
    """Return estimates that skip the sizes whose data stayed in the L2 cache.

    They interpolate from a size too small for the cache to matter to one too large to fit in it.
    """
    along = ranker.table.grows_with
    if not along or not any(row.set_aside == Doubt.IN_CACHE for rows in near.values() for row in rows):
        return []
    wanted = {name: value for name, value in _around(ranker.survey, named).items() if name != along}
    sound = {
        workload: ranked
        for workload, rows in _points_by_real_type(ranker, wanted).items()
        if (ranked := [row for row in rows if not ranker.why_unranked(row)])
    }
    order = [*(name for name in ranker.table.scales if name != along), along]
    return _estimates(ranker, sound, ranker.table.ordered(named), order)


def _estimates(ranker: SurveyRanker, points: Points, workload: Workload, order: Sequence[str] = ()) -> list[Estimate]:
    """Return an estimate, by linear interpolation, for each release that was measured around the workload."""
    places = [ranker.table.columns.index(name) for name in order or ranker.table.scales]
    measured = defaultdict(list)
    for near, rows in points.items():
        for release in {row.kernel.release for row in rows}:
            measured[release].append(near)
    estimates = []
    for release, own in sorted(measured.items()):
        weighted = interpolation_weights(own, workload, places)
        if isclose(sum(weight for weight, _ in weighted), 1):
            best = [
                next(one for one in ranker.standings(points[near]) if one.row.kernel.release == release)
                for _, near in weighted
            ]
            ns = round(sum(weight * one.row.ns for (weight, _), one in zip(weighted, best, strict=True)))
            around = [_neighbour(ranker, one, workload) for one in best]
            is_sound = all(one.rank for one in best)
            estimates.append(Estimate(release=release, estimate_ns=ns if is_sound else None, neighbours=around))
    return estimates


def _neighbour(ranker: SurveyRanker, standing: RankedRow, workload: Workload) -> Neighbour:
    row = standing.row
    sizes = zip(ranker.table.columns, row.workload, workload, strict=True)
    return Neighbour(
        url=ranker.survey.point_path(row.workload),
        sizes=", ".join(f"{name} = {own}" for name, own, wanted in sizes if own != wanted and isinstance(own, int)),
        kernel=row.kernel.name,
        time_ns=row.ns,
        cautions=list(map(str, ranker.cautions(row))),
    )
