"""Runs in lists, comparison groups and comparisons."""

from datetime import date
from uuid import UUID

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from runs.evidence.levels import EvidenceLevel
from runs.evidence.metrics import Metric
from runs.evidence.ranking import Verdict
from runs.replies.base import ApiModel, Open
from runs.replies.efficiency import Efficiency
from runs.replies.values import AdvisoryRecord, Bounds, Caution, Link, Number
from runs.text.wording import dotted


class RunSummary(ApiModel):
    """Every list of runs holds this, or a kind of it."""

    id: UUID
    digest: str
    implementation: str
    implementation_slug: str
    evidence: Open[EvidenceLevel]
    value: Number | None
    unit: str
    range: Bounds | None = Field(description="What a verdict compares: the interval, widened by the source's rounding.")
    peak_memory: Number | None = Field(description="In bytes.")
    efficiency: Efficiency | None = None
    rank: int | None
    verdict: Open[Verdict] | None
    record_on: date | None = Field(description="When it first led its group clearly.")
    ineligible_reasons: list[str]
    disputed: bool
    cautions: list[Caution] = Field(description="Whatever should be quoted along with its figure.")
    short_code_digest: SkipJsonSchema[str] = Field("", exclude=True)  # by which a page tells namesakes apart

    @property
    def metric(self) -> Metric:
        return Metric(unit=self.unit)

    @property
    def shown(self) -> str:
        return "not timed" if self.value is None else self.metric.shown(self.value)

    @property
    def shown_range(self) -> str:
        return self.metric.span(self.value or 0, self.range.low, self.range.high) if self.range else ""


class RankedRun(RunSummary):
    value: Number
    range: Bounds
    rank: int
    verdict: Open[Verdict]


class GroupRun(RankedRun):
    """One of the leaders in a group's summary."""


class BestKernel(RunSummary):
    """A kernel for a KernelBench problem that came with its code, and is not in doubt."""

    gpu: str
    workload: str
    speedup: float | None = Field(description="Over the fastest eager time of its own machine.")
    code_url: str


class OperationName(Link):
    label: str | None


class GroupSummary(ApiModel):
    comparison_key: str
    url: str
    operation: OperationName
    scope: str | None = Field(None, description="What it times, where the operation's name suggests something else.")
    hardware: Link
    setup: str = Field(description="The machine and software, where they are stated.")
    timed_pass: str | None
    workload: str
    source: Link | None = Field(description="Null for a strict exact group, which any source can join.")
    statistic: str
    unit: str
    size: int = Field(description="Its ranked runs.")
    run_count: int
    contested: bool = Field(description="False when all its ranked runs are of one implementation.")
    verdict: Open[Verdict] | None = Field(description="The leader against the best run of another implementation.")
    margin: float | None = Field(description="That run's value over the leader's, if it is among the leaders.")
    advisories: list[AdvisoryRecord] = Field(description="What curators say about its problem.")
    warnings: list[str] = Field(description="Where the problem changed after a run's figures did.")
    leaders: list[GroupRun] = Field(description="Its fastest runs, the leader first.")
    in_doubt: list[RunSummary] = Field(
        [], description="Its fastest runs that are not ranked, because they are doubted."
    )

    @property
    def unlisted(self) -> int:
        """Return how many of the group's ranked runs are not among `leaders`."""
        return self.size - len(self.leaders)

    @property
    def place(self) -> str:
        return dotted([self.hardware.name, self.setup, self.timed_pass])
