"""Who has led a comparison group clearly, and since when."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from runs.evidence.metrics import TIME, Metric
from runs.evidence.ranking import Contender, too_close_to_call


@dataclass(frozen=True)
class Spell:
    """The days on which a run stood in its group."""

    contender: Contender
    implementation: int
    start: date
    end: date | None = None  # the day that it was superseded


def record_days(spells: Iterable[Spell], metric: Metric = TIME) -> dict[str, date]:
    """By digest. A group is judged at the end of each day, so the order of one import makes no history."""
    arrivals, departures = defaultdict(list), defaultdict(list)
    implementations = {}
    for spell in spells:
        implementations[spell.contender.digest] = spell.implementation
        if spell.end is None or spell.end > spell.start:
            arrivals[spell.start].append(spell.contender)
            departures[spell.end].append(spell.contender)
    standing: list[Contender] = []
    records: dict[str, date] = {}
    for day in sorted(filter(None, {*arrivals, *departures})):
        for contender in arrivals[day]:
            insort(standing, contender, key=lambda item: (metric.order(item.value), item.digest))
        for contender in departures[day]:
            standing.remove(contender)
        # Beating only its own repeats or revisions is no record.
        has_rival = any(implementations[item.digest] != implementations[standing[0].digest] for item in standing)
        if has_rival and not too_close_to_call(standing[0], standing[1]):
            records.setdefault(standing[0].digest, day)
    return records
