from typing import Annotated, Literal

from pydantic import Field

from runs.manifests.fields import (
    ArtifactRef,
    Digest,
    Integer,
    Magnitude,
    Natural,
    Part,
    Positive,
    Ratio,
    Text200,
    Text500,
    Token,
)

SpecialValuePolicy = Literal["reject", "exact_match", "ignore"]


class TensorData(Part):
    generator: Token
    seed: Natural | None = None
    parameters: dict[Token, float] | None = None
    artifact: ArtifactRef | None = None


class Tensor(Part):
    shape: Annotated[list[Natural], Field(min_length=1)]
    dtype: Token
    strides: list[Integer] | None = None
    alignment_bytes: Positive | None = None
    data: TensorData | None = None


class Scalar(Part):
    dtype: Token
    value: float


class Tolerance(Part):
    comparator: Token
    max_absolute_error: Magnitude | None = None
    max_relative_error: Magnitude | None = None
    required_matched_ratio: Ratio | None = None
    nan_policy: SpecialValuePolicy | None = None
    infinity_policy: SpecialValuePolicy | None = None


class CaseSpec(Part):
    operation_spec_digest: Digest
    axes: dict[Token, Integer]
    tensors: dict[Token, Tensor]
    scalars: dict[Token, Scalar] | None = None
    correctness: Tolerance


class SuiteCase(Part):
    external_id: Text200
    axes: dict[Token, Integer]


class SuiteCorrectness(Part):
    comparator: Token
    description: Text500 | None = None


class Aggregation(Part):
    metric: Token
    statistic: Token


class SuiteSpec(Part):
    operation_spec_digest: Digest
    cases: Annotated[list[SuiteCase], Field(min_length=1)]
    correctness: SuiteCorrectness
    aggregation: Aggregation
