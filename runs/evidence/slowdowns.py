"""Whether a suite got slower. Some of its hundreds of workloads always look so, and it is judged as a whole."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import NormalDist, median
from typing import NamedTuple

THRESHOLD_PERCENT = 2  # a smaller change is never reported: machines drift by nearly that
# The chances of a false alarm that the two tests may take, for a whole suite.
ALONE_LEVEL, TOGETHER_LEVEL = 0.025, 0.005
# Nine in ten repeats of a real GPU timing differ by less. It stands in until a suite shows its own.
USUAL_NOISE = 0.04
USUAL_WEIGHT = 4  # in workloads
LEAST_NOISE = 0.005
SUITE_WEIGHT = 6  # in steps of a workload's own history
_T_90 = 2.353  # nine in ten draws of Student's t with 3 degrees of freedom are smaller in size
_MEDIAN_TO_90 = NormalDist().inv_cdf(0.95) / NormalDist().inv_cdf(0.75)  # of sizes. The tail is allowed for later.


class Pair(NamedTuple):
    """One workload, before and after."""

    ratio: float  # how many times as long it now takes
    spread: float | None = None  # of the ratio's logarithm, by its samples
    steps: Sequence[float] = ()  # the logarithms of its earlier ratios, from one revision to the next


class Shift(NamedTuple):
    place: int  # among the pairs
    ratio: float
    confidence: float  # one less the chance that noise explains it
    is_alone: bool  # it stands out by itself, and not only along with others


@dataclass(frozen=True)
class Judgement:
    slower: list[Shift]  # the largest first
    faster: list[Shift]
    noise: float  # the change that nine in ten workloads stay under by chance


def spread_of(*figures: tuple[float, float, float]) -> float | None:
    """From each side's value and the ends of its range."""
    return math.hypot(*((high - low) / 2 / value for value, low, high in figures)) or None


def judge(pairs: Sequence[Pair], threshold_percent: float = THRESHOLD_PERCENT) -> Judgement:
    changes, least = [math.log(pair.ratio) for pair in pairs], math.log1p(threshold_percent / 100)
    noise = _suite_noise(changes, [pair.spread for pair in pairs if pair.spread])
    # Samples from one session only ever understate how much two sittings differ.
    sizes = [
        change / max(_own_noise(pair.steps, noise), pair.spread or 0) if abs(change) >= least else 0
        for change, pair in zip(changes, pairs, strict=True)
    ]
    slower, faster = (_shifts([sign * size for size in sizes], pairs) for sign in (1, -1))
    return Judgement(slower, faster, math.expm1(noise))


def _suite_noise(changes: Sequence[float], spreads: Sequence[float]) -> float:
    """How far its changes lie from their middle. The bounds keep real changes from being taken for noise."""
    middle, usual = median(changes or [0]), median(spreads) if spreads else USUAL_NOISE
    ordered, tail = sorted(change - middle for change in changes or [0]), len(changes) // 20
    quieter, louder = sorted([-ordered[tail], ordered[-1 - tail]])
    seen = min((quieter + louder) / 2, 1.25 * quieter, max(8 * median(map(abs, ordered)), USUAL_NOISE))
    weight = max(len(changes) - 2, 0)
    return max((seen * weight + usual * USUAL_WEIGHT) / (weight + USUAL_WEIGHT), LEAST_NOISE)


def _own_noise(steps: Sequence[float], suite: float) -> float:
    """By its history, as far as that goes. The median leaves out the real changes in it."""
    own = median(map(abs, steps or [0])) * _MEDIAN_TO_90
    return (own * len(steps) + suite * SUITE_WEIGHT) / (len(steps) + SUITE_WEIGHT)


def _shifts(sizes: Sequence[float], pairs: Sequence[Pair]) -> list[Shift]:
    """Those upward. `sizes` are the changes, each over its noise."""
    alone = {place: len(sizes) * _heavy_tail(size * _T_90) for place, size in enumerate(sizes) if size > 0}
    found = {place: (1 - chance, True) for place, chance in alone.items() if chance <= ALONE_LEVEL}
    if (chance := _chance_of_signs(sizes)) <= TOGETHER_LEVEL:
        named, false_share = _most_likely_real(sizes)
        found = dict.fromkeys(named, ((1 - chance) * (1 - false_share), False)) | found
    shifts = (Shift(place, pairs[place].ratio, *how) for place, how in found.items())
    return sorted(shifts, key=lambda shift: (-abs(math.log(shift.ratio)), shift.place))


def _heavy_tail(t: float) -> float:
    """Of Student's t with 3 degrees of freedom, whose tail is about as heavy as that of real repeats."""
    angle = math.atan(math.sqrt(3) / t)
    return (angle - math.sin(2 * angle) / 2) / math.pi


def _chance_of_signs(sizes: Sequence[float]) -> float:
    """A sign-flip test: by chance each change is as likely down as up. Larger ones weigh more, up to a point."""
    weights = [math.copysign(min(abs(size), 1), size) for size in sizes if size]
    z = sum(weights) / math.hypot(*weights) if weights else 0
    return max(NormalDist().cdf(-z), 0.5 ** len(weights))


def _most_likely_real(sizes: Sequence[float]) -> tuple[list[int], float]:
    """The largest, down to where a third go the other way. With the share of them that chance would make."""
    order = sorted((place for place, size in enumerate(sizes) if size), key=lambda place: -abs(sizes[place]))
    leads = list(accumulate(1 if sizes[place] > 0 else -2 for place in order))
    largest = order[: leads.index(max(leads)) + 1]
    named = [place for place in largest if sizes[place] > 0]
    return named, min((len(largest) - len(named) + 1) / max(len(named), 1), 1)
