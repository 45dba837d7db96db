"""Ranks and verdicts inside one comparison group."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby, islice

from runs.evidence.doubts import Doubt
from runs.evidence.metrics import TIME, Metric
from runs.manifests import Primary
from runs.manifests.specs.run import RunSpec

Range = tuple[float, float]

# Timings of one kernel on one machine drift by about this much from day to day.
CLOSE_PERCENT = 1
MAD_TO_STD = 1.4826  # of a normal distribution


class Profile(StrEnum):
    SOURCE_NATIVE = "source_native"
    STRICT_EXACT = "strict_exact"

    @classmethod
    def of(cls, run: RunSpec) -> "Profile":
        return cls.SOURCE_NATIVE if run.source_native else cls.STRICT_EXACT


class Verdict(StrEnum):
    ALONE = "alone"
    AHEAD = "ahead"
    BEHIND = "behind"
    TOO_CLOSE = "too_close_to_call"
    IN_DOUBT = "in_doubt"  # only of a speedup over a baseline: in a group, a doubted figure has no verdict


@dataclass(frozen=True)
class RankCandidate:
    digest: str
    value: float
    range: Range
    interval: Range | None = None
    implementation: int | None = None  # runs of one implementation are not each other's rivals


@dataclass(frozen=True)
class Placing:
    rank: int
    verdict: Verdict


def value_range(run: RunSpec, primary: Primary, rounding_step: float | None) -> Range:
    """Return the range of a run's value, widened on each side by half the rounding step.

    It is the 95% interval if there is one, else the stated spread, else the value alone.
    """
    stated = {
        m.statistic: m.value for m in run.measurements or [] if (m.metric, m.unit) == (primary.metric, primary.unit)
    }
    ends = primary.interval or _spread(
        stated | (run.timing.latency_ns.statistics() if run.timing else {}), primary.value
    )
    slack = (rounding_step or 0) / 2
    return min(ends) - slack, max(ends) + slack


def margin_range(value: float, margin_percent: float, extra_work: float = 0) -> Range:
    """Return a range around the value, such that two overlap just when the larger is within the margin of the smaller.

    `extra_work` is the most of the value that was spent on work which its rivals leave out.
    """
    reach = math.sqrt(1 + margin_percent / 100)
    return max(value - extra_work, 0) / reach, value * reach


def _spread(stated: dict[str, float], value: float) -> Sequence[float]:
    """Return the points that span the best stated measure of spread, or the value alone if none is stated."""
    for low, high in (("p20", "p80"), ("p25", "p75")):
        if {low, high} <= stated.keys():
            return stated[low], stated[high]
    for name, scale in (("spread", 1), ("mad", MAD_TO_STD), ("std", 1)):
        if name in stated:
            return max(value - stated[name] * scale, 0), value + stated[name] * scale
    pairs = (("p10", "p90"), ("p05", "p95"), ("min", "max"))
    return next(((stated[low], value, stated[high]) for low, high in pairs if {low, high} <= stated.keys()), (value,))


def too_close_to_call(one: RankCandidate, other: RankCandidate) -> bool:
    """Return whether the values differ by under `CLOSE_PERCENT`, or their ranges overlap."""
    difference = abs(one.value - other.value)
    return (
        difference * 100 < min(one.value, other.value) * CLOSE_PERCENT
        or _intersection([one.range, other.range]) is not None
    )


def rank_group(candidates: Iterable[RankCandidate], profile: Profile, metric: Metric = TIME) -> dict[str, Placing]:
    """Return each candidate's placing by digest, leader first.

    Equal values are ordered by digest, so that every site agrees.
    """
    ordered = sorted(candidates, key=lambda candidate: (metric.order(candidate.value), candidate.digest))
    placings, rival = {}, rival_of(ordered)
    rank = 0
    overlap: Range | None = None  # what the intervals at the current rank have in common
    for _, run_of_equals in groupby(ordered, key=lambda candidate: candidate.value):
        equals = list(run_of_equals)
        intervals = [candidate.interval for candidate in equals]
        overlap = _intersection([overlap, *intervals]) if profile is Profile.STRICT_EXACT else None
        if overlap is None:
            rank += 1
            overlap = _intersection(intervals)
        for candidate in equals:
            placings[candidate.digest] = Placing(rank, _verdict(candidate, ordered[0], rival))
    return placings


def rival_of(ordered: Sequence[RankCandidate]) -> RankCandidate | None:
    """Return the leader's rival, which is the best run of another implementation."""
    others = islice(ordered, 1, None)
    return next((c for c in others if c.implementation is None or c.implementation != ordered[0].implementation), None)


def _verdict(candidate: RankCandidate, leader: RankCandidate, rival: RankCandidate | None) -> Verdict:
    if rival is None:
        return Verdict.ALONE
    leads = candidate is leader
    if not leads and candidate.implementation is not None and candidate.implementation == leader.implementation:
        # A repeat of the leader does not lose to itself. It may still lose to the rival.
        is_slower = abs(candidate.value - leader.value) > abs(rival.value - leader.value)
        return Verdict.BEHIND if is_slower and not too_close_to_call(candidate, rival) else Verdict.TOO_CLOSE
    if too_close_to_call(candidate, rival if leads else leader):
        return Verdict.TOO_CLOSE
    return Verdict.AHEAD if leads else Verdict.BEHIND


def _intersection(ranges: Sequence[Range | None]) -> Range | None:
    """Return the intersection of the ranges, or None if it is empty or any range is missing."""
    known = [ends for ends in ranges if ends]
    if len(known) < len(ranges):
        return None
    low, high = max(ends[0] for ends in known), min(ends[1] for ends in known)
    return (low, high) if low <= high else None


def ineligible_reasons(
    *,
    status: str,
    measured: bool,
    retracted: bool,
    superseded: bool,
    held: bool,
    doubts: Sequence[Doubt] = (),
    outdated: bool = False,
) -> list[str]:
    """Return the reasons why a run is not ranked. The list is empty for a ranked run."""
    causes = {
        "RETRACTED": retracted,
        "SUPERSEDED": superseded,
        "HELD": held,
        "OLDER_REVISION": outdated,
        f"STATUS_{status.upper()}": status != "passed",
        "NO_PRIMARY_MEASUREMENT": not measured,
    }
    return [reason for reason, applies in causes.items() if applies] + [doubt.value for doubt in doubts]
