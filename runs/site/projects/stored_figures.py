"""Reads the figures of one project's series on one machine, in the form that the judge takes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import Q

from runs.evidence.doubts import doubts_about
from runs.evidence.metrics import Metric
from runs.evidence.noise import Steps
from runs.replies.differences import TimedWork
from runs.scoring.differences import SuiteFigure
from runs.site.batches import batches
from runs.site.models import ComparisonGroup, ProjectRevision, Run, Series
from runs.site.models.runs import UNDOUBTED
from runs.site.projects.baselines import Point

_STANDING = Run.objects.standing().order_by("observed_at", "pk")  # if a revision was timed twice, the last counts
_COLUMNS = ("id", "uuid", "series", "group_id", "value", "range_low", "range_high", "status", "set_aside")
_FIGURES = _STANDING.values_list(*_COLUMNS, "dispute_reason", named=True)
_VALUES = _STANDING.filter(Q(value__gt=0, status="passed") & UNDOUBTED).values_list(
    "revision", "series", "group", "value"
)


class StoredFigures:
    """Everything that it returns is keyed by a series' work key."""

    def __init__(self, source_id: int, machine: str) -> None:
        names = list(TimedWork.model_fields)
        rows = Series.objects.filter(source=source_id, machine=machine).values_list("pk", "work", *names)
        self.series = {pk: (work, TimedWork(**dict(zip(names, texts, strict=True)))) for pk, work, *texts in rows}
        self._values: dict[int, dict[int, tuple[int, float]]] = {}  # by revision and series: a group and a figure
        self._groups: dict[int, tuple[str, Metric]] = {}

    def at(self, revision: ProjectRevision) -> tuple[dict[str, SuiteFigure], dict[str, tuple[int, Point]]]:
        """Return a revision's figures, and the group's id and the point of each that can join a baseline."""
        rows = {row.series: row for row in _FIGURES.filter(revision=revision)} if revision.pk else {}
        figures, points = self._figures(rows.values()), {}
        for series, row in rows.items():
            if (figure := figures[work := self.series[series][0]]).ends and not figure.is_doubted:
                points[work] = row.group_id, Point(figure.cost, row.id)
        return figures, points

    def as_accepted(self, revision: ProjectRevision, steps: Mapping[str, Steps]) -> dict[str, SuiteFigure]:
        """Return the figures that a revision had when it was accepted, each with its series' steps."""
        rows = {row.series: row for row in _FIGURES.filter(revision=revision, published_at__lte=revision.accepted_at)}
        return with_steps(self._figures(rows.values()), steps)

    def sent_at(self, revision: ProjectRevision) -> set[str]:
        """Return the series that have a run at a revision which no correction of its author's took back."""
        runs = Run.objects.filter(revision=revision.pk or 0, take_back_reason="")
        return {self.series[series][0] for series in runs.values_list("series", flat=True)}

    def of_runs(self, run_ids: Mapping[str, int], steps: Mapping[str, Steps]) -> dict[str, SuiteFigure]:
        """Return these runs' figures, each with its series' steps."""
        found = self._figures([row for ids in batches(run_ids.values()) for row in _FIGURES.filter(pk__in=ids)])
        return with_steps(found, steps)

    def steps(self, revision_ids: Sequence[int]) -> dict[str, Steps]:
        """Return each series' changes from one to the next of these revisions, which are given latest first."""
        unread = [pk for pk in revision_ids if pk not in self._values]
        self._values = {pk: self._values.get(pk, {}) for pk in revision_ids}
        for pk, series, group, figure in _VALUES.filter(revision__in=unread):
            self._values[pk][series] = group, figure or 0
        steps: dict[int, list[float | None]] = {}
        later: dict[int, tuple[int, float]] = {}
        for place, values in enumerate(self._values.values()):
            for series, (group, value) in values.items():
                if (then := later.get(series)) and then[0] == group:
                    steps.setdefault(series, [None] * len(revision_ids))[place] = math.log(then[1] / value)
            later |= values
        return {self.series[series][0]: own for series, own in steps.items()}

    def _figures(self, rows: Iterable[Any]) -> dict[str, SuiteFigure]:
        rows = sorted(rows, key=lambda row: row.series)
        for ids in batches({row.group_id for row in rows} - self._groups.keys()):
            found = ComparisonGroup.objects.filter(pk__in=ids).values_list("pk", "key", "metric")
            self._groups |= {pk: (key, Metric.of(metric)) for pk, key, metric in found}
        figures = {}
        for row in rows:
            (work, named), (group, metric) = self.series[row.series], self._groups[row.group_id]
            is_timed = row.status == "passed" and (row.value or 0) > 0
            ends = (row.value, row.range_low, row.range_high) if is_timed else None
            doubts = doubts_about(set_aside=row.set_aside, is_disputed=bool(row.dispute_reason))
            figures[work] = SuiteFigure(named, row.status, metric, ends, group, row.uuid, is_doubted=bool(doubts))
        return figures


def with_steps(figures: Mapping[str, SuiteFigure], steps: Mapping[str, Steps]) -> dict[str, SuiteFigure]:
    return {work: figure._replace(steps=steps.get(work, ())) for work, figure in figures.items()}
