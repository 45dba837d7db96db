"""One problem's timing statistics, which KernelBench writes in milliseconds."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from runs.importers.base import UnusableEntry
from runs.importers.times import nanoseconds, sample_count, timing_fields

SIGNIFICANT_DIGITS = 3


@dataclass(frozen=True)
class TimingStats:
    milliseconds: dict[str, float]  # mean, and whichever of std, min and max are stated
    trials: int | None

    @classmethod
    def read(cls, stats: Any) -> "TimingStats":
        if not isinstance(stats, dict) or stats.get("mean") is None:
            raise UnusableEntry("expected an object with a mean, or null for a failed problem")
        stated = {
            name: _time(name, stats[name]) for name in ("mean", "std", "min", "max") if stats.get(name) is not None
        }
        mean = stated["mean"]
        if not stated.get("min", mean) <= mean <= stated.get("max", mean):
            raise UnusableEntry(f"mean {mean} is not between min {stated.get('min')} and max {stated.get('max')}")
        return cls(stated, sample_count("num_trials", stats.get("num_trials")))

    @property
    def rounding_step(self) -> float | None:
        """Return the step that the mean was rounded to, in nanoseconds.

        Return None if the mean has more digits than KernelBench keeps.
        """
        mean = Decimal(repr(self.milliseconds["mean"])).normalize()
        if len(mean.as_tuple().digits) > SIGNIFICANT_DIGITS:
            return None
        return float(Decimal(10) ** (mean.adjusted() - SIGNIFICANT_DIGITS + 1 + 6))

    def spec_fields(self) -> dict[str, Any]:
        ns = {name: nanoseconds(name, value, "ms") for name, value in self.milliseconds.items()}
        return timing_fields("mean", ns, self.trials)

    def native_metrics(self) -> dict[str, float]:
        return {f"{name}_ms": value for name, value in self.milliseconds.items()}


def _time(name: str, value: Any) -> float:
    """Return the milliseconds as a float, after checking that they are a valid time."""
    nanoseconds(name, value, "ms")
    return float(value)
