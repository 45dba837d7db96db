from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from runs.manifests.fields import (
    ArtifactRef,
    Commit,
    Digest,
    Duration,
    Magnitude,
    Part,
    Positive,
    Ratio,
    Slug,
    Text200,
    Text500,
    Text2000,
    Timestamp,
    Token,
)

Status = Literal[
    "passed",
    "incorrect_shape",
    "incorrect_dtype",
    "incorrect_numerical",
    "compile_error",
    "runtime_error",
    "timeout",
    "resource_exceeded",
    "invalid_reference",
    "policy_violation",
    "suspected_reward_hack",
    "incomplete_evidence",
    "revoked",
]

# The schema requires a date, so this one stands for "not stated".
UNSTATED_DATE = "1970-01-01T00:00:00.000Z"
UNSTATED_MOMENT = datetime(1970, 1, 1, tzinfo=UTC)


class Correctness(Part):
    comparator: Token
    maximum_absolute_error: Magnitude | None = None
    maximum_relative_error: Magnitude | None = None
    matched_ratio: Ratio | None = None


class Latency(Part):
    median: Duration | None = None
    mean: Duration | None = None
    p05: Duration | None = None
    p95: Duration | None = None
    minimum: Duration | None = None
    maximum: Duration | None = None
    mad: Duration | None = None
    confidence95: Annotated[list[Duration], Field(min_length=2, max_length=2)] | None = None

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.mean is None and self.median is None:
            raise ValueError("needs a mean or a median")
        if self.confidence95 and self.confidence95[0] > self.confidence95[1]:
            raise ValueError("confidence95 must give its lower end first")
        return self

    def statistics(self) -> dict[str, int]:
        """Return the stated figures, by the names that measurements use."""
        figures = {
            "median": self.median,
            "mean": self.mean,
            "p05": self.p05,
            "p95": self.p95,
            "min": self.minimum,
            "max": self.maximum,
            "mad": self.mad,
        }
        return {name: value for name, value in figures.items() if value is not None}


class RunTiming(Part):
    primary_statistic: Token
    samples: Positive | None = None
    latency_ns: Latency
    raw_samples: ArtifactRef | None = None


class Measurement(Part):
    metric: Token
    unit: Token
    statistic: Token
    value: float
    sample_count: Positive | None = None


class SourceNative(Part):
    source: Slug
    benchmark: Text200 | None = None
    external_id: Text500 | None = None
    metrics: dict[Token, float] | None = None


class HarnessRevision(Part):
    repository: Text2000
    commit: Commit


class Evidence(Part):
    logs: ArtifactRef | None = None
    raw_samples: ArtifactRef | None = None
    harness: HarnessRevision | None = None


class RunSpec(Part):
    implementation_digest: Digest
    workload_digest: Digest
    protocol_digest: Digest
    environment_digest: Digest
    status: Status
    correctness: Correctness | None = None
    timing: RunTiming | None = None
    measurements: list[Measurement] | None = None
    source_native: SourceNative | None = None
    evidence: Evidence | None = None
    observed_at: Timestamp

    @property
    def observed(self) -> datetime:
        return datetime.fromisoformat(self.observed_at)

    @property
    def external_id(self) -> str | None:
        return self.source_native.external_id if self.source_native else None

    def artifacts(self) -> dict[str, ArtifactRef]:
        """Return the files that this run points at, by role."""
        evidence = self.evidence or Evidence()
        samples = (self.timing.raw_samples if self.timing else None) or evidence.raw_samples
        return {role: ref for role, ref in (("raw_samples", samples), ("logs", evidence.logs)) if ref}
