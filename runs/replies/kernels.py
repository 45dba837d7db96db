"""The best known timings of a kernel family."""

from uuid import UUID

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from runs.evidence.families import FAMILIES
from runs.evidence.families.base import PASSES, Bound
from runs.evidence.quantities import quantity
from runs.replies.base import ApiModel, Open
from runs.replies.efficiency import Efficiency
from runs.replies.values import Caution, Link, Number
from runs.text.wording import dotted


class FamilyResult(ApiModel):
    """An implementation's timing with the highest share of the limit, among those that were asked for."""

    id: UUID = Field(description="As a run's.")
    digest: str
    source: str = Field(description="Its slug.")
    source_name: str
    implementation: str = Field(description="Its library, release and title together.")
    library: str
    version: str | None
    title: str
    gpu: str = Field(description="Its full name.")
    gpu_name: str = Field(description="Its usual name, such as `H100 SXM`.")
    gpu_slug: str
    dtype: str
    timed_pass: str = Field(alias="pass")
    variant: str
    sizes: dict[str, int]
    label: str = Field(description="Its sizes in words, with anything else that sets its workload apart.")
    detail: str = Field(description="That last part alone.")
    time_ns: Number
    efficiency: Efficiency
    code_url: str | None = Field(
        description="Its code at the version that was timed, or else the script that timed it. A path is of this site."
    )
    selector: str | None = Field(description="The import line or the flag that gets it.")
    method: str = Field(description="How it was timed.")
    cautions: list[str] = Field(description="Whatever should be quoted along with its figure.")
    rank: int | None = Field(None, description="Only where all the results are of one comparison group.")
    is_tied: bool = Field(False, description="Its share is within noise of the best known on its GPU.")
    caution_records: SkipJsonSchema[list[Caution]] = Field([], exclude=True)

    @property
    def release(self) -> str:
        return f"{self.library} {self.version}" if self.version else self.library

    @property
    def shown_time(self) -> str:
        return quantity(self.time_ns)


class KernelKind(ApiModel):
    """Which of a family's timings stand side by side."""

    family: str
    timed_pass: str = Field(alias="pass")
    variant: str
    dtype: str
    bound: Open[Bound] | None = Field(description="Null where the stated sizes settle it.")

    @property
    def label(self) -> str:
        """Return it in words, with its bound only if that is not the usual one."""
        family = FAMILIES.get(self.family)
        is_usual = not family or self.bound in (None, family.bound_of(self.timed_pass))
        variant = family.variants.get(self.variant) if family else self.variant
        return dotted([self.dtype, PASSES.get(self.timed_pass), variant, None if is_usual else f"{self.bound}-bound"])


class OnGpu(ApiModel):
    url: str
    best: FamilyResult


class Against(ApiModel):
    gpu: Link
    best: FamilyResult | None = Field(description="On the second GPU, for the same question.")
    shared_sizes: int = Field(description="How many sizes both were timed at.")
    same_size: list[FamilyResult] = Field(description="The best on each, at the one whose ratio is the median.")
    label: str | None = Field(description="That size, in words.")
    is_tie: bool = Field(description="Those two are within noise.")
    ratios: list[float] = Field(
        description="The 10th and 90th percentiles of the first GPU's time over the second's. Empty for one size."
    )

    @property
    def faster(self) -> FamilyResult:
        return min(self.same_size, key=lambda one: one.time_ns)

    @property
    def slower(self) -> FamilyResult:
        return max(reversed(self.same_size), key=lambda one: one.time_ns)

    @property
    def ratio(self) -> float:
        return self.slower.time_ns / self.faster.time_ns

    @property
    def spread(self) -> list[float]:
        """Return `ratios` as the slower one's time over the faster one's."""
        is_first_faster = self.faster is self.same_size[0]
        return sorted(1 / ratio if is_first_faster else ratio for ratio in self.ratios)


class FamilyAnswer(Link):
    url: str
    gpu: Link | None = Field(description="The one that was asked for, by its usual name. Null for several.")
    sizes: dict[str, int] = Field(description="Those that were asked for, with the usual value of some others.")
    is_one_size: bool = Field(description="All of the family's sizes were stated.")
    open_sizes: list[str] = Field(
        [], description="In words, those that were left open while others were stated. Each result is at its own best."
    )
    kind: KernelKind | None = Field(description="What was asked for, or the usual choice where nothing was.")
    results: list[FamilyResult] = Field(description="The highest share first. The first is the best known.")
    is_indicative: bool = Field(description="They are of different comparison groups, and so have no rank.")
    in_doubt: list[FamilyResult] = Field(description="Timings that would stand higher, and cannot be the best known.")
    nearest: list[FamilyResult] = Field(description="Where nobody measured those sizes. These are other workloads.")
    why_none: str | None = Field(description="Where there are no results.")
    gpus: list[OnGpu] = Field(description="The best known on each, the fastest first. With only some sizes, on one.")
    against: Against | None

    @property
    def is_on_several_gpus(self) -> bool:
        return not self.gpu or bool(self.against)

    @property
    def compares_gpus(self) -> bool:
        return len(self.gpus) > 1 and not self.gpu

    @property
    def best(self) -> FamilyResult | None:
        return self.results[0] if self.results else None

    @property
    def ties(self) -> list[FamilyResult]:
        """Return the other results on the best one's GPU that are as good within noise."""
        return [one for one in self.results[1:] if one.is_tied and one.gpu == self.results[0].gpu]

    @property
    def runner_up(self) -> FamilyResult | None:
        """Return the best result on the best one's GPU that is clearly behind it."""
        return next((one for one in self.results[1:] if not one.is_tied and one.gpu == self.results[0].gpu), None)

    @property
    def other_library(self) -> FamilyResult | None:
        """Return the best result of another library on that GPU, unless it is among the ties or is the runner-up."""
        best = self.best
        rival = next(
            (one for one in self.results if best and one.gpu == best.gpu and one.library != best.library), None
        )
        is_named = rival in self.ties if self.ties else rival == self.runner_up
        return None if is_named else rival
