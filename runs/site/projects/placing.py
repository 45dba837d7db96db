"""Puts a project's new runs in their series and revisions, and keeps only each series' newest ranked.

Write only under the write lock.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from django.db.models import QuerySet

from runs.importers.base import Entry
from runs.manifests.specs.run import UNSTATED_MOMENT
from runs.scoring.differences import SuiteFigure, work_key
from runs.site.batches import batches, insert_rows
from runs.site.catalog.outdated import add_outdated
from runs.site.catalog.ranks import rerank_after
from runs.site.models import Project, ProjectRevision, Run, Series
from runs.site.models.projects import usual_main_branches


def revision_for(source_id: int, entry: Entry, sent_at: datetime, *, is_dry_run: bool = False) -> ProjectRevision:
    """Return the entry's revision, existing or new, as the entry leaves it. Nothing is saved.

    Its date is the first of: the one that the entry states, the one that the revision already has on any machine, the
    run's if that is stated and before `sent_at`, and `sent_at`. A dry run is of new code, whatever its file's dates.
    """
    facts, observed = entry.facts, entry.run.spec.observed
    revisions = ProjectRevision.objects.filter(source=source_id)
    known = {one.machine: one for one in revisions.filter(name=facts.revision)}
    dates = [facts.revised_at, *(one.dated_at for one in known.values())]
    dated_at = next(
        filter(None, dates), observed if UNSTATED_MOMENT < observed < sent_at and not is_dry_run else sent_at
    )
    machine, branch = facts.machine or "", facts.branch or ""
    revision = known.get(machine) or ProjectRevision(
        source_id=source_id, machine=machine, name=facts.revision or "", branch=branch, is_main=False
    )
    revision.dated_at, revision.allows_missing = dated_at, revision.allows_missing or facts.allows_missing
    if not revision.is_main and is_main_branch(source_id, branch):  # a branch's commit can be merged as it is
        revision.branch, revision.is_main = branch, True
    revision.branched_at = facts.branched_at or revision.branched_at
    if revision.branched_at is None:  # without git's word, a branch left main when it was first heard of
        same = revisions.filter(branch=branch).before(dated_at, None).newest_first()
        earlier = None if revision.is_main else same.values_list("branched_at", flat=True).first()
        revision.branched_at = earlier or dated_at
    return revision


def is_main_branch(source_id: int, branch: str) -> bool:
    """Return whether a branch is a project's main one. An upload that names none is of that."""
    chosen = Project.objects.filter(source=source_id).values_list("main_branches", flat=True).first()
    return not branch or branch in (chosen or usual_main_branches())


def place_in_series(new: Sequence[tuple[Entry, Run]], sent_at: datetime) -> list[int]:
    """Set the series and revision of runs that are about to be stored, creating those as needed.

    Return the ids, perhaps repeated, of the sources in which a revision has moved to another date.
    """
    revisions: dict[tuple[object, ...], ProjectRevision] = {}
    wanted: defaultdict[tuple[int, str], list[tuple[Run, str, SuiteFigure]]] = defaultdict(list)
    moved = []
    for entry, run in (pair for pair in new if pair[0].facts.revision):
        place = run.source_id, entry.facts.machine or ""
        key = (*place, entry.facts.revision)
        if key not in revisions:
            revision = revisions[key] = revision_for(run.source_id, entry, sent_at)
            dated_otherwise = run.source.revisions.filter(name=revision.name).exclude(dated_at=revision.dated_at)
            moved += [run.source_id] * dated_otherwise.update(dated_at=revision.dated_at)
            revision.awaits_verdict = True
            revision.save(update_fields=["awaits_verdict"] if revision.pk else None)
        figure = SuiteFigure.of(entry)
        run.revision = revisions[key]
        wanted[place].append((run, work_key(entry, figure), figure))
    for (source_id, machine), own in wanted.items():
        stored = Series.objects.filter(source=source_id, machine=machine, work__in=[work for _, work, _ in own])
        series = {one.work: one for one in stored}
        fresh = {
            work: Series(source_id=source_id, machine=machine, work=work, **dict(figure.work))
            for _, work, figure in own
            if work not in series
        }
        insert_rows(list(fresh.values()))
        for run, work, _ in own:
            run.series = series.get(work) or fresh[work]
    return moved


def extend_series(runs: Sequence[Run]) -> None:
    """Outdate what runs that were just stored come after. They never make an outdated run current again."""
    update_outdated({run.series_id for run in runs if run.series_id}, Run.objects.filter(is_outdated=False))


def wrong_outdated_flags(series_ids: Iterable[int], among: QuerySet[Run]) -> dict[bool, list[tuple[int, int]]]:
    """Return (run id, group id) for each run whose `is_outdated` is wrong, keyed by the value that it should have.

    A run is outdated if it is not of the main branch, or if its series has a newer run there that is not retracted,
    held or replaced.
    """
    wrong: dict[bool, list[tuple[int, int]]] = {False: [], True: []}
    order = ("revision", "observed_at", "id")
    columns = ("series", *order, "group_id", "is_outdated", "retracted_at", "hold_reason", "replaced_by_id")
    for ids in batches(series_ids, 100):
        rows = list(among.filter(series__in=ids).values_list(*columns, named=True))
        # Not a join: a new project's statistics would mislead the planner.
        revisions = ProjectRevision.objects.only("dated_at", "is_main").in_bulk({row.revision for row in rows})
        rows.sort(key=lambda row: (row.series, revisions[row.revision].dated_at, attrgetter(*order)(row)), reverse=True)
        for _, newest_first in groupby(rows, attrgetter("series")):
            is_past = False
            for row in newest_first:
                is_outdated = is_past or not revisions[row.revision].is_main
                if row.is_outdated != is_outdated:
                    wrong[is_outdated].append((row.id, row.group_id))
                is_past = is_past or not (is_outdated or row.retracted_at or row.hold_reason or row.replaced_by_id)
    return wrong


def update_outdated(series_ids: Iterable[int], among: QuerySet[Run]) -> None:
    """Correct `is_outdated` on the runs of these series, and rerank the groups affected."""
    wrong = wrong_outdated_flags(series_ids, among)
    with rerank_after((group for rows in wrong.values() for _, group in rows), recounts_outdated=bool(wrong[False])):
        for is_outdated, rows in wrong.items():
            for ids in batches(pk for pk, _ in rows):
                Run.objects.filter(pk__in=ids).update(
                    is_outdated=is_outdated, rank=None, verdict="", record_on=None, broke_record=False
                )
                if is_outdated:
                    add_outdated(Run.objects.filter(pk__in=ids))
