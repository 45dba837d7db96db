"""Brings stored ranks, verdicts and records in line with a group's runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.db.models import F

from runs.catalog.batches import batches
from runs.evidence.ranking import Contender, Profile, ineligible_reasons, rank_group
from runs.evidence.records import Spell, record_days
from runs.manifests.specs.run import UNSTATED_MOMENT
from runs.models import ComparisonGroup, Run

_FIGURES = ("value", "range_low", "range_high", "interval_low", "interval_high")
_LIFECYCLE = ("status", "observed_at", "published_at", "retracted_at", "hold_reason", "superseded_by", "replaced_by")
_COLUMNS = (
    "id",
    "group",
    "digest",
    "rank",
    "verdict",
    "record_on",
    "version",
    "source__may_redistribute",
    *_FIGURES,
    *_LIFECYCLE,
)


@dataclass
class Drift:
    """Where stored columns differ from what the runs give: ids, by the values that they should have."""

    # A new run shifts the ranks of thousands behind it alike, so a rank is given as a change where it had one.
    runs: defaultdict[tuple[int | None, bool, str, date | None], list[int]] = field(
        default_factory=lambda: defaultdict(list)
    )
    groups: defaultdict[tuple[int, int, bool], list[int]] = field(default_factory=lambda: defaultdict(list))


def rerank(group_ids: Iterable[int]) -> None:
    """Call this inside the `public_write` that changed the groups."""
    for drift in map(drift_in, batches(group_ids)):
        for (number, is_shift, verdict, record_on), run_ids in drift.runs.items():
            rank = F("rank") + number if is_shift and number is not None else number
            for ids in batches(run_ids):
                Run.objects.filter(pk__in=ids).update(rank=rank, verdict=verdict, record_on=record_on)
        for (size, run_count, is_contested), ids in drift.groups.items():
            ComparisonGroup.objects.filter(pk__in=ids).update(size=size, run_count=run_count, is_contested=is_contested)


def drift_in(group_ids: list[int]) -> Drift:
    members = defaultdict(list)
    for run in Run.objects.filter(group__in=group_ids).values_list(*_COLUMNS, named=True):
        members[run.group].append(run)
    drift = Drift()
    for group_id, source, *counts in ComparisonGroup.objects.filter(pk__in=group_ids).values_list(
        "pk", "source", "size", "run_count", "is_contested"
    ):
        # A source-native group is withdrawn as a whole, so it keeps its ranks for the day it is restored.
        shown = [run for run in members[group_id] if source or run.source__may_redistribute]
        spells = list(_spells(shown))
        profile = Profile.SOURCE_NATIVE if source else Profile.STRICT_EXACT
        standings = rank_group((spell.contender for spell in spells if spell.end is None), profile)
        records = record_days(spells)
        for run in members[group_id]:
            standing = standings.get(run.digest)
            rank, verdict = (standing.rank, standing.verdict.value) if standing else (None, "")
            if (run.rank, run.verdict, run.record_on) != (rank, verdict, record_on := records.get(run.digest)):
                number = rank - run.rank if rank and run.rank else rank
                drift.runs[number, bool(rank and run.rank), verdict, record_on].append(run.id)
        true = len(standings), len(shown), len({spell.implementation for spell in spells if spell.end is None}) > 1
        if tuple(counts) != true:
            drift.groups[true].append(group_id)
    return drift


def _spells(runs: list[Any]) -> Iterator[Spell]:
    """Of the runs that are ranked, or were until their source gave newer figures."""
    days = {run.id: _day(run) for run in runs}
    for run in runs:
        if not ineligible_reasons(
            status=run.status,
            measured=run.value is not None,
            retracted=run.retracted_at is not None,
            superseded=run.replaced_by is not None,
            held=bool(run.hold_reason),
        ):
            end = days.get(run.superseded_by, days[run.id]) if run.superseded_by else None
            interval = None if run.interval_low is None else (run.interval_low, run.interval_high)
            yield Spell(
                Contender(run.digest, run.value, (run.range_low, run.range_high), interval),
                run.version,
                days[run.id],
                end,
            )


def _day(run: Any) -> date:
    """A run with no date, or one in the future, counts from when it was published."""
    day: date = (run.observed_at if UNSTATED_MOMENT != run.observed_at < run.published_at else run.published_at).date()
    return day
