"""A language model's layer, step by step."""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args

from pydantic import Field

from runs.replies.base import ApiInput, ApiModel, Filter, Open
from runs.replies.listings import GroupSummary
from runs.replies.surveys import Credit, SurveyPoint, Timing, Value
from runs.replies.values import Link

Precision = Literal["bf16", "fp8", "fp8_block", "nvfp4", "mxfp4", "int4"]


class Serving(ApiInput):
    """How a model is served."""

    gpu: Filter | None = Field(None, description="Its slug, or its name as the source spells it. The H100 by default.")
    phase: Open[Literal["decode", "prefill"]] = "decode"
    batch: int | None = Field(None, ge=1, le=2**15, description="By default 64 in decode, and 1 in prefill.")
    context: int = Field(4096, ge=1, le=2**22, description="A sequence's tokens; in decode, with the new one.")
    tp: int = Field(1, ge=1, le=256, description="Tensor parallelism.")
    dtype: Open[Precision] | None = Field(None, description="Of the weights. By default the configuration's own.")
    cache: Open[Literal["auto", "bf16", "fp8"]] = Field(
        "auto", description="`auto` is fp8 with an fp8 or nvfp4 `dtype`."
    )
    split: Open[Literal["tensor", "expert"]] = Field("tensor", description="How experts are shared between the GPUs.")
    routing: Open[Literal["power_law_1.01", "power_law_1.2", "balanced"]] = "power_law_1.01"

    @property
    def choices(self) -> Mapping[str, Sequence[str]]:
        """Return the options for a form's drop-down lists, by field name."""
        choices = {name: get_args(field.annotation) for name, field in Serving.model_fields.items()}
        return choices | {"dtype": get_args(Precision)}


class Neighbour(ApiModel):
    url: str
    sizes: str = Field(description="Those in which it differs.")
    kernel: str
    time_ns: int
    cautions: list[str]


class Estimate(ApiModel):
    release: str
    estimate_ns: int | None = Field(description="On straight lines. Null if a neighbour is not ranked.")
    neighbours: list[Neighbour]

    @property
    def cautions(self) -> list[str]:
        """Return the neighbours' cautions: those that all share once, and each other one with its sizes."""
        shared = [text for text in self.neighbours[0].cautions if all(text in one.cautions for one in self.neighbours)]
        return shared + [
            f"At {one.sizes}: {text}" for one in self.neighbours for text in one.cautions if text not in shared
        ]


class Step(ApiModel):
    name: str
    table: str | None = None
    workload: dict[str, Value] = {}
    label: str = ""
    survey_url: str | None = None
    measured: bool = Field(False, description="Its very workload was timed. False where an estimate stands in.")
    point: SurveyPoint | None = Field(None, exclude=True)
    point_url: str | None = None
    timings: list[Timing] = []
    estimate_ns: int | None = Field(None, description="The lowest of `estimates`. Never rank or cite it.")
    estimates: list[Estimate] = Field([], description="By name, since estimates are not ranked.")
    missing: str | None = Field(None, description="Why it has no time.")
    share: float | None = Field(None, description="Of the sum of the steps that have a time.")

    @property
    def ns(self) -> int | None:
        """Return the fastest ranked time, or else the estimate."""
        return self.timings[0].time_ns if self.timings and self.timings[0].rank else self.estimate_ns

    def by_release(self) -> dict[str, int]:
        """Return each release's time for this step: its estimate if it has one, or else its fastest ranked time."""
        ranked = {one.release: one.time_ns for one in reversed(self.timings) if one.rank}
        return ranked | {one.release: one.estimate_ns for one in self.estimates if one.estimate_ns}


class ReleaseTotal(ApiModel):
    release: str
    total_ns: int


class IncompleteRelease(ApiModel):
    release: str
    steps: list[str] = Field(description="Those for which it has no ranked timing and no estimate.")


class RelatedRuns(ApiModel):
    query: str = Field(description="The search that finds them all.")
    total: int
    groups: list[GroupSummary]


class ModelPage(ApiModel):
    name: str
    slug: str | None
    source: Credit
    gpu: Link
    gpus: list[Link]
    serving: Serving = Field(description="With the defaults filled in.")
    why_not: str | None = Field(None, description="Why its configuration gives no steps.")
    notes: list[str] = []
    steps: list[Step] = []
    total_ns: int | None = Field(None, description="Of each step's lowest time. Null if a step is missing.")
    partial_ns: int | None = Field(None, description="Of the steps that have a time, if others have none.")
    is_estimate: bool = Field(False, description="One of the steps is.")
    by_release: list[ReleaseTotal] = Field([], description="The same sum, for each release that has all those steps.")
    incomplete: list[IncompleteRelease] = Field([], description="The releases that have only some of those steps.")
    related: RelatedRuns | None = Field(None, description="The catalogue's runs for the same model.")

    @property
    def has_experts(self) -> bool:
        return any(step.table == "moe" for step in self.steps)

    @property
    def missing(self) -> list[Step]:
        return [step for step in self.steps if step.missing]
