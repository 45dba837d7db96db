"""What a comparison group is ranked by."""

from dataclasses import dataclass
from functools import lru_cache

from runs.evidence.quantities import Scale, quantity, significant
from runs.manifests.fields import NANOSECONDS

_TIMES = NANOSECONDS | {"seconds": 10**9}
_TERAFLOPS = {"tflops": 1, "gflops": 1e-3, "tops": 1}
HIGHER_IS_BETTER = {*_TERAFLOPS, "gbps", "items_per_second", "bytes_per_second", "tokens_per_second"}
LOWER_IS_BETTER = {*_TIMES, "bytes", "cycles"}


@dataclass(frozen=True)
class Metric:
    """What was measured. Ranks, verdicts, records and their wording all use it to tell which direction is better."""

    name: str = ""
    statistic: str = ""
    unit: str = ""

    @staticmethod
    @lru_cache(maxsize=256)
    def of(key: str) -> "Metric":
        """Parse the metric part of a comparison key: `latency:mean:ns`, or `none`."""
        return Metric(*key.split(":")) if ":" in key else Metric()

    @property
    def label(self) -> str:
        return f"{self.statistic} {self.name}".strip()

    @property
    def higher_is_better(self) -> bool:
        return self.unit in HIGHER_IS_BETTER

    def order(self, value: float) -> float:
        """Return a sort key that puts the best value first."""
        return -value if self.higher_is_better else value

    def cost(self, value: float, other: float) -> float | None:
        """Return how many times as much the same work costs at `value` as at `other`, or None if undefined."""
        over, under = (other, value) if self.higher_is_better else (value, other)
        return over / under if under > 0 else None

    @property
    def verb(self) -> str:
        return "reaches" if self.higher_is_better else "takes"

    def gap(self, worse: float, better: float) -> str:
        """Describe how much worse one value is, in words that follow `verb`.

        For a time that is `0.3% longer` or `17.7× as long`, for bytes `43% more`, and for a throughput `12% less`.
        """
        more, times = ("more", "as much") if self.unit == "bytes" else ("longer", "as long")
        if self.higher_is_better:
            more, times = "less", "as much"
        if not self.cost(worse, better):
            return more
        if not 0.5 < (ratio := worse / better) < 2:
            return f"{significant(ratio)}× {times}"
        percent = abs(ratio - 1) * 100
        return f"under 0.1% {more}" if percent < 0.05 else f"{percent:.{1 if percent < 10 else 0}f}% {more}"

    def nanoseconds(self, value: float | None) -> float | None:
        """Convert the value to nanoseconds, or return None if it is not a positive time."""
        return value * _TIMES[self.unit] if value and value > 0 and self.unit in _TIMES else None

    def teraflops(self, value: float | None) -> float | None:
        """Convert the value to TFLOP/s, or return None if it is zero or not a rate of arithmetic."""
        return value * _TERAFLOPS[self.unit] if value and self.unit in _TERAFLOPS else None

    def shown(self, value: float) -> str:
        return quantity(value, self.unit)

    def span(self, value: float, low: float, high: float) -> str:
        return Scale.of(value, self.unit).span(low, high)


TIME = Metric("latency", "mean", "ns")
