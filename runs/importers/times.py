"""Converts a file's times and dates to the form that manifests hold."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from runs.importers.base import UnusableEntry
from runs.manifests.faults import printable
from runs.manifests.fields import NANOSECONDS
from runs.manifests.specs.run import UNSTATED_DATE

Z_95 = 1.96
# A day: far beyond any kernel, and well inside what a manifest can carry.
MAX_NANOSECONDS = 86_400 * 10**9

_LATENCY_FIELDS = {"mean": "mean", "median": "median", "min": "minimum", "max": "maximum", "mad": "mad"}


def nanoseconds(name: str, value: Any, unit: str) -> int:
    """Convert a time to whole nanoseconds. Raise `UnusableEntry` if it is implausible; only a `std` may be zero."""
    exact = Decimal(repr(value)) if type(value) in (int, float) else value
    if not isinstance(exact, Decimal):
        problem = "it must be a number"
    elif not exact.is_finite():
        problem = "a time must be finite"
    elif exact < 0 or (exact == 0 and name != "std"):
        problem = "a time must be above zero"
    elif exact > Decimal(MAX_NANOSECONDS) / NANOSECONDS[unit]:
        problem = f"that many {unit} is more than a day"
    elif (whole := int((exact * NANOSECONDS[unit]).to_integral_value(ROUND_HALF_UP))) or name == "std":
        return whole
    else:
        problem = f"that many {unit} is less than a nanosecond"
    shown = str(value) if isinstance(value, Decimal) else repr(value)
    raise UnusableEntry(f"{name} is {printable(shown, 40)}; {problem}")


def sample_count(name: str, value: Any) -> int | None:
    if value is None:
        return None
    if type(value) in (int, float, Decimal) and value == value and 0 < value < 2**53 and value == int(value):
        return int(value)
    raise UnusableEntry(f"{name} is {printable(str(value), 40)}; it must be a whole number from 1 to 2^53")


def timing_fields(primary: str, figures: Mapping[str, int], samples: int | None = None) -> dict[str, Any]:
    """Return a run's `timing` and `measurements`, given nanoseconds by statistic.

    `timing` needs a mean or a median, so any other primary statistic becomes the first measurement instead.
    """
    latency: dict[str, Any] = {}
    fields: dict[str, Any] = {}
    if primary in ("mean", "median"):
        latency = {field: figures[name] for name, field in _LATENCY_FIELDS.items() if name in figures}
        fields["timing"] = {"primaryStatistic": primary, "latencyNs": latency} | (
            {"samples": samples} if samples else {}
        )
    if primary == "mean" and "std" in figures and samples and samples > 1:
        half = Z_95 * figures["std"] / math.sqrt(samples)
        low, high = (math.floor(figures["mean"] + side + 0.5) for side in (-half, half))
        latency["confidence95"] = [max(low, figures.get("min", 0)), high]
    others = sorted(
        (name for name in figures if _LATENCY_FIELDS.get(name) not in latency), key=lambda n: (n != primary, n)
    )
    if others:
        fields["measurements"] = [measurement("latency", name, "ns", figures[name]) for name in others]
    return fields


def measurement(metric: str, statistic: str, unit: str, value: float) -> dict[str, Any]:
    return {"metric": metric, "statistic": statistic, "unit": unit, "value": value}


def observed_at(moment: datetime | None) -> str:
    """Format a run's `observedAt` in UTC. A time with no zone is taken as UTC, and None gives `UNSTATED_DATE`."""
    if moment is None:
        return UNSTATED_DATE
    if not 1990 <= moment.year <= 2200:
        raise UnusableEntry(f"the date {moment.date()} is not plausible")
    moment = moment.astimezone(UTC) if moment.tzinfo else moment
    return moment.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"
