"""What a run is ranked by, and which runs it may be ranked against."""

from dataclasses import dataclass
from functools import lru_cache

from runs.manifests.digests import digest_of
from runs.manifests.fields import Part
from runs.manifests.specs.run import RunSpec
from runs.manifests.specs.workload import CaseSpec, SuiteSpec


@dataclass(frozen=True)
class Primary:
    """The measurement that a run is ranked by."""

    metric: str
    statistic: str
    unit: str
    value: float
    sample_count: int | None = None
    interval: tuple[float, float] | None = None


def primary_measurement(run: RunSpec) -> Primary | None:
    """Return the measurement that a run is ranked by, or None if it has none.

    If the run names a primary statistic but does not state it, no other statistic is used instead.
    """
    measurements = run.measurements or []
    if timing := run.timing:
        stated = {m.statistic: m.value for m in measurements if (m.metric, m.unit) == ("latency", "ns")}
        name = {"minimum": "min", "maximum": "max"}.get(timing.primary_statistic, timing.primary_statistic)
        value = (stated | timing.latency_ns.statistics()).get(name)
        if value is None:
            return None
        ends = timing.latency_ns.confidence95
        interval = (ends[0], ends[1]) if ends else None
        return Primary("latency", timing.primary_statistic, "ns", value, timing.samples, interval)
    if measurements:
        first = measurements[0]
        return Primary(first.metric, first.statistic, first.unit, first.value, first.sample_count)
    return None


def metric_key(run: RunSpec) -> str:
    if run.timing:
        return f"latency:{run.timing.primary_statistic}:ns"
    primary = primary_measurement(run)
    return f"{primary.metric}:{primary.statistic}:{primary.unit}" if primary else "none"


def comparison_key(run: RunSpec, workload: CaseSpec | SuiteSpec) -> str:
    """Return the digest that identifies a run's comparison group. Only runs that share it are ranked together."""
    digests = (workload.operation_spec_digest, run.workload_digest, run.protocol_digest, run.environment_digest)
    return _key(*digests, workload.correctness, metric_key(run))


@lru_cache(maxsize=256)
def _key(operation: str, workload: str, protocol: str, environment: str, correctness: Part, metric: str) -> str:
    parts = {"operation": operation, "workload": workload, "protocol": protocol, "environment": environment}
    return digest_of(
        {"v": 1, **parts, "correctness": digest_of({"correctness": correctness.as_json()}), "metric": metric}
    )
