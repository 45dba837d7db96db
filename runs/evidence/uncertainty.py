"""Confidence intervals for scores over a set of problems, and tests of whether two scores differ."""

import math
import random
from collections.abc import Callable, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

RESAMPLES = 1000
LEVEL = 0.05

Interval = tuple[float, float]


@cache
def _resamples(problems: int) -> list[Callable[[Sequence[float]], Any]]:
    """Return functions that each draw one bootstrap resample from a sequence of this length.

    They are seeded, and use only `random()`, whose sequence Python promises to keep.
    """
    generator = random.Random(problems)
    return [itemgetter(*(int(generator.random() * problems) for _ in range(problems))) for _ in range(RESAMPLES)]


def _central_interval(values: list[float]) -> Interval:
    """Return the interval that holds the central 95% of the values. Sorts them in place."""
    values.sort()
    cut = int(len(values) * LEVEL / 2)
    return values[cut], values[-1 - cut]


def share_interval(holds: Sequence[bool]) -> Interval:
    """Return the 95% bootstrap interval of the share of true values. Needs two or more problems."""
    return _central_interval([sum(resample(holds)) / len(holds) for resample in _resamples(len(holds))])


def geomean_interval(speedups: Sequence[float | None]) -> Interval | None:
    """Return the 95% bootstrap interval of the geometric mean speedup, or None if there are no speedups.

    Pass None for a problem that has no speedup.
    """
    logs, counted = [math.log(one or 1) for one in speedups], [bool(one) for one in speedups]
    sums = ((sum(resample(logs)), sum(resample(counted))) for resample in _resamples(len(speedups)))
    return _central_interval([math.exp(total / count) for total, count in sums if count]) if any(counted) else None


def differ_significantly(first: set[int], second: set[int]) -> bool:
    """Return whether two entries differ significantly, given the problems that each wins.

    This is McNemar's exact test, which looks at the problems that only one of them wins.
    """
    fewer, differing = min(len(first - second), len(second - first)), len(first ^ second)
    return bool(2 * sum(math.comb(differing, count) for count in range(fewer + 1)) <= LEVEL * 2**differing)


def shared_ranks(wins: Sequence[set[int]]) -> list[int]:
    """Return the ranks of entries that are given from the best down.

    Each shares the rank above it, unless it differs significantly from the first entry of that rank.
    """
    ranks, leaders = [], list(wins[:1])
    for own in wins:
        if differ_significantly(leaders[-1], own):
            leaders.append(own)
        ranks.append(len(leaders))
    return ranks
