"""A comparison group with its fastest runs, as every list of groups shows it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

from pydantic import Field

from kernelindex.api.shapes import Shape
from kernelindex.queries import Ids, PreparedQuery, among
from runs.evidence.checks import Result, dates_compared
from runs.evidence.levels import EvidenceLevel
from runs.evidence.ranking import Verdict
from runs.importers.facts import DefinitionFacts, RunFacts
from runs.models import ComparisonGroup, Run
from runs.records.addresses import group_path
from runs.records.queries import STANDING_COLUMNS
from runs.records.run import AdvisoryRecord, Bounds, Link, Number, RankedRun
from runs.records.trust import advisories_on
from runs.rendering.text import dotted

RANKS_SHOWN = 4


class GroupRun(RankedRun):
    implementation_slug: str
    evidence: EvidenceLevel
    peak_memory: Number | None = Field(description="In bytes.")
    record_on: date | None = Field(description="When it first led its group clearly.")


class OperationName(Link):
    label: str | None


class GroupSummary(Shape):
    comparison_key: str
    url: str
    operation: OperationName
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
    verdict: Verdict | None = Field(description="The leader against the runner-up.")
    margin: float | None = Field(description="The runner-up's value over the leader's.")
    advisories: list[AdvisoryRecord] = Field(description="What curators say about its problem.")
    warnings: list[str] = Field(description="Where the problem changed after a leader's figures did.")
    leaders: list[GroupRun] = Field(description="Its fastest runs, the leader first.")

    @property
    def place(self) -> str:
        return dotted([self.hardware.name, self.setup, self.timed_pass])


_NAMED = [f"{part}__{name}" for part in ("operation", "gpu", "source") for name in ("slug", "name")]
_OWN = ("id", "key", "setup", "timed_pass", "metric", "size", "run_count", "is_contested")
GROUPS = PreparedQuery(
    lambda ids: ComparisonGroup.objects.public().filter(among("pk", ids)),
    {
        path.replace("__", "_"): path
        for path in (
            *_OWN,
            *_NAMED,
            "operation__label",
            "workload__label",
            "workload__digest",
            "workload__definition__digest",
            "workload__definition__facts",
        )
    },
)
RUN_COLUMNS = {
    **STANDING_COLUMNS,
    **{name: name for name in ("group_id", "digest", "evidence", "peak_memory", "record_on")},
    "implementation_slug": "version__implementation__slug",
}
TOP_RUNS = PreparedQuery(
    lambda ids: Run.objects.public().filter(among("group", ids), rank__lte=RANKS_SHOWN),
    RUN_COLUMNS | {"facts": "facts"},
)


def group_run(row: Any) -> GroupRun:
    return GroupRun(
        id=row.uuid,
        implementation=row.implementation_name,
        implementation_slug=row.implementation_slug,
        rank=row.rank,
        verdict=row.verdict,
        value=row.value,
        range=Bounds(low=row.range_low, high=row.range_high),
        disputed=bool(row.dispute_reason),
        evidence=row.evidence,
        peak_memory=row.peak_memory,
        record_on=row.record_on,
    )


def by_group(rows: Sequence[Any]) -> defaultdict[int, list[Any]]:
    """Ranked runs, each group's in the order of `rank_group`."""
    members = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row.value, row.digest)):
        members[row.group_id].append(row)
    return members


def group_summaries(ids: Sequence[int]) -> dict[int, GroupSummary]:
    """In the order given, in three queries."""
    leaders, rows = by_group(TOP_RUNS.rows(Ids(ids))), {row.id: row for row in GROUPS.rows(Ids(ids))}
    advisories = advisories_on(row.workload_definition_digest for row in rows.values())
    return {
        group_id: _summary(rows[group_id], leaders[group_id][:RANKS_SHOWN], advisories)
        for group_id in ids
        if group_id in rows
    }


def _outdated(row: Any, runs: list[Any]) -> list[str]:
    changed = DefinitionFacts.model_validate_json(row.workload_definition_facts).changed_on
    dates = {RunFacts.model_validate_json(run.facts).figures_changed_on for run in runs} if changed else set()
    found = (dates_compared(figures, changed) for figures in sorted(filter(None, dates)))
    return [finding.detail for finding in found if finding.result is Result.WARNING]


def _summary(row: Any, runs: list[Any], advisories: dict[str, list[AdvisoryRecord]]) -> GroupSummary:
    leaders = [group_run(run) for run in runs]
    metric, statistic, unit = row.metric.split(":") if ":" in row.metric else ("", "", "")
    return GroupSummary(
        comparison_key=row.key,
        url=group_path(row.operation_slug, row.gpu_slug, row.timed_pass, row.workload_digest, row.key),
        operation=OperationName(name=row.operation_name, slug=row.operation_slug, label=row.operation_label or None),
        hardware=Link(name=row.gpu_name, slug=row.gpu_slug),
        setup=row.setup,
        timed_pass=row.timed_pass or None,
        workload=row.workload_label,
        source=Link(name=row.source_name, slug=row.source_slug) if row.source_slug else None,
        statistic=f"{statistic} {metric}".strip(),
        unit=unit,
        size=row.size,
        run_count=row.run_count,
        contested=row.is_contested,
        verdict=leaders[0].verdict if leaders else None,
        margin=leaders[1].value / leaders[0].value if len(leaders) > 1 and leaders[0].value > 0 else None,
        advisories=advisories[row.workload_definition_digest],
        warnings=_outdated(row, runs),
        leaders=leaders,
    )
