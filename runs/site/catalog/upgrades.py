"""Rebuilds derived data after a migration. Migrations only change tables, so that none depends on current code."""

import logging
from typing import Any

from pydantic_core import from_json

from kernelindex.database import is_migrated
from kernelindex.writes import SiteState, exclusive_write, public_write
from runs.importers.facts import RunFacts
from runs.manifests.specs.run import RunSpec
from runs.site.batches import batches, iterate_by_pk, update_rows
from runs.site.catalog.advisories import add_shipped_advisories, mark_advised
from runs.site.catalog.amendments import relink_lineages
from runs.site.catalog.cautions import reason_to_set_aside
from runs.site.catalog.copies import GROUP_PARTS, group_copies, run_copy, runs_in
from runs.site.catalog.corrections import link_predecessors
from runs.site.catalog.counts import tally_snapshots
from runs.site.catalog.family_leaders import update_leaders
from runs.site.catalog.lineage import explain_supersessions
from runs.site.catalog.outdated import recount_outdated
from runs.site.catalog.parts import operation_sort_key
from runs.site.catalog.publish import figure_columns
from runs.site.catalog.ranks import choose_rivals, find_rank_changes, store_ranks
from runs.site.models import (
    ComparisonGroup,
    FamilyLeader,
    Operation,
    OperationFamilyCount,
    ResultSet,
    Run,
    RunCount,
    SetVersion,
    Snapshot,
    Source,
    Word,
    WordCount,
)
from runs.site.projects.change_points import recompute_series
from runs.site.search.index import index_runs
from runs.site.sets.boards import rescore
from runs.site.sets.publishing import collect_baselines
from runs.site.surveys.rejudging import rejudge_timings, stored_timings
from runs.site.surveys.taking_in import rebuild_lookups, rejudge_surveys

logger = logging.getLogger(__name__)


def after_migrating(**signal: Any) -> None:
    """Once all migrations are applied, rebuild if one asked for it, and add the shipped advisories and baseline set."""
    if not is_migrated():
        return
    if SiteState.objects.filter(needs_rebuild=True).exists():
        rebuild()
    add_shipped_advisories()
    if not ResultSet.objects.filter(is_seeded=True).exists():
        collect_baselines()


def rebuild() -> None:
    """Recompute everything that is derived from the runs.

    Nothing else may use the site meanwhile. If it is interrupted, the next `migrate` starts it again.
    """
    logger.info("Rebuilding the counts, ranks and search index of %s runs.", f"{Run.objects.count():,}")
    for derived in (FamilyLeader, OperationFamilyCount, RunCount, Word, WordCount):
        derived.objects.all().delete()
    Run.objects.exclude(supersedes=None).update(supersedes=None)
    for operations in batches(iterate_by_pk(Operation.objects.all())):
        for operation in operations:
            operation.sort_key = operation_sort_key(operation.name, operation.slug)
        with exclusive_write():
            update_rows(operations, "sort_key")
    for groups in batches(iterate_by_pk(ComparisonGroup.objects.select_related(*GROUP_PARTS))):
        runs = runs_in(groups)
        for group in groups:
            copies = group_copies(group)
            vars(group).update(copies)
        for run in runs:
            run.about = run_copy(run.version, run.snapshot)
            spec = RunSpec.model_validate(from_json(run.canonical)["spec"])
            facts = RunFacts.model_validate_json(run.facts)
            vars(run).update(figure_columns(spec, facts))
            run.set_aside = reason_to_set_aside(run, facts, run.group)
        with exclusive_write():
            update_rows(groups, *copies)
            update_rows(runs, "about", "range_low", "range_high", "set_aside")
            index_runs(runs)
            link_predecessors(pk for run in runs for pk in (run.superseded_by_id, run.replaced_by_id))
            recount_outdated([group.pk for group in groups])
            changes = find_rank_changes([group.pk for group in groups])
            store_ranks(changes)
            changes.counts.store()
            update_leaders(group.pk for group in groups if group.family)
    choose_rivals(Source.objects.values_list("pk", flat=True))
    rejudge_surveys()
    rebuild_lookups()
    with public_write():
        rejudge_timings(stored_timings())
        mark_advised()
        with_code = Run.objects.filter(superseded_by__facts__contains='"hasCode":true')
        relink_lineages(set(with_code.values_list("lineage_key", flat=True)))
        explain_supersessions(list(with_code.values_list("pk", flat=True)))
        recompute_series(Run.objects.all())
        rescore(SetVersion.objects.all())
        tally_snapshots(Snapshot.objects.filter(tally=None))
        SiteState.objects.update(needs_rebuild=False)
