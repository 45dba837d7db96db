"""A comparison group with its fastest runs, as every list of groups shows it."""

from collections.abc import Sequence

from pydantic import Field

from kernelindex.api.shapes import Shape
from runs.evidence.ranking import Verdict
from runs.models import ComparisonGroup, Run
from runs.records.addresses import group_path
from runs.records.cautions import Advisories
from runs.records.summaries import COLUMNS, Listing, RankedRun, RunSummary
from runs.records.values import AdvisoryRecord, Link
from runs.rendering.text import dotted

RANKS_SHOWN, DOUBTED_SHOWN = 4, 2
_DOUBTED = Run.objects.public().current().doubted().values_list(*COLUMNS, named=True)


class GroupRun(RankedRun):
    """One of the leaders in a group's summary."""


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
    verdict: Verdict | None = Field(description="The leader against the best run of another implementation.")
    margin: float | None = Field(description="That run's value over the leader's, if it is among the leaders.")
    advisories: list[AdvisoryRecord] = Field(description="What curators say about its problem.")
    warnings: list[str] = Field(description="Where the problem changed after a run's figures did.")
    leaders: list[GroupRun] = Field(description="Its fastest runs, the leader first.")
    in_doubt: list[RunSummary] = Field(
        [], description="Its fastest runs that are not ranked, because they are doubted."
    )

    @property
    def unlisted(self) -> int:
        return self.size - len(self.leaders)

    @property
    def place(self) -> str:
        return dotted([self.hardware.name, self.setup, self.timed_pass])


def group_summaries(ids: Sequence[int]) -> dict[int, GroupSummary]:
    """Of the public ones, in the order given."""
    found = summaries_in(Listing(ids))
    return {group_id: found[group_id] for group_id in ids if group_id in found}


def summaries_in(listing: Listing) -> dict[int, GroupSummary]:
    leaders = listing.ranked(rank__lte=RANKS_SHOWN)
    has_unranked = any(group.run_count > group.size for group in listing.groups.values())
    doubted = listing.ranked(_DOUBTED, rank=None) if has_unranked else {}
    return {
        group.pk: _summary(
            group,
            listing.runs(GroupRun, leaders[group.pk][:RANKS_SHOWN]),
            listing.runs(RunSummary, doubted.get(group.pk, [])[:DOUBTED_SHOWN]),
            listing.advisories,
        )
        for group in listing.groups.values()
    }


def rival_among(ranked: Sequence[RankedRun]) -> RankedRun | None:
    return next((run for run in ranked if run.implementation_slug != ranked[0].implementation_slug), None)


def _summary(
    group: ComparisonGroup, leaders: list[GroupRun], in_doubt: list[RunSummary], advisories: Advisories
) -> GroupSummary:
    about, metric, rival = group.copy, group.ranked_by, rival_among(leaders)
    return GroupSummary(
        comparison_key=group.key,
        url=group_path(group),
        operation=OperationName(name=about.operation_name, slug=about.operation_slug, label=about.operation_label),
        hardware=Link(name=about.gpu_name, slug=about.gpu_slug),
        setup=group.setup,
        timed_pass=group.timed_pass or None,
        workload=about.workload_label,
        source=Link(name=group.source.name, slug=group.source.slug) if group.source else None,
        statistic=metric.label,
        unit=metric.unit,
        size=group.size,
        run_count=group.run_count,
        contested=group.is_contested,
        verdict=leaders[0].verdict if leaders else None,
        margin=metric.cost(rival.value, leaders[0].value) if rival else None,
        advisories=advisories.get(about.definition_digest, []),
        warnings=sorted({item.text for run in in_doubt for item in run.cautions if item.kind == "problem_changed"}),
        leaders=leaders,
        in_doubt=in_doubt,
    )
