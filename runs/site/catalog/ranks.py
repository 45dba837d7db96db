"""Brings stored ranks, verdicts, records and counts in line with a group's runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from django.db.models import F

from kernelindex.writes import exclusive_write, invalidate_page_cache
from runs.evidence.doubts import doubts_about
from runs.evidence.metrics import Metric
from runs.evidence.ranking import Profile, RankCandidate, rank_group
from runs.evidence.records import RankedPeriod, record_days
from runs.manifests.specs.run import UNSTATED_MOMENT
from runs.site.batches import batches
from runs.site.browse.directory import tallies
from runs.site.catalog import outdated
from runs.site.catalog.counts import MEETING_COLUMNS, Counts
from runs.site.catalog.family_leaders import update_leaders
from runs.site.models import ComparisonGroup, OutdatedCount, Run, RunCount, Source
from runs.site.sets.boards import rescore_groups

_GROUP = ("id", "source_id", "operation_id", "gpu_id", "family", "setup", "metric", "size", "run_count", "is_contested")
_RUN = (
    *("id", "group_id", "digest", "source_id", "implementation_id", "rank", "verdict", "record_on", "broke_record"),
    *("value", "range_low", "range_high", "interval_low", "interval_high", "status", "observed_at", "published_at"),
    *("retracted_at", "hold_reason", "dispute_reason", "set_aside", "superseded_by_id", "replaced_by_id"),
)
GroupSizes = tuple[int, int, bool]  # a group's `size`, `run_count` and `is_contested`


class RunPlacing(NamedTuple):
    """The columns of a run that follow from its place in its group."""

    rank: int | None
    verdict: str
    record_on: date | None
    broke_record: bool


class LoadedGroup(NamedTuple):
    """A group's row, with its runs' rows."""

    group: Any
    runs: list[Any]
    past: list[Any]  # its rows of `OutdatedCount`


@dataclass
class RankChanges:
    """The runs and groups whose stored columns are out of date: their ids, keyed by the values they should have."""

    # The key is a placing, and whether its rank is a shift, as it is for a run that stays ranked: a new run moves
    # thousands behind it by the same amount, and they can then be updated together.
    runs: defaultdict[tuple[RunPlacing, bool], list[int]] = field(default_factory=lambda: defaultdict(list))
    groups: defaultdict[GroupSizes, list[int]] = field(default_factory=lambda: defaultdict(list))
    counts: Counts = field(default_factory=Counts)  # the groups' counts, given the correct values


@contextmanager
def rerank_after(group_ids: Iterable[int], *, recounts_outdated: bool = True) -> Iterator[Counts]:
    """Rerank, recount and rescore these groups when the block ends.

    Wrap any change to their runs in it, inside the `public_write`. Whatever the block adds to the yielded `Counts` is
    stored too. A block that keeps `OutdatedCount` right by itself can spare the recount, which grows with history.
    """
    counts, group_ids, in_families = Counts(), set(group_ids), []
    for ids in batches(group_ids):
        groups, sources = _load(ids)
        for group, runs, past in groups:
            counts.add(group, runs, sources, -1, past)
        in_families += [group.id for group, *_ in groups if group.family]
    yield counts
    for ids in batches(group_ids):
        if recounts_outdated:
            outdated.recount_outdated(ids)
        store_ranks(find_rank_changes(ids, counts))
    counts.store()
    update_leaders(in_families)
    rescore_groups(group_ids)


def store_ranks(changes: RankChanges) -> None:
    """Write the ranks, verdicts, records and group sizes that are out of date."""
    for (place, is_shift), run_ids in changes.runs.items():
        rank = F("rank") + place.rank if is_shift and place.rank is not None else place.rank
        for ids in batches(run_ids):
            Run.objects.filter(pk__in=ids).update(**place._asdict() | {"rank": rank})
    for (size, run_count, is_contested), ids in changes.groups.items():
        ComparisonGroup.objects.filter(pk__in=ids).update(size=size, run_count=run_count, is_contested=is_contested)


def find_rank_changes(group_ids: list[int], counts: Counts | None = None) -> RankChanges:
    """Rank these groups afresh, and return what differs from the stored columns. Their counts go into `counts`."""
    groups, sources = _load(group_ids)
    changes = RankChanges(counts=counts or Counts())
    for group, runs, past in groups:
        places, sizes = rank_runs(group, runs, sources, past)
        for number, (run, place) in enumerate(zip(runs, places, strict=True)):
            if (run.rank, run.verdict, run.record_on, run.broke_record) != place:
                is_shift = bool(place.rank and run.rank)
                changes.runs[place._replace(rank=place.rank - run.rank) if is_shift else place, is_shift].append(run.id)
                runs[number] = run._replace(rank=place.rank, verdict=place.verdict)
        if (group.size, group.run_count, group.is_contested) != sizes:
            changes.groups[sizes].append(group.id)
        changes.counts.add(group, runs, sources, past=past)
    return changes


def rank_runs(
    group: Any, runs: Sequence[Any], sources: dict[int, Source], past: Sequence[Any] = ()
) -> tuple[list[RunPlacing], GroupSizes]:
    """Rank a group's runs, stored or not. Return each run's placing, in the order given, and the group's sizes."""
    # A source-native group is withdrawn as a whole, so it keeps its ranks for the day it is restored.
    shown = [run for run in runs if group.source_id or sources[run.source_id].may_redistribute]
    past_count = sum(row.runs for row in past if group.source_id or sources[row.source_id].may_redistribute)
    spells, metric = list(_spells(shown)), Metric.of(group.metric)
    candidates = [spell.candidate for spell in spells if spell.end is None]
    profile = Profile.SOURCE_NATIVE if group.source_id else Profile.STRICT_EXACT
    placings, records = rank_group(candidates, profile, metric), record_days(spells, metric)
    ranks: dict[str, tuple[int | None, str]] = {digest: (at.rank, at.verdict.value) for digest, at in placings.items()}
    later_records = set(sorted(records, key=records.__getitem__)[1:])
    places = [
        RunPlacing(*ranks.get(run.digest, (None, "")), records.get(run.digest), run.digest in later_records)
        for run in runs
    ]
    return places, (len(candidates), len(shown) + past_count, len({item.implementation for item in candidates}) > 1)


def choose_rivals(source_ids: Iterable[int]) -> None:
    """Store each source's two most tested implementations. If they changed, recount their head-to-head results."""
    for source_id in source_ids:
        with exclusive_write():
            source = Source.objects.get(pk=source_id)
            rivals = sorted(tallies(RunCount.objects.filter(source=source), "implementation", 2))
            if rivals == source.rivals:
                continue
            source.rivals, counts = rivals, Counts()
            source.save(update_fields=["rivals"])
            source.counts.filter(meetings__gt=0).update(**dict.fromkeys(MEETING_COLUMNS, 0))
            # Not one query: just after a large import, the planner's statistics are too old for the join.
            ranked = source.runs.exclude(rank=None).values_list("group", flat=True)
            each = [set(ranked.filter(implementation=rival)) for rival in rivals]
            for ids in batches(sorted(each[0] & each[1]) if len(each) == 2 else ()):
                for group, runs, _ in _load(ids)[0]:
                    counts.add_meeting(group, runs, source)
            counts.store()
            invalidate_page_cache()


def _load(group_ids: list[int]) -> tuple[list[LoadedGroup], dict[int, Source]]:
    """Return these groups with their runs, and the runs' sources by id."""
    groups = ComparisonGroup.objects.filter(pk__in=group_ids).values_list(*_GROUP, named=True)
    loaded, runs = {group.id: LoadedGroup(group, [], []) for group in groups}, Run.objects.filter(group__in=group_ids)
    for run in runs.filter(is_outdated=False).order_by("pk").values_list(*_RUN, named=True):
        loaded[run.group_id].runs.append(run)
    past = OutdatedCount.objects.filter(group__in=group_ids).order_by(*outdated.WHOSE)
    for row in past.values_list(*outdated.COLUMNS, named=True):
        loaded[row.group_id].past.append(row)
    sources = Source.objects.in_bulk({row.source_id for _, runs, past in loaded.values() for row in runs + past})
    return list(loaded.values()), sources


def _spells(runs: list[Any]) -> Iterator[RankedPeriod]:
    """Yield the period in which each run was ranked. That of a superseded run ends when its successor's begins."""
    by_id = {run.id: run for run in runs}
    for run in runs:
        if (
            run.status == "passed"
            and run.value is not None
            and not (run.retracted_at or run.replaced_by_id or run.hold_reason)
            and not doubts_about(set_aside=run.set_aside, is_disputed=bool(run.dispute_reason))
        ):
            end = _start_day(by_id.get(run.superseded_by_id, run)) if run.superseded_by_id else None
            interval = None if run.interval_low is None else (run.interval_low, run.interval_high)
            candidate = RankCandidate(
                run.digest, run.value, (run.range_low, run.range_high), interval, run.implementation_id
            )
            yield RankedPeriod(candidate, _start_day(run), end)


def _start_day(run: Any) -> date:
    """Return the day from which a run counts: when it was observed, or published if that date is missing or later."""
    is_dated = run.observed_at != UNSTATED_MOMENT and run.observed_at < run.published_at
    day: date = (run.observed_at if is_dated else run.published_at).date()
    return day
