"""Maintains `RunCount`. When a group changes, its old contribution is subtracted and its new one is added."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet

from runs.evidence.metrics import Metric
from runs.evidence.ranking import RankCandidate, Verdict, too_close_to_call
from runs.manifests.specs.run import UNSTATED_MOMENT
from runs.site.batches import batches, insert_rows
from runs.site.catalog.family_counts import add_ranked_runs
from runs.site.models import RunCount, Snapshot, Source

_OUTCOMES = {Verdict.AHEAD.value: "wins", Verdict.TOO_CLOSE.value: "ties", Verdict.BEHIND.value: "losses"}
MEETING_COLUMNS = ("meetings", "meetings_won", "log_cost")
_RUN_COLUMNS = ("runs", "ranked", "failed", "retracted", "superseded")
COLUMNS = (*_RUN_COLUMNS, "groups", "alone", *_OUTCOMES.values(), *MEETING_COLUMNS)


class CountKey(NamedTuple):
    """The columns that identify one `RunCount` row."""

    source_id: int
    implementation_id: int | None
    gpu_id: int
    setup: str
    metric: str
    is_native: bool

    @classmethod
    def of(cls, group: Any, run: Any) -> "CountKey":
        return cls(run.source_id, run.implementation_id, group.gpu_id, group.setup, group.metric, bool(group.source_id))


@dataclass
class Counts:
    """Pending changes to `RunCount`. Groups and runs are model instances, or rows with their columns."""

    figures: defaultdict[CountKey, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    last_observed: dict[CountKey, datetime] = field(default_factory=dict)
    ranked_in_public: Counter[tuple[int, int]] = field(default_factory=Counter)  # by operation id and GPU id

    def add(
        self, group: Any, runs: Sequence[Any], sources: dict[int, Source], sign: int = 1, past: Sequence[Any] = ()
    ) -> None:
        """Add one group's contribution, or subtract it if `sign` is -1. `past` has the totals of its outdated runs."""
        for run in runs:
            key = CountKey.of(group, run)
            figures = self.figures[key]
            figures["runs"] += sign
            if run.rank:
                figures["ranked"] += sign
            if run.rank and sources[run.source_id].may_redistribute:
                self.ranked_in_public[group.operation_id, group.gpu_id] += sign
            if run.status != "passed":
                figures["failed"] += sign
            if run.retracted_at:
                figures["retracted"] += sign
            if run.superseded_by_id or run.replaced_by_id:
                figures["superseded"] += sign
            self.last_observed[key] = max(run.observed_at, self.last_observed.get(key, run.observed_at))
        for row in past:
            key, seen = CountKey.of(group, row), row.last_observed_at
            self.figures[key].update({name: sign * getattr(row, name, 0) for name in _RUN_COLUMNS})
            self.last_observed[key] = max(seen, self.last_observed.get(key, seen))
        # A source-native group is withdrawn as a whole, so its counts do not depend on whether it is public.
        shown = (run for run in chain(runs, past) if group.source_id or sources[run.source_id].may_redistribute)
        if first := next(shown, None):
            self.figures[CountKey.of(group, first)]["groups"] += sign
        for run in _best_of_each(group, runs):
            self.figures[CountKey.of(group, run)][_OUTCOMES.get(run.verdict, "alone")] += sign
        for source_id in {run.source_id for run in runs}:
            self.add_meeting(group, runs, sources[source_id], sign)

    def add_meeting(self, group: Any, runs: Sequence[Any], source: Source, sign: int = 1) -> None:
        """Count the head-to-head result of the source's two rivals, if the group ranks both."""
        own = [run for run in runs if run.source_id == source.pk and run.implementation_id in source.rivals]
        pair = [run for run in _best_of_each(group, own) if run.value > 0]
        if len(pair) < 2:
            return
        is_close = too_close_to_call(*(RankCandidate("", run.value, (run.range_low, run.range_high)) for run in pair))
        for run, other in (pair, pair[::-1]):
            cost = Metric.of(group.metric).cost(run.value, other.value) or 1
            figures = self.figures[CountKey.of(group, run)]
            figures["meetings"] += sign
            if cost < 1 and not is_close:
                figures["meetings_won"] += sign
            figures["log_cost"] += sign * round(math.log(cost) * 1e9)

    def add_totals(self) -> None:
        """Add each implementation's figures to the row that sums over all implementations."""
        for key, figures in list(self.figures.items()):
            total = key._replace(implementation_id=None)
            self.figures[total].update(figures)
            self.last_observed[total] = max(self.last_observed.get(one, UNSTATED_MOMENT) for one in (key, total))

    def store(self) -> None:
        """Apply the pending changes to the tables."""
        add_ranked_runs(self.ranked_in_public)
        self.add_totals()
        changed = {key: figures for key, figures in self.figures.items() if any(figures.values())}
        for keys in batches(changed):
            rows = stored_counts(keys)
            RunCount.objects.filter(pk__in=[row.pk for row in rows.values()]).delete()
            for key in keys:
                observed = self.last_observed.get(key, UNSTATED_MOMENT)
                row = rows.setdefault(key, RunCount(**key._asdict(), last_observed_at=observed))
                row.pk, row.last_observed_at = None, max(row.last_observed_at, observed)
                for name, change in changed[key].items():
                    setattr(row, name, getattr(row, name) + change)
            insert_rows(list(rows.values()))


def _best_of_each(group: Any, runs: Sequence[Any]) -> list[Any]:
    """Return the best ranked run of each implementation."""
    order = Metric.of(group.metric).order
    ranked = sorted((run for run in runs if run.rank), key=lambda run: (order(run.value), run.digest))
    return list({run.implementation_id: run for run in reversed(ranked)}.values())


def count_key_of(row: RunCount) -> CountKey:
    return CountKey(*(getattr(row, name) for name in CountKey._fields))


def stored_counts(keys: Iterable[CountKey]) -> dict[CountKey, RunCount]:
    wanted = set(keys)
    near = {f"{name}__in": {getattr(key, name) for key in wanted} for name in ("source_id", "gpu_id", "setup")}
    own = Q(implementation__in={key.implementation_id for key in wanted}) | Q(implementation=None)
    return {key: row for row in RunCount.objects.filter(own, **near) if (key := count_key_of(row)) in wanted}


def tally_snapshots(snapshots: QuerySet[Snapshot]) -> None:
    """Store on each snapshot a tally of the runs that it brought, for the list of changes."""
    for snapshot in snapshots:
        rows = snapshot.runs.values_list("group__operation", "group__gpu__name").annotate(
            Count("pk"), Count("record_on")
        )
        operations, gpus, runs, records = zip(*rows, strict=True) if rows else [()] * 4
        tally = {
            "runs": sum(runs),
            "firstRecords": sum(records),
            "operations": len(set(operations)),
            "hardware": sorted(set(gpus)),
        }
        Snapshot.objects.filter(pk=snapshot.pk).update(tally=tally)
