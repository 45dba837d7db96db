"""One problem's timing statistics, which KernelBench writes in milliseconds."""

import math
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from runs.importers.base import UnusableEntry
from runs.manifests.faults import printable

SIGNIFICANT_DIGITS = 3
Z_95 = 1.96
# A day: far beyond any kernel, and well inside what a manifest can carry.
MAX_MILLISECONDS = 86_400_000


@dataclass(frozen=True)
class Figures:
    milliseconds: dict[str, float]  # mean, and whichever of std, min and max are stated
    trials: int | None

    @classmethod
    def read(cls, stats: Any) -> "Figures":
        if not isinstance(stats, dict) or stats.get("mean") is None:
            raise UnusableEntry("expected an object with a mean, or null for a failed problem")
        stated = {
            name: _time(name, stats[name]) for name in ("mean", "std", "min", "max") if stats.get(name) is not None
        }
        mean = stated["mean"]
        if not stated.get("min", mean) <= mean <= stated.get("max", mean):
            raise UnusableEntry(f"mean {mean} is not between min {stated.get('min')} and max {stated.get('max')}")
        trials = stats.get("num_trials")
        if trials is not None and not (type(trials) in (int, float) and 0 < trials < 2**53 and trials == int(trials)):
            raise UnusableEntry(
                f"num_trials is {printable(repr(trials), 40)}; it must be a whole number from 1 to 2^53"
            )
        return cls(stated, trials and int(trials))

    @property
    def rounding_step(self) -> float | None:
        """In nanoseconds. Unknown when the mean has more digits than KernelBench keeps."""
        mean = Decimal(repr(self.milliseconds["mean"])).normalize()
        if len(mean.as_tuple().digits) > SIGNIFICANT_DIGITS:
            return None
        return float(Decimal(10) ** (mean.adjusted() - SIGNIFICANT_DIGITS + 1 + 6))

    def spec_fields(self) -> dict[str, Any]:
        """The run's `timing`, and its `measurements` if there is a std."""
        ns = {name: _nanoseconds(value) for name, value in self.milliseconds.items()}
        names = {"mean": "mean", "min": "minimum", "max": "maximum"}
        latency: dict[str, Any] = {field: ns[name] for name, field in names.items() if name in ns}
        timing = {"primaryStatistic": "mean", "latencyNs": latency} | ({"samples": self.trials} if self.trials else {})
        if "std" not in ns:
            return {"timing": timing}
        if self.trials and self.trials > 1:
            half = Z_95 * ns["std"] / math.sqrt(self.trials)
            low, high = (math.floor(ns["mean"] + side + 0.5) for side in (-half, half))
            latency["confidence95"] = [max(low, ns.get("min", 0)), high]
        std = {"metric": "latency", "statistic": "std", "unit": "ns", "value": ns["std"]}
        return {"timing": timing, "measurements": [std]}

    def native_metrics(self) -> dict[str, float]:
        return {f"{name}_ms": value for name, value in self.milliseconds.items()}


def _nanoseconds(milliseconds: float) -> int:
    return int(Decimal(repr(milliseconds)).scaleb(6).to_integral_value(ROUND_HALF_UP))


def _time(name: str, value: Any) -> float:
    if type(value) not in (int, float):
        problem = "it must be a number of milliseconds"
    elif isinstance(value, float) and not math.isfinite(value):
        problem = "a time must be finite"
    elif value < 0 or (value == 0 and name != "std"):
        problem = "a time must be above zero"
    elif value > MAX_MILLISECONDS:
        problem = "that many milliseconds is more than a day"
    elif name != "std" and _nanoseconds(value) == 0:
        problem = "that many milliseconds is less than a nanosecond"
    else:
        return float(value)
    raise UnusableEntry(f"{name} is {printable(repr(value), 40)}; {problem}")
