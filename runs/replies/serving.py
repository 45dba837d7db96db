"""A language model's time per token, its set-ups and its steps."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Literal, get_args

from pydantic import Field

from runs.replies.base import ApiInput, ApiModel, Filter, Open
from runs.replies.efficiency import Efficiency
from runs.replies.listings import GroupSummary
from runs.replies.surveys import Credit, SurveyPoint, Timing, Value
from runs.replies.values import Link
from runs.text.wording import gigabytes

Phase = Literal["decode", "prefill"]
Precision = Literal["bf16", "fp8", "fp8_block", "nvfp4", "mxfp4", "int4"]
Cache = Literal["auto", "bf16", "fp8"]
Split = Literal["tensor", "expert"]
Routing = Literal["power_law_1.01", "power_law_1.2", "balanced"]
Tokens = Annotated[int, Field(ge=1, le=2**22)]

MAX_BATCH = 2**15


class ServingQuery(ApiInput):
    """How a model is to be served."""

    gpu: Filter | None = Field(None, description="Its slug or its name. By default the H100, or else one that it fits.")
    phase: Phase = "decode"
    batch: int | None = Field(None, ge=1, le=MAX_BATCH, description="By default 64 in decode, and 1 in prefill.")
    context: Tokens = Field(4096, description="A sequence's tokens; in decode, with the new one.")
    prompt: Tokens | None = Field(
        None, description="With `output`, in place of `context`. Either alone has 1,024 of the other."
    )
    output: Tokens | None = None
    tp: int | None = Field(None, ge=1, le=256, description="How many GPUs. By default the fewest that fit.")
    dtype: Precision | None = Field(None, description="Of the weights. By default the configuration's own.")
    cache: Cache = Field("auto", description="`auto` is fp8 with nvfp4 weights, or fp8 ones and no latent attention.")
    split: Split | None = Field(
        None, description="How GPUs share the experts. By default by tensor, if that was timed."
    )
    routing: Routing = "power_law_1.01"

    @property
    def choices(self) -> Mapping[str, Mapping[str, str]]:
        """Return the options for a form's drop-down lists, by field name."""
        kinds = {"phase": Phase, "dtype": Precision, "cache": Cache, "split": Split, "routing": Routing}
        return {name: {value: value for value in get_args(kind)} for name, kind in kinds.items()}


class Serving(ApiModel):
    """What was asked for, with the defaults filled in."""

    gpu: str | None
    phase: Open[Phase]
    batch: int | None
    context: int = Field(description="With a `prompt`, a request's mean.")
    prompt: int | None = None
    output: int | None = None
    tp: int
    dtype: Open[Precision] | None
    cache: Open[Cache]
    split: Open[Split]
    routing: Open[Routing]

    @property
    def load(self) -> str:
        if self.phase == "prefill":
            return f"{self.batch:,} × {self.context:,} tokens of prompt"
        if self.prompt:
            return f"batch {self.batch:,}, {self.prompt:,} tokens in and {self.output:,} out"
        return f"batch {self.batch:,}, context {self.context:,}"


class Neighbour(ApiModel):
    url: str
    sizes: str = Field(description="Those in which it differs.")
    kernel: str
    time_ns: int
    cautions: list[str]


class Estimate(ApiModel):
    release: str
    estimate_ns: int | None = Field(description="On straight lines between its neighbours.")
    neighbours: list[Neighbour]

    @property
    def cautions(self) -> list[str]:
        return list(dict.fromkeys(text for one in self.neighbours for text in one.cautions))


class Step(ApiModel):
    name: str
    count: int = Field(1, description="How many times one pass runs it.")
    table: str | None = None
    workload: dict[str, Value] = {}
    label: str = ""
    survey_url: str | None = None
    measured: bool = Field(False, description="Its very workload was timed. False where an estimate stands in.")
    point: SurveyPoint | None = Field(None, exclude=True)
    point_url: str | None = None
    timings: list[Timing] = []
    estimate_ns: int | None = Field(
        None, description="The lowest of `estimates`, if not measured. Never rank or cite it."
    )
    estimates: list[Estimate] = Field([], description="For each framework that has no sound timing of its own here.")
    missing: str | None = Field(None, description="Why no framework has a time for it.")
    share: float | None = Field(None, description="Of a pass's time, in the framework with the lowest estimate.")


class Part(ApiModel):
    name: str
    time_ns: int = Field(description="Of all the times that it runs for one token.")
    share: float = Field(description="Of the time per token.")
    kernel: str | None = None
    basis: str | None = Field(None, description="What its time rests on, unless on timings at or around its sizes.")
    efficiency: Efficiency | None = None
    of_limit: str | None = Field(None, description="Its share of the limit in words, which may be a range.")
    family_url: str | None = None

    @property
    def percentage(self) -> str:
        return f"{100 * self.share:.1f}"


class FrameworkEstimate(ApiModel):
    """A sum of one framework's timings. It is no measurement: never rank or cite it."""

    framework: str = Field(description="`vllm`, `sglang` or `trtllm`.")
    name: str
    version: str = Field(description="The newest whose timings it uses. Empty if it has none.")
    step_ns: int | None = Field(None, description="One decode step.")
    token_ns: int | None = Field(None, description="That, and its share of the other requests' prefills.")
    prefill_ns: int | None = Field(None, description="The whole pass, if the phase is prefill.")
    is_behind: bool = Field(False, description="It is slower than the lowest estimate by more than their error.")
    missing: list[str] = Field([], description="The steps for want of whose timings it has no estimate.")
    command: str | None = None
    parts: list[Part] = []
    cautions: list[str] = []

    @property
    def ns(self) -> int | None:
        return self.token_ns or self.prefill_ns

    @property
    def release(self) -> str:
        return f"{self.name} {self.version}".strip()


def lowest_estimate(frameworks: Iterable[FrameworkEstimate], asked: Collection[str] = ()) -> FrameworkEstimate | None:
    """Return the lowest estimate of the frameworks that were asked about, or if those have none, of all."""
    estimated = (one for one in frameworks if one.ns)
    return min(estimated, key=lambda one: (one.framework not in asked, one.ns), default=None)


class Memory(ApiModel):
    """Of one GPU."""

    weights_bytes: int
    cache_bytes: int
    capacity_bytes: int | None = Field(description="The 88% of its memory that a framework gives to those two.")
    fits: bool
    requests_that_fit: int = Field(description="At most the batch.")

    @property
    def in_words(self) -> str:
        room = f", and has room for {gigabytes(self.capacity_bytes)}" if self.capacity_bytes else ""
        return f"needs {gigabytes(self.weights_bytes)} for weights and {gigabytes(self.cache_bytes)} for cache{room}"


class Accuracy(ApiModel):
    """How far estimates were from measured serving runs, each as a share of the measurement."""

    of: str = Field(description="The models that were measured.")
    is_same_kind: bool = Field(description="If not, none like this one was.")
    runs: int
    median: float
    upper_quartile: float = Field(description="Two set-ups that are no further apart tie.")
    ninth_decile: float = Field(description="Two frameworks that are no further apart tie.")


class SetUpChoice(ApiModel):
    gpu: str = Field(description="Its slug.")
    gpu_name: str
    tp: int
    dtype: str
    cache: str
    framework: str = Field(description="The one with the lowest estimate.")
    framework_name: str
    token_ns: int
    tokens_per_second_per_gpu: float
    is_tied: bool = Field(description="Its rate is the highest, or within the estimates' error of that.")
    url: str | None = Field(description="Null for a pasted model.")

    @property
    def gpus(self) -> str:
        return self.gpu_name if self.tp == 1 else f"{self.tp} × {self.gpu_name}"


class Advice(ApiModel):
    kind: Open[Literal["helps", "avoid", "note"]]
    text: str
    url: str | None = None


class ServingRunRecord(ApiModel):
    """A measurement of a whole model, as its source reports it."""

    line: int = Field(description="In the source's file.")
    model: str
    framework: str
    version: str | None
    gpu: Link
    dtype: str
    layout: str
    batch: int | None = Field(description="With `tp`, null unless one tensor-parallel group of GPUs does all the work.")
    tp: int | None
    prompt: int
    output: int
    first_token_ns: int
    token_ns: int
    estimate_ns: int | None = Field(description="This site's for the same set-up, when it was taken in.")
    cautions: list[str]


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
    serving: Serving
    answer: str = Field("", description="In a sentence or two.")
    why_not: str | None = Field(None, description="Why it has no estimate.")
    notes: list[str] = []
    frameworks: list[FrameworkEstimate] = []
    memory: Memory | None = None
    accuracy: Accuracy | None = Field(
        None, description="Null for a prefill, or if the site has no measured serving runs."
    )
    advice: list[Advice] = []
    choices: list[SetUpChoice] = Field(
        [], description="As `/models/SLUG/choices` has them. In a search, only if it asks which GPU."
    )
    nearest_runs: list[ServingRunRecord] = []
    steps: list[Step] = []
    total_ns: int | None = Field(None, description="A pass over the number of layers, in the lowest framework.")
    partial_ns: int | None = Field(None, description="Always null.")
    is_estimate: bool = Field(True, description="Always true.")
    by_release: list[ReleaseTotal] = Field([], description="The same as `totalNs`, for each framework that has one.")
    incomplete: list[IncompleteRelease] = Field([], description="The frameworks that have none.")
    related: RelatedRuns | None = Field(None, description="The catalogue's runs for the same model, on this GPU.")

    @property
    def by_estimate(self) -> list[FrameworkEstimate]:
        return sorted(self.frameworks, key=lambda one: one.ns or math.inf)

    @property
    def best(self) -> FrameworkEstimate | None:
        return lowest_estimate(self.frameworks)

    @property
    def has_experts(self) -> bool:
        return any(step.table == "moe" for step in self.steps)

    @property
    def can_serve(self) -> bool:
        """Return whether it has an estimate, and fits or lets its requests take turns."""
        memory = self.memory
        return bool(self.best and memory and (memory.fits or (self.serving.prompt and memory.requests_that_fit)))

    @property
    def on_other_gpus(self) -> list[tuple[SetUpChoice, bool]]:
        """Return the other GPUs' choices at this precision, the fastest first, and whether each ties with this one."""
        own = (self.can_serve and self.best and self.best.ns) or math.inf
        reach = 1 + (self.accuracy.upper_quartile if self.accuracy else 0)
        alike = (one for one in self.choices if one.dtype == self.serving.dtype and one.gpu != self.gpu.slug)
        return [
            (one, one.tp == self.serving.tp and own / reach <= one.token_ns <= own * reach)
            for one in sorted(alike, key=lambda one: (one.tp, one.token_ns))
        ]
