"""Brings stored ranks and verdicts in line with a group's runs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from runs.catalog.batches import batches
from runs.evidence.ranking import Contender, Standing, rank_group
from runs.models import ComparisonGroup, Run


@dataclass
class Drift:
    """Where stored ranks differ from what the runs give: ids by the standing, or the size, that they should have."""

    runs: defaultdict[Standing | None, list[int]] = field(default_factory=lambda: defaultdict(list))
    groups: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))


def rerank(group_ids: Iterable[int]) -> None:
    """Call this inside the `public_write` that changed the groups."""
    for drift in map(drift_in, batches(group_ids)):
        for standing, run_ids in drift.runs.items():
            rank, verdict = _columns(standing)
            for ids in batches(run_ids):
                Run.objects.filter(pk__in=ids).update(rank=rank, verdict=verdict)
        for size, ids in drift.groups.items():
            ComparisonGroup.objects.filter(pk__in=ids).update(size=size)


def drift_in(group_ids: list[int]) -> Drift:
    runs = Run.objects.filter(group__in=group_ids)
    # A source-native group is withdrawn as a whole, so it keeps its ranks for the day it is restored.
    withdrawn = set(runs.filter(group__source=None, source__may_redistribute=False).values_list("pk", flat=True))
    members = defaultdict(list)
    for run in runs.defer("canonical", "metadata", "facts"):
        members[run.group_id].append(run)

    drift = Drift()
    for group in ComparisonGroup.objects.filter(pk__in=group_ids):
        eligible = (run for run in members[group.pk] if not run.ineligible_reasons and run.pk not in withdrawn)
        standings = rank_group(map(_contender, eligible), group.profile)
        for run in members[group.pk]:
            standing = standings.get(run.digest)
            if (run.rank, run.verdict) != _columns(standing):
                drift.runs[standing].append(run.pk)
        if group.size != len(standings):
            drift.groups[len(standings)].append(group.pk)
    return drift


def _columns(standing: Standing | None) -> tuple[int | None, str]:
    return (standing.rank, standing.verdict.value) if standing else (None, "")


def _contender(run: Run) -> Contender:
    assert run.value is not None
    assert run.range_low is not None
    assert run.range_high is not None
    low, high = run.interval_low, run.interval_high
    interval = None if low is None or high is None else (low, high)
    return Contender(run.digest, run.value, (run.range_low, run.range_high), interval)
