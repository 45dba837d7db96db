"""KernelBench's scores."""

import math
from collections.abc import Sequence
from statistics import fmean

THRESHOLDS = (0, 0.5, 0.8, 1, 1.5, 2)


def fast_p(speedups: Sequence[float], problems: int, p: float) -> float:
    """Return the fraction of problems that are correct with a speedup above `p`.

    `speedups` are those of the correct problems; `problems` counts the missing and failed ones too.
    """
    return sum(speedup > p for speedup in speedups) / problems


def geomean(speedups: Sequence[float]) -> float | None:
    return math.exp(fmean(map(math.log, speedups))) if speedups else None
