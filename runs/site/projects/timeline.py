"""Judges a revision against those before it on its machine, for pages, alerts and `submit` alike."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from django.db.models import Q

from runs.evidence.doubts import doubts_about
from runs.evidence.metrics import Metric
from runs.replies.listings import RunSummary
from runs.replies.values import Caution
from runs.scoring.differences import ChangedWork, SuiteDifference, SuiteFigure, TimedWork, difference
from runs.site.batches import batches
from runs.site.catalog.summaries import ROWS, Listing
from runs.site.models import ChangePoint, ComparisonGroup, ProjectRevision, Run, Series
from runs.site.models.runs import UNDOUBTED

HISTORY = 16  # how many earlier revisions are read, to estimate a series' noise and to find its last figure
_STANDING = Run.objects.standing().order_by("observed_at", "pk")  # if a revision was timed twice, the last counts
_IS_USABLE = Q(value__gt=0, status="passed") & UNDOUBTED
_FIGURES = _STANDING.values_list(
    *("revision", "series", "group_id", "value", "range_low", "range_high", "status", "uuid"),
    *("set_aside", "dispute_reason"),
    named=True,
)
_VALUES = _STANDING.filter(_IS_USABLE).values_list("revision", "series", "group", "value")


class Timeline:
    """One project's revisions on one machine. It caches what it reads, so use it for one request or write only."""

    def __init__(self, source_id: int, machine: str) -> None:
        names = list(TimedWork.model_fields)
        rows = Series.objects.filter(source=source_id, machine=machine).values_list("pk", "work", *names)
        self.series = {pk: (work, TimedWork(**dict(zip(names, texts, strict=True)))) for pk, work, *texts in rows}
        self._values: dict[int, dict[int, tuple[int, float]]] = {}  # by revision and series: a group and a figure
        self._groups: dict[int, tuple[str, Metric]] = {}

    def judge(
        self,
        new: ProjectRevision,
        old: ProjectRevision | None = None,
        unpublished: Mapping[str, SuiteFigure] | None = None,
    ) -> SuiteDifference:
        """Return how the revision `new`, with any `unpublished` figures added, differs from `old`.

        Without `old`, each series is compared with its own last figure that is not in doubt.
        """
        after = self._figures(_FIGURES.filter(revision=new) if new.pk else ()) | dict(unpublished or {})
        earlier = new.on_its_machine.standing().before(new.dated_at, new.pk).newest_first()
        history = self._history(list(earlier.values_list("pk", flat=True)[:HISTORY]))
        if old:
            before = self._figures(_FIGURES.filter(revision=old))
        else:
            last = {series: own[0][0] for series, own in history.items()}
            newest = next(iter(last.values()), None)
            wanted = {series: at for series, at in last.items() if at == newest or self.series[series][0] in after}
            found = _FIGURES.filter(_IS_USABLE, revision__in=set(wanted.values()))
            before = self._figures(row for row in found if wanted.get(row.series) == row.revision)
        for series, own in history.items():
            if figure := before.get(work := self.series[series][0]):
                steps = [math.log(one[2] / other[2]) for one, other in pairwise(own) if one[1] == other[1]]
                before[work] = figure._replace(steps=steps)
        return difference(before, after)

    def _history(self, revision_ids: list[int]) -> dict[int, list[tuple[int, int, float]]]:
        """Return each series' (revision id, group id, value) at these revisions, in their order, by series id."""
        missing: dict[int, dict[int, tuple[int, float]]] = {pk: {} for pk in revision_ids if pk not in self._values}
        for revision, series, group, value in _VALUES.filter(revision__in=missing):
            missing[revision][series] = group, value or 0
        self._values = {pk: missing.get(pk, self._values.get(pk, {})) for pk in revision_ids}
        history: dict[int, list[tuple[int, int, float]]] = {}
        for revision, figures in self._values.items():
            for series, (group, value) in figures.items():
                history.setdefault(series, []).append((revision, group, value))
        return history

    def _figures(self, rows: Iterable[Any]) -> dict[str, SuiteFigure]:
        """Return the figure of each series' last row, by the series' work key."""
        last = {row.series: row for row in rows}
        for ids in batches({row.group_id for row in last.values()} - self._groups.keys()):
            found = ComparisonGroup.objects.filter(pk__in=ids).values_list("pk", "key", "metric")
            self._groups |= {pk: (key, Metric.of(metric)) for pk, key, metric in found}
        figures = {}
        for series, row in sorted(last.items()):
            (work, named), (group, metric) = self.series[series], self._groups[row.group_id]
            ends = (
                (row.value, row.range_low, row.range_high) if row.status == "passed" and (row.value or 0) > 0 else None
            )
            doubts = doubts_about(set_aside=row.set_aside, is_disputed=bool(row.dispute_reason))
            figures[work] = SuiteFigure(named, row.status, metric, ends, group, row.uuid, is_doubted=bool(doubts))
        return figures


def with_cautions(found: SuiteDifference) -> SuiteDifference:
    """Set the cautions on each slowdown and speedup, and return the difference. Call this before showing it."""
    for changed in batches([*found.slower, *found.faster], 200):
        for one, cautions in zip(changed, cautions_of_changes(changed), strict=True):
            one.cautions = cautions
    return found


def cautions_of_changes(changes: Sequence[ChangedWork | ChangePoint]) -> list[list[Caution]]:
    """Return, for each change, the distinct cautions of its old and new runs."""
    pairs = [[pk for pk in (one.old_run_id, one.new_run_id) if pk] for one in changes]
    rows = ROWS.filter(uuid__in=[pk for pair in pairs for pk in pair])
    cautions = {run.id: run.cautions for run in Listing(row.group_id for row in rows).runs(RunSummary, rows)}
    return [list({str(one): one for pk in pair for one in cautions.get(pk, ())}.values()) for pair in pairs]
