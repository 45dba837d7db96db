"""Maintains projects' series: each one's newest run, and its change points. Write only under the write lock."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from django.db.models import Count, QuerySet
from django.utils import timezone

from runs.importers.base import Entry
from runs.manifests.specs.run import UNSTATED_MOMENT
from runs.scoring.differences import SuiteDifference, SuiteFigure, work_key
from runs.site.batches import batches
from runs.site.catalog.ranks import rerank_after
from runs.site.models import ChangePoint, ProjectRevision, Run, Series
from runs.site.projects.timeline import HISTORY, Timeline


def revision_for(source_id: int, entry: Entry, sent_at: datetime) -> ProjectRevision:
    """Return the entry's revision, existing or new, with its date set but not saved.

    The date is the first of: the one that the entry states, the one that the revision already has on any machine, the
    run's if that is stated and before `sent_at`, and `sent_at`.
    """
    named = ProjectRevision.objects.filter(source=source_id, name=entry.facts.revision)
    known, machine = {one.machine: one for one in named}, entry.facts.machine or ""
    observed = entry.run.spec.observed
    dates = [entry.facts.revised_at, *(one.dated_at for one in known.values())]
    revision = known.get(machine) or ProjectRevision(
        source_id=source_id, machine=machine, name=entry.facts.revision or ""
    )
    revision.dated_at = next(filter(None, dates), observed if UNSTATED_MOMENT < observed < sent_at else sent_at)
    return revision


def place_in_series(new: Sequence[tuple[Entry, Run]], sent_at: datetime) -> list[int]:
    """Set the series and revision of runs that are about to be stored, creating those as needed.

    Return the ids, perhaps repeated, of the sources in which a revision has moved to another date.
    """
    revisions: dict[tuple[object, ...], ProjectRevision] = {}
    series: dict[tuple[int, str], dict[str, Series]] = {}
    moved = []
    for entry, run in (pair for pair in new if pair[0].facts.revision):
        place = run.source_id, entry.facts.machine or ""
        key = (*place, entry.facts.revision)
        if key not in revisions:
            revision = revisions[key] = revision_for(run.source_id, entry, sent_at)
            dated_otherwise = run.source.revisions.filter(name=revision.name).exclude(dated_at=revision.dated_at)
            redated_count = dated_otherwise.update(dated_at=revision.dated_at)
            moved += [run.source_id] * redated_count
            revision.save()
        if place not in series:
            series[place] = {one.work: one for one in run.source.series.filter(machine=place[1])}
        figure = SuiteFigure.of(entry)
        work = work_key(entry, figure)
        if work not in series[place]:
            series[place][work] = run.source.series.create(machine=place[1], work=work, **dict(figure.work))
        run.series, run.revision = series[place][work], revisions[key]
    return moved


def extend_series(runs: Sequence[Run]) -> None:
    """Update the series and change points of runs that were just stored.

    A new run never makes an outdated one current again, so outdated runs are not checked.
    """
    _update_outdated({run.series_id for run in runs if run.series_id}, Run.objects.filter(is_outdated=False))
    _update_change_points({run.revision_id for run in runs if run.revision_id}, is_upload=True)


def recompute_series(runs: QuerySet[Run]) -> None:
    """Recompute the series and change points of runs that were corrected or moved."""
    places = set(runs.exclude(series=None).values_list("series", "revision"))
    _update_outdated({series for series, _ in places}, Run.objects.all())
    _update_change_points({revision for _, revision in places}, is_upload=False)


def wrong_outdated_flags(series_ids: Iterable[int], among: QuerySet[Run]) -> dict[bool, list[tuple[int, int]]]:
    """Return (run id, group id) for each run whose `is_outdated` is wrong, keyed by the value that it should have.

    A run is outdated if its series has a newer run that is not retracted, held or replaced.
    """
    wrong: dict[bool, list[tuple[int, int]]] = {False: [], True: []}
    order = ("revision", "observed_at", "id")
    columns = ("series", *order, "group_id", "is_outdated", "retracted_at", "hold_reason", "replaced_by_id")
    for ids in batches(series_ids, 100):
        rows = list(among.filter(series__in=ids).values_list(*columns, named=True))
        # Not a join: a new project's statistics would mislead the planner.
        revisions = ProjectRevision.objects.only("dated_at").in_bulk({row.revision for row in rows})
        rows.sort(key=lambda row: (row.series, revisions[row.revision].dated_at, attrgetter(*order)(row)), reverse=True)
        for _, newest_first in groupby(rows, attrgetter("series")):
            is_past = False
            for row in newest_first:
                if row.is_outdated != is_past:
                    wrong[is_past].append((row.id, row.group_id))
                is_past = is_past or not (row.retracted_at or row.hold_reason or row.replaced_by_id)
    return wrong


def _update_outdated(series_ids: Iterable[int], among: QuerySet[Run]) -> None:
    """Correct `is_outdated` on the runs of these series, and rerank the groups affected."""
    wrong = wrong_outdated_flags(series_ids, among)
    with rerank_after(group for rows in wrong.values() for _, group in rows):
        for is_outdated, rows in wrong.items():
            for ids in batches(pk for pk, _ in rows):
                Run.objects.filter(pk__in=ids).update(is_outdated=is_outdated, rank=None, verdict="", record_on=None)


def _update_change_points(revision_ids: set[int], *, is_upload: bool) -> None:
    """Recompute the counts and change points of these revisions, and of the later ones whose history has them."""
    for ids in batches(revision_ids):
        standing = Run.objects.standing().filter(revision__in=ids).values_list("revision")
        counted = dict(standing.annotate(Count("series", distinct=True)))
        for pk in ids:
            ProjectRevision.objects.filter(pk=pk).update(timed=counted.get(pk, 0))
    touched = set(revision_ids)
    for revision in ProjectRevision.objects.in_bulk(revision_ids).values():
        later = revision.on_its_machine.standing().filter(dated_at__gte=revision.dated_at).exclude(pk=revision.pk)
        later = later.exclude(dated_at=revision.dated_at, pk__lt=revision.pk).order_by("dated_at", "pk")
        touched.update(later.values_list("pk", flat=True)[:HISTORY])
    for revision, found, points in compute_change_points(ProjectRevision.objects.in_bulk(touched).values()):
        has_changed = (found.slower and not revision.slower) or (found.faster and not revision.faster)
        if has_changed and (is_upload or not revision.found_at):  # an undone correction is not announced anew
            revision.found_at = timezone.now()
        revision.compared, revision.other_setup = found.compared, found.other_setup
        revision.slower, revision.faster, revision.failing = len(found.slower), len(found.faster), len(found.failed)
        revision.save()
        revision.change_points.all().delete()
        ChangePoint.objects.bulk_create(points)


def compute_change_points(
    revisions: Iterable[ProjectRevision],
) -> Iterator[tuple[ProjectRevision, SuiteDifference, list[ChangePoint]]]:
    """Yield each revision with its difference from the earlier ones, and its change points, not yet saved."""
    kept = {"ratio", "confidence", "old_run_id", "new_run_id"}
    ordered = sorted(revisions, key=attrgetter("source_id", "machine", "dated_at", "pk"))
    for place, own in groupby(ordered, attrgetter("source_id", "machine")):
        timeline = Timeline(*place)
        ids = {work: pk for pk, (work, _) in timeline.series.items()}
        for revision in own:
            found = timeline.judge(revision)
            points = [
                ChangePoint(
                    revision=revision, series_id=ids[one.series], **one.model_dump(include=kept, by_alias=False)
                )
                for one in found.slower + found.faster
            ]
            yield revision, found, points
