"""Raw samples: a JSON list of whole nanoseconds, whose digest is that of its RFC 8785 bytes."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from runs.importers.base import Entry, UnusableEntry
from runs.importers.facts import Histogram
from runs.importers.times import MAX_NANOSECONDS, timing_fields
from runs.manifests import canonical_bytes, digest_of

MAX_SAMPLES = 100_000
BINS = 24


def quartiles(samples: Sequence[int]) -> tuple[int, int]:
    """Return the first and third quartiles, rounded."""
    low, _, high = statistics.quantiles(samples, method="inclusive")
    return round(low), round(high)


def quartile_fields(samples: Sequence[int]) -> dict[str, Any]:
    """Return `sampled_fields` with the median as the primary statistic, and with p25 and p75."""
    return sampled_fields(samples, "median", **dict(zip(("p25", "p75"), quartiles(samples), strict=True)))


def sampled_fields(samples: Sequence[int], primary: str = "mean", **more: int) -> dict[str, Any]:
    """Return a run's `timing` and `measurements` for these samples. `more` adds other statistics."""
    figures = {
        "mean": statistics.fmean(samples),
        "median": statistics.median(samples),
        "std": statistics.stdev(samples),
    }
    rounded = {name: round(value) for name, value in figures.items()} | {"min": min(samples), "max": max(samples)}
    fields, digest = timing_fields(primary, rounded | more, len(samples)), digest_of(list(samples))
    fields["timing"]["rawSamples"] = {"uri": f"urn:{digest}", "digest": digest}
    return fields


def checked_samples(samples: Any) -> list[int]:
    is_list = isinstance(samples, list) and 2 <= len(samples) <= MAX_SAMPLES
    if not (is_list and all(type(ns) is int and 0 < ns <= MAX_NANOSECONDS for ns in samples)):
        raise UnusableEntry(f"rawSamples must be a list of 2 to {MAX_SAMPLES:,} times in whole nanoseconds")
    return list(samples)


def with_samples(entry: Entry, given: Any) -> Entry:
    """Return the entry with a histogram of the samples, and with the samples as its only artifact.

    Raise `UnusableEntry` if they are invalid, or disagree with the run's stated mean or median.
    """
    samples, spec = checked_samples(given), entry.run.spec
    stated = spec.timing.latency_ns.statistics() if spec.timing else {}
    actual = sampled_fields(samples)["timing"]["latencyNs"]
    for name in stated.keys() & {"mean", "median"}:
        if abs(stated[name] - actual[name]) > 1 + stated[name] / 200:  # a figure may be rounded
            raise UnusableEntry(f"its {name} is {stated[name]} ns, and that of its samples {actual[name]} ns")
    low, high, counts = min(samples), max(samples), [0] * BINS
    for ns in samples:
        counts[(ns - low) * BINS // (high - low + 1)] += 1
    facts = entry.facts.model_copy(update={"histogram": Histogram(low=low, high=high, counts=tuple(counts))})
    return replace(entry, facts=facts, artifacts={digest_of(samples): canonical_bytes(samples)})
