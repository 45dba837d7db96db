"""Formats figures to three significant digits."""

from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

_RATE = (("T", 10**12), ("G", 10**9), ("M", 10**6), ("k", 10**3), ("", 1))
_SECOND = (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
# For each stored unit: the display units, largest first, each with its size in the stored unit.
_DISPLAY_UNITS: dict[str, tuple[tuple[str, float], ...]] = {
    "ns": (("s", 10**9), ("ms", 10**6), ("µs", 10**3), ("ns", 1)),
    "us": (("s", 10**6), ("ms", 10**3), ("µs", 1), ("ns", 1e-3)),
    "ms": (("s", 10**3), ("ms", 1), ("µs", 1e-3), ("ns", 1e-6)),
    "s": _SECOND,
    "seconds": _SECOND,
    "bytes": (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10), ("bytes", 1)),
    "tflops": (("TFLOP/s", 1), ("GFLOP/s", 1e-3), ("MFLOP/s", 1e-6)),
    "gflops": (("TFLOP/s", 10**3), ("GFLOP/s", 1), ("MFLOP/s", 1e-3)),
    "tops": (("TOP/s", 1), ("GOP/s", 1e-3), ("MOP/s", 1e-6)),
    "gbps": (("GB/s", 1), ("MB/s", 1e-3)),
    "bytes_per_second": tuple((f"{prefix}B/s", size) for prefix, size in _RATE),
    "items_per_second": tuple((f"{prefix} items/s".strip(), size) for prefix, size in _RATE),
    "tokens_per_second": (("tokens/s", 1),),
}


class Scale(NamedTuple):
    """The unit and decimals that show one figure to three significant digits, and others beside it alike."""

    unit: str
    size: float
    decimals: int

    @classmethod
    def of(cls, value: float, unit: str) -> "Scale":
        rounded = abs(float(f"{value:.3g}"))
        units = _DISPLAY_UNITS.get(unit, ((unit, 1),))
        name, size = next((step for step in units if rounded >= step[1]), units[-1])
        return cls(name, size, max(0, 2 - Decimal(f"{rounded / size:.3g}").adjusted()) if rounded else 0)

    def number(self, value: float, more_digits: int = 0) -> str:
        decimals = self.decimals + more_digits
        scaled = Decimal(repr(value)).scaleb(decimals) / Decimal(repr(self.size))
        return f"{scaled.to_integral_value(ROUND_HALF_UP).scaleb(-decimals):.{decimals}f}"

    def span(self, low: float, high: float, more_digits: int = 1) -> str:
        return f"{self.number(low, more_digits)} to {self.number(high, more_digits)} {self.unit}"


def quantity(value: float, unit: str = "ns") -> str:
    """Format a value with the unit that suits its size, such as `7.30 ms` for 7,300,000 ns."""
    scale = Scale.of(value, unit)
    return f"{scale.number(value)} {scale.unit}"


def significant(value: float) -> str:
    return Scale.of(value, "").number(value)
