"""Refreshes stored runs' doubts when something other than the run changes. Call this inside a `public_write`."""

from collections.abc import Iterable

from runs.importers.facts import RunFacts
from runs.site.batches import batches, update_rows
from runs.site.catalog.cautions import reason_to_set_aside
from runs.site.catalog.ranks import rerank_after
from runs.site.models import Run
from runs.site.projects.change_points import recompute_series


def refresh_doubts(group_ids: Iterable[int]) -> None:
    """Work out `set_aside` again for the runs of these groups, and rerank them."""
    for ids in batches(group_ids):
        runs = list(Run.objects.filter(group__in=ids).prefetch_related("group"))
        with rerank_after(ids):
            for run in runs:
                run.set_aside = reason_to_set_aside(run, RunFacts.model_validate_json(run.facts), run.group)
            update_rows(runs, "set_aside")
        recompute_series(Run.objects.filter(group__in=ids))
