"""A run wherever it is listed: its figure, and with it its cautions."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import Any, Self, TypeVar
from uuid import UUID

from pydantic import Field

from kernelindex.api.shapes import Shape
from runs.evidence.levels import EvidenceLevel
from runs.evidence.metrics import Metric
from runs.evidence.ranking import Verdict
from runs.models import ComparisonGroup, Run
from runs.models.copies import RunCopy
from runs.models.runs import why_unranked
from runs.records.cautions import Advisories, advisories_of, cautions_of
from runs.records.values import Bounds, Caution, Number

COLUMNS = (
    *("id", "uuid", "digest", "group_id", "about", "facts", "status", "evidence"),
    *("value", "range_low", "range_high", "peak_memory", "set_aside", "rank", "verdict", "record_on"),
    *("retracted_at", "retraction_reason", "dispute_reason", "hold_reason"),
    *("superseded_by_id", "replaced_by_id", "replacement_reason", "is_outdated"),
)
ROWS = Run.objects.public().values_list(*COLUMNS, named=True)
_AS_STORED = ("digest", "evidence", "value", "peak_memory", "rank", "record_on")
_GROUP = ("key", "about", "setup", "timed_pass", "metric", "size", "run_count", "is_contested", "is_advised")
GROUPS = ComparisonGroup.objects.public().select_related("source").only(*_GROUP, "source__name", "source__slug")


class RunSummary(Shape):
    """Every list of runs holds this, or a kind of it."""

    id: UUID
    digest: str
    implementation: str
    implementation_slug: str
    evidence: EvidenceLevel
    value: Number | None
    unit: str
    range: Bounds | None = Field(description="What a verdict compares: the interval, widened by the source's rounding.")
    peak_memory: Number | None = Field(description="In bytes.")
    rank: int | None
    verdict: Verdict | None
    record_on: date | None = Field(description="When it first led its group clearly.")
    ineligible_reasons: list[str]
    disputed: bool
    cautions: list[Caution] = Field(description="Whatever should be quoted along with its figure.")

    @classmethod
    def of(cls, run: Any, group: ComparisonGroup, advised: Advisories, /, **more: Any) -> Self:
        """From a `Run`, or a row of `ROWS`."""
        about = RunCopy.model_validate_json(run.about)
        fields = {
            "id": run.uuid,
            "implementation": about.implementation_name,
            "implementation_slug": about.implementation_slug,
            **{name: getattr(run, name) for name in _AS_STORED},
            "unit": group.ranked_by.unit,
            "range": None if run.value is None else {"low": run.range_low, "high": run.range_high},
            "verdict": run.verdict or None,
            "ineligible_reasons": why_unranked(run),
            "disputed": bool(run.dispute_reason),
            "cautions": cautions_of(run, group, advised),
        }
        return cls.model_validate(fields | more)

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
    verdict: Verdict


Summary = TypeVar("Summary", bound=RunSummary)


class Listing:
    """The public ones among some groups, with what it takes to list their runs."""

    def __init__(self, group_ids: Iterable[int]) -> None:
        self.groups = {group.pk: group for group in GROUPS.filter(pk__in=set(group_ids))}
        self.advisories = advisories_of(self.groups.values())

    def runs(self, kind: type[Summary], rows: Iterable[Any]) -> list[Summary]:
        return [self.run(kind, row) for row in rows if row.group_id in self.groups]

    def run(self, kind: type[Summary], row: Any, **more: Any) -> Summary:
        return kind.of(row, self.groups[row.group_id], self.advisories, **more)

    def ranked(self, rows: Any = ROWS, **ranks: Any) -> defaultdict[int, list[Any]]:
        """Rows by group, each group's in the order of `rank_group`."""
        members = defaultdict(list)
        for row in rows.filter(group__in=list(self.groups), **ranks):
            members[row.group_id].append(row)
        for group_id, own in members.items():
            order = self.groups[group_id].ranked_by.order
            own.sort(key=lambda row: (order(row.value), row.digest))
        return members
