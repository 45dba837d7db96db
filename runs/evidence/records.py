"""Who has led a comparison group clearly, and since when."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from runs.evidence.metrics import TIME, Metric
from runs.evidence.ranking import RankCandidate, rival_of, too_close_to_call


@dataclass(frozen=True)
class RankedPeriod:
    """The period during which a run was ranked in its group."""

    candidate: RankCandidate
    start: date
    end: date | None = None  # the day that it was superseded


def record_days(spells: Iterable[RankedPeriod], metric: Metric = TIME) -> dict[str, date]:
    """Return, by digest, the first day on which each run led clearly.

    A group is judged at the end of each day, so the order of runs within one import sets no records.
    """
    arrivals, departures = defaultdict(list), defaultdict(list)
    for spell in spells:
        if spell.end is None or spell.end > spell.start:
            arrivals[spell.start].append(spell.candidate)
            departures[spell.end].append(spell.candidate)
    standing: list[RankCandidate] = []
    records: dict[str, date] = {}
    for day in sorted(filter(None, {*arrivals, *departures})):
        for candidate in arrivals[day]:
            insort(standing, candidate, key=lambda item: (metric.order(item.value), item.digest))
        for candidate in departures[day]:
            standing.remove(candidate)
        if (rival := rival_of(standing)) and not too_close_to_call(standing[0], rival):
            records.setdefault(standing[0].digest, day)
    return records
