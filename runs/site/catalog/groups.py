"""A comparison group with its fastest runs, as every list of groups shows it."""

from collections.abc import Sequence

from runs.replies.listings import GroupRun, GroupSummary, OperationName, RankedRun, RunSummary
from runs.replies.values import Link
from runs.site.catalog.addresses import group_path
from runs.site.catalog.cautions import Advisories
from runs.site.catalog.summaries import COLUMNS, Listing
from runs.site.models import ComparisonGroup, Run

RANKS_SHOWN, DOUBTED_SHOWN = 4, 2
_DOUBTED = Run.objects.public().current().doubted().values_list(*COLUMNS, named=True)


def group_summaries(ids: Sequence[int]) -> dict[int, GroupSummary]:
    """Return a summary of each of these groups that is public, by id, in the order given."""
    found = summaries_in(Listing(ids))
    return {group_id: found[group_id] for group_id in ids if group_id in found}


def summaries_in(listing: Listing) -> dict[int, GroupSummary]:
    """Return a summary of each group in the listing, by id."""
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
    """Return the best run whose implementation is not the leader's, if there is one."""
    return next((run for run in ranked if run.implementation_slug != ranked[0].implementation_slug), None)


def _summary(
    group: ComparisonGroup, leaders: list[GroupRun], in_doubt: list[RunSummary], advisories: Advisories
) -> GroupSummary:
    about, metric, rival = group.copy, group.ranked_by, rival_among(leaders)
    return GroupSummary(
        comparison_key=group.key,
        url=group_path(group),
        operation=OperationName(name=about.operation_name, slug=about.operation_slug, label=about.operation_label),
        scope=about.scope,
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
