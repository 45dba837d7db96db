"""Tests whether a benchmark suite got slower.

Among hundreds of workloads some always look slower by chance, so the suite is judged as a whole.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import NormalDist, median
from typing import NamedTuple

THRESHOLD_PERCENT = 2  # a smaller change is never reported: machines drift by nearly that
# False alarm rates for a whole suite: of the test of each workload alone, and of the test of all together.
INDIVIDUAL_ALPHA, JOINT_ALPHA = 0.025, 0.005
# Nine in ten repeats of a real GPU timing differ by less. It is the prior for a suite's own noise.
PRIOR_NOISE = 0.04
PRIOR_WEIGHT = 4  # the prior counts as this many workloads
MIN_NOISE = 0.005
SUITE_WEIGHT = 6  # the suite's noise counts as this many steps of a workload's own history
_T_90 = 2.353  # nine in ten draws of Student's t with 3 degrees of freedom are smaller in size
# From the median of absolute changes to their 90th percentile, if they are normal. `_t_tail` allows for heavier tails.
_MEDIAN_TO_90 = NormalDist().inv_cdf(0.95) / NormalDist().inv_cdf(0.75)


class WorkloadChange(NamedTuple):
    """One workload, before and after."""

    ratio: float  # how many times as long it now takes
    spread: float | None = None  # the uncertainty of the ratio's logarithm, from its samples
    steps: Sequence[float] = ()  # the logarithms of its earlier ratios, from one revision to the next


class Shift(NamedTuple):
    """A significant change in one workload."""

    place: int  # its index in the list of pairs
    ratio: float
    confidence: float  # 1 minus the chance that noise explains it
    is_alone: bool  # it stands out by itself, and not only along with others


@dataclass(frozen=True)
class Judgement:
    slower: list[Shift]  # the largest first
    faster: list[Shift]
    noise: float  # the change that nine in ten workloads stay under by chance


def spread_of(*figures: tuple[float, float, float]) -> float | None:
    """Return the relative uncertainty of a ratio, or None if it is zero. Each side is given as (value, low, high)."""
    return math.hypot(*((high - low) / 2 / value for value, low, high in figures)) or None


def judge(pairs: Sequence[WorkloadChange], threshold_percent: float = THRESHOLD_PERCENT) -> Judgement:
    """Return the workloads that got significantly slower or faster, and the suite's noise."""
    changes, least = [math.log(pair.ratio) for pair in pairs], math.log1p(threshold_percent / 100)
    noise = _suite_noise(changes, [pair.spread for pair in pairs if pair.spread])
    # Samples from one session only ever understate how much two sessions differ.
    sizes = [
        change / max(_workload_noise(pair.steps, noise), pair.spread or 0) if abs(change) >= least else 0
        for change, pair in zip(changes, pairs, strict=True)
    ]
    slower, faster = (_significant_increases([sign * size for size in sizes], pairs) for sign in (1, -1))
    return Judgement(slower, faster, math.expm1(noise))


def _suite_noise(changes: Sequence[float], spreads: Sequence[float]) -> float:
    """Estimate the suite's noise from how far its changes lie from their median.

    The estimate is capped, so that real changes are not taken for noise.
    """
    middle, prior = median(changes or [0]), median(spreads) if spreads else PRIOR_NOISE
    ordered, tail = sorted(change - middle for change in changes or [0]), len(changes) // 20
    quieter, louder = sorted([-ordered[tail], ordered[-1 - tail]])
    seen = min((quieter + louder) / 2, 1.25 * quieter, max(8 * median(map(abs, ordered)), PRIOR_NOISE))
    weight = max(len(changes) - 2, 0)
    return max((seen * weight + prior * PRIOR_WEIGHT) / (weight + PRIOR_WEIGHT), MIN_NOISE)


def _workload_noise(steps: Sequence[float], suite: float) -> float:
    """Estimate a workload's noise from its history, blended with the suite's noise.

    The longer the history, the more it counts. Taking its median leaves out the real changes in it.
    """
    own = median(map(abs, steps or [0])) * _MEDIAN_TO_90
    return (own * len(steps) + suite * SUITE_WEIGHT) / (len(steps) + SUITE_WEIGHT)


def _significant_increases(sizes: Sequence[float], pairs: Sequence[WorkloadChange]) -> list[Shift]:
    """Return the significant increases, largest first. `sizes` are the changes, each divided by its noise."""
    alone = {place: len(sizes) * _t_tail(size * _T_90) for place, size in enumerate(sizes) if size > 0}
    found = {place: (1 - chance, True) for place, chance in alone.items() if chance <= INDIVIDUAL_ALPHA}
    if (chance := _sign_flip_p_value(sizes)) <= JOINT_ALPHA:
        named, false_share = _most_likely_real(sizes)
        found = dict.fromkeys(named, ((1 - chance) * (1 - false_share), False)) | found
    shifts = (Shift(place, pairs[place].ratio, *how) for place, how in found.items())
    return sorted(shifts, key=lambda shift: (-abs(math.log(shift.ratio)), shift.place))


def _t_tail(t: float) -> float:
    """Return P(T > t) for Student's t with 3 degrees of freedom, whose tail is about as heavy as real repeats'."""
    angle = math.atan(math.sqrt(3) / t)
    return (angle - math.sin(2 * angle) / 2) / math.pi


def _sign_flip_p_value(sizes: Sequence[float]) -> float:
    """Return the p-value of a sign-flip test, under which each change is as likely down as up.

    Larger changes weigh more, up to a size of 1.
    """
    weights = [math.copysign(min(abs(size), 1), size) for size in sizes if size]
    z = sum(weights) / math.hypot(*weights) if weights else 0
    return max(NormalDist().cdf(-z), 0.5 ** len(weights))


def _most_likely_real(sizes: Sequence[float]) -> tuple[list[int], float]:
    """Return the indexes of the increases most likely to be real, and their estimated false discovery rate.

    Changes are taken from the largest down, until a third of the further ones are decreases.
    """
    order = sorted((place for place, size in enumerate(sizes) if size), key=lambda place: -abs(sizes[place]))
    leads = list(accumulate(1 if sizes[place] > 0 else -2 for place in order))
    largest = order[: leads.index(max(leads)) + 1]
    named = [place for place in largest if sizes[place] > 0]
    return named, min((len(largest) - len(named) + 1) / max(len(named), 1), 1)
