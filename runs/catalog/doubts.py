"""Keeps stored runs' doubts true when something other than the run changes. Call these inside a `public_write`."""

from collections.abc import Iterable

from django.db.models import QuerySet
from pydantic_core import from_json

from runs.batches import batches, update_rows
from runs.catalog.ranks import changing
from runs.catalog.series import rework_series
from runs.evidence.ranking import margin_range
from runs.importers.aiconfigurator.timings import point_facts, timing_named
from runs.importers.facts import RunFacts
from runs.importers.sources import AICONFIGURATOR
from runs.models import Run
from runs.records.cautions import reason_to_set_aside
from runs.surveys.judging import SurveyCorrections
from runs.surveys.rows import row_of


def refresh_doubts(group_ids: Iterable[int]) -> None:
    """Work out `set_aside` again for the runs of these groups, and rerank them."""
    for ids in batches(group_ids):
        runs = list(Run.objects.filter(group__in=ids).prefetch_related("group"))
        with changing(ids):
            for run in runs:
                run.set_aside = reason_to_set_aside(run, RunFacts.model_validate_json(run.facts), run.group)
            update_rows(runs, "set_aside")
        rework_series(Run.objects.filter(group__in=ids))


def stored_timings() -> QuerySet[Run]:
    """Return the surveys' timings that have a row, because someone has said something of their point."""
    return Run.objects.filter(source__slug=AICONFIGURATOR.slug)


def rejudge_timings(timings: QuerySet[Run]) -> bool:
    """Judge stored timings as their surveys' pages do now. Return whether any has changed."""
    corrections, changed = SurveyCorrections(), []
    for run in timings.select_related("group"):
        facts = RunFacts.model_validate_json(run.facts)
        if facts.point is None or run.value is None:
            continue
        external_id = from_json(run.canonical)["spec"]["sourceNative"]["externalId"]
        if (named := timing_named(external_id)) is None:
            continue
        table, workload, kernel = named
        row = corrections.applied_to(
            row_of(table, run.group.copy.stated_gpu, workload, kernel, int(run.value)), external_id
        )
        point = point_facts(table, row, facts.point.address, facts.point.margin_percent)
        if point != facts.point:
            run.facts = facts.model_copy(update={"point": point}).stored()
            if point.margin_percent is not None:
                run.range_low, run.range_high = margin_range(run.value, point.margin_percent, point.extra_ns)
            changed.append(run)
    group_ids = {run.group_id for run in changed}
    with changing(group_ids):
        update_rows(changed, "facts", "range_low", "range_high")
    refresh_doubts(group_ids)
    return bool(changed)
