"""Keeps `RunCount`. Each group has its share in it, so a change takes the old share out and puts the new one in."""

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
from runs.site.models import RunCount, Snapshot, Source

_OUTCOMES = {Verdict.AHEAD.value: "wins", Verdict.TOO_CLOSE.value: "ties", Verdict.BEHIND.value: "losses"}
MEETING_COLUMNS = ("meetings", "meetings_won", "log_cost")
_RUN_COLUMNS = ("runs", "ranked", "failed", "retracted", "superseded")
COLUMNS = (*_RUN_COLUMNS, "groups", "alone", *_OUTCOMES.values(), *MEETING_COLUMNS)


class Key(NamedTuple):
    source_id: int
    implementation_id: int | None
    gpu_id: int
    setup: str
    metric: str
    is_native: bool

    @classmethod
    def of(cls, group: Any, run: Any) -> "Key":
        return cls(run.source_id, run.implementation_id, group.gpu_id, group.setup, group.metric, bool(group.source_id))


@dataclass
class Counts:
    """What is to be added to the table. Groups and runs are model instances, or rows with their columns."""

    figures: defaultdict[Key, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    last_observed: dict[Key, datetime] = field(default_factory=dict)

    def add(
        self, group: Any, runs: Sequence[Any], sources: dict[int, Source], sign: int = 1, past: Sequence[Any] = ()
    ) -> None:
        """`past` has its outdated runs, added up."""
        for run in runs:
            figures = self.figures[key := Key.of(group, run)]
            figures["runs"] += sign
            figures["ranked"] += sign * bool(run.rank)
            figures["failed"] += sign * (run.status != "passed")
            figures["retracted"] += sign * bool(run.retracted_at)
            figures["superseded"] += sign * bool(run.superseded_by_id or run.replaced_by_id)
            self.last_observed[key] = max(run.observed_at, self.last_observed.get(key, run.observed_at))
        for row in past:
            key, seen = Key.of(group, row), row.last_observed_at
            self.figures[key].update({name: sign * getattr(row, name, 0) for name in _RUN_COLUMNS})
            self.last_observed[key] = max(seen, self.last_observed.get(key, seen))
        # A source-native group is withdrawn as a whole, so nothing in it is counted anew for that.
        shown = (run for run in chain(runs, past) if group.source_id or sources[run.source_id].may_redistribute)
        if first := next(shown, None):
            self.figures[Key.of(group, first)]["groups"] += sign
        for run in _best_of_each(group, runs):
            self.figures[Key.of(group, run)][_OUTCOMES.get(run.verdict, "alone")] += sign
        for source_id in {run.source_id for run in runs}:
            self.add_meeting(group, runs, sources[source_id], sign)

    def add_meeting(self, group: Any, runs: Sequence[Any], source: Source, sign: int = 1) -> None:
        own = [run for run in runs if run.source_id == source.pk and run.implementation_id in source.rivals]
        pair = [run for run in _best_of_each(group, own) if run.value > 0]
        if len(pair) < 2:
            return
        is_close = too_close_to_call(*(RankCandidate("", run.value, (run.range_low, run.range_high)) for run in pair))
        for run, other in (pair, pair[::-1]):
            cost = Metric.of(group.metric).cost(run.value, other.value) or 1
            figures = self.figures[Key.of(group, run)]
            figures["meetings"] += sign
            figures["meetings_won"] += sign * (cost < 1 and not is_close)
            figures["log_cost"] += sign * round(math.log(cost) * 1e9)

    def add_totals(self) -> None:
        for key, figures in list(self.figures.items()):
            self.figures[total := key._replace(implementation_id=None)].update(figures)
            self.last_observed[total] = max(self.last_observed.get(one, UNSTATED_MOMENT) for one in (key, total))

    def store(self) -> None:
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
    """One ranked run for each implementation."""
    order = Metric.of(group.metric).order
    ranked = sorted((run for run in runs if run.rank), key=lambda run: (order(run.value), run.digest))
    return list({run.implementation_id: run for run in reversed(ranked)}.values())


def key_of(row: RunCount) -> Key:
    return Key(*(getattr(row, name) for name in Key._fields))


def stored_counts(keys: Iterable[Key]) -> dict[Key, RunCount]:
    wanted = set(keys)
    near = {f"{name}__in": {getattr(key, name) for key in wanted} for name in ("source_id", "gpu_id", "setup")}
    own = Q(implementation__in={key.implementation_id for key in wanted}) | Q(implementation=None)
    return {key: row for row in RunCount.objects.filter(own, **near) if (key := key_of(row)) in wanted}


def tally_snapshots(snapshots: QuerySet[Snapshot]) -> None:
    """What each file brought, for the list of changes."""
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
