"""Figures to three significant digits."""

from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

_LADDERS = {
    "ns": (("s", 10**9), ("ms", 10**6), ("µs", 10**3), ("ns", 1)),
    "bytes": (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10), ("bytes", 1)),
}


class Scale(NamedTuple):
    """The unit and decimals that show one figure to three significant digits, and others beside it alike."""

    unit: str
    size: int
    decimals: int

    @classmethod
    def of(cls, value: float, unit: str) -> "Scale":
        rounded = abs(float(f"{value:.3g}"))
        ladder = _LADDERS.get(unit, ((unit, 1),))
        name, size = next((step for step in ladder if rounded >= step[1]), ladder[-1])
        return cls(name, size, max(0, 2 - Decimal(f"{rounded / size:.3g}").adjusted()) if rounded else 0)

    def number(self, value: float, more_digits: int = 0) -> str:
        decimals = self.decimals + more_digits
        scaled = Decimal(repr(value)).scaleb(decimals) / self.size
        return f"{scaled.to_integral_value(ROUND_HALF_UP).scaleb(-decimals):.{decimals}f}"

    def span(self, low: float, high: float, more_digits: int = 1) -> str:
        return f"{self.number(low, more_digits)} to {self.number(high, more_digits)} {self.unit}"


def quantity(value: float, unit: str = "ns") -> str:
    scale = Scale.of(value, unit)
    return f"{scale.number(value)} {scale.unit}"


def significant(value: float) -> str:
    return Scale.of(value, "").number(value)
