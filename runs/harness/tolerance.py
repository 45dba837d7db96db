"""How far a value may be from the reference's. No bound is absolute, and none scales with the largest value."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runs.harness.draws import Values

PROBE_SHARE = 1 / 5  # how far inputs are perturbed to measure rounding noise, as a share of the tolerance
NEARNESS = 2.5  # a kernel may differ from the reference by this many times the reference's own error
FP32_NEARNESS = 10  # the same for fp32's own rounding, in which two sound formulas can be a few bits apart
CANCELLED = 1e-5  # what fp32 can lose where large terms cancel, as a share of the largest value


class Precision(NamedTuple):
    relative: float  # the relative tolerance
    smallest: float  # the absolute floor of a bound, since a kernel may flush subnormal numbers to zero
    lower: float  # the typical relative error of the next precision down, at most


_PRECISIONS = {
    "float64": Precision(1e-9, 2.3e-308, 1e-2),
    "float32": Precision(1e-4, 1.2e-38, 1e-2),
    "float16": Precision(4e-3, 6e-8, 3e-2),
    "bfloat16": Precision(2e-2, 1.2e-38, 3e-2),
    "float8": Precision(0.25, 2e-3, 0),
}
_PRECISIONS |= {"complex128": _PRECISIONS["float64"], "complex64": _PRECISIONS["float32"]}


def is_float(dtype: str) -> bool:
    return dtype.partition("_")[0] in _PRECISIONS


def precision_of(output: str, inputs: Iterable[str]) -> Precision:
    """Return the lowest precision among these dtypes, or float32's if none is a float.

    Float8 inputs are ignored, since no arithmetic is done in 8 bits.
    """
    dtypes = [output, *(dtype for dtype in inputs if not dtype.startswith("float8"))]
    known = (_PRECISIONS[dtype.partition("_")[0]] for dtype in dtypes if is_float(dtype))
    return max(known, default=_PRECISIONS["float32"])


def allowed(expected: Values, precision: Precision) -> Values:
    """Return the error allowed for each value.

    It is a share of the value, plus a floor for values near zero that comes from the output's own small values.
    """
    sizes = np.abs(np.nan_to_num(expected, posinf=0, neginf=0))
    small, typical = np.quantile(sizes[sizes > 0], [0.1, 0.75]) if sizes.any() else (0, 0)
    bound: Values = precision.relative * (sizes + small + typical / 100) + precision.smallest
    return bound


def rounding_noise(probes: Sequence[Values], *, is_integer: bool) -> Values:
    """Return the extra error to allow for each value, from how far it moves when the inputs are perturbed.

    `probes` holds the reference's unperturbed values, then the perturbed ones. An integer that moves may be anything.
    """
    with np.errstate(invalid="ignore"):
        moved = np.nan_to_num(np.abs(np.array(probes[1:]) - probes[0]), posinf=0).max(axis=0)
    if is_integer:
        return np.where(moved > 0, np.finfo(float).max, 0)  # such as the index of one of two equal maxima
    # With few probes a value may barely move by chance, so each also gets a floor from the 10th percentile.
    noise: Values = 2 * moved + 12 * np.quantile(moved, 0.1)
    return noise


def own_rounding(own_errors: Values, bound: Values, nearness: float = NEARNESS) -> Values:
    """Return the error to allow for each value, given the reference's own errors in one call or several, a row each.

    Errors may be alike for all values or grow with them, so each value gets the lesser of what either would allow.
    """

    def envelope(errors: Values) -> float:
        return float(max(errors.max(), 5 * np.sqrt(np.mean(np.square(errors)))))  # a few values miss the largest

    own_errors = np.nan_to_num(own_errors, posinf=0)
    allowed: Values = nearness * np.minimum(envelope(own_errors), envelope(own_errors / bound) * bound)
    return allowed


def may_be_cancellation(expected: Values, wrong_errors: Values) -> bool:
    """Return whether there are errors, and all are as small as fp32's rounding of the output's largest values."""
    largest = np.abs(np.nan_to_num(expected, posinf=0, neginf=0)).max(initial=0)
    return bool(wrong_errors.size and wrong_errors.max() <= CANCELLED * largest)


def errors(expected: Values, actual: Values) -> Values:
    """Return each absolute error: zero where both are equal or NaN, and otherwise infinite if either is not finite."""
    with np.errstate(invalid="ignore", over="ignore"):
        same = (expected == actual) | (np.isnan(expected) & np.isnan(actual))
        return np.where(same, 0, np.nan_to_num(np.abs(actual - expected), nan=np.inf, posinf=np.inf))


def looks_rounded(expected: Values, error: Values, wrong: NDArray[np.bool_], precision: Precision) -> bool:
    """Return whether the errors look like those of a lower precision: many values are off, and none by much."""
    typical = np.sqrt(np.mean(np.square(np.nan_to_num(expected, posinf=0, neginf=0))))
    return bool(wrong.mean() > 0.02 and (error <= 5 * precision.lower * (np.abs(expected) + typical))[wrong].all())


def common_factor(expected: Values, actual: Values) -> float | None:
    """Return the factor that explains nearly all of the error, if one does. Rounding has none."""
    expected, actual = (np.nan_to_num(values, posinf=0, neginf=0) for values in (expected, actual))
    with np.errstate(all="ignore"):
        factor = float(actual @ expected / (expected @ expected))
        return factor if np.linalg.norm(actual - factor * expected) < np.linalg.norm(actual - expected) / 3 else None
