"""Keeps projects' series: which run of each is the newest, and where it changed. Call these under the write lock."""

from collections import defaultdict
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
    """As it would be stored. Its date is the stated one, else that which it has here, its run's, or its arrival's."""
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
    """Before the runs are stored. Returns the sources in which a revision has moved to another date."""
    revisions: dict[tuple[object, ...], ProjectRevision] = {}
    series: dict[tuple[int, str], dict[str, Series]] = {}
    moved = []
    for entry, run in (pair for pair in new if pair[0].facts.revision):
        place = run.source_id, entry.facts.machine or ""
        if (key := (*place, entry.facts.revision)) not in revisions:
            revision = revisions[key] = revision_for(run.source_id, entry, sent_at)
            dated_otherwise = run.source.revisions.filter(name=revision.name).exclude(dated_at=revision.dated_at)
            moved += [run.source_id] * dated_otherwise.update(dated_at=revision.dated_at)
            revision.save()
        if place not in series:
            series[place] = {one.work: one for one in run.source.series.filter(machine=place[1])}
        if (work := work_key(entry, figure := SuiteFigure.of(entry))) not in series[place]:
            series[place][work] = run.source.series.create(machine=place[1], work=work, **dict(figure.work))
        run.series, run.revision = series[place][work], revisions[key]
    return moved


def extend_series(runs: Sequence[Run]) -> None:
    """With runs that were just stored. Nothing that was outdated stops being so, which spares reading the past."""
    _settle({run.series_id for run in runs if run.series_id}, Run.objects.filter(is_outdated=False))
    _rejudge({run.revision_id for run in runs if run.revision_id}, is_upload=True)


def rework_series(runs: QuerySet[Run]) -> None:
    """After these runs were corrected or moved."""
    places = set(runs.exclude(series=None).values_list("series", "revision"))
    _settle({series for series, _ in places}, Run.objects.all())
    _rejudge({revision for _, revision in places}, is_upload=False)


def misplaced(series_ids: Iterable[int], among: QuerySet[Run]) -> dict[bool, list[tuple[int, int]]]:
    """Ids of runs and their groups, by what their `is_outdated` should be and is not."""
    wrong: dict[bool, list[tuple[int, int]]] = defaultdict(list)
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
                wrong[is_past] += [(row.id, row.group_id)] * (row.is_outdated != is_past)
                is_past = is_past or not (row.retracted_at or row.hold_reason or row.replaced_by_id)
    return wrong


def _settle(series_ids: Iterable[int], among: QuerySet[Run]) -> None:
    wrong = misplaced(series_ids, among)
    with rerank_after(group for rows in wrong.values() for _, group in rows):
        for is_outdated, rows in wrong.items():
            for ids in batches(pk for pk, _ in rows):
                Run.objects.filter(pk__in=ids).update(is_outdated=is_outdated, rank=None, verdict="", record_on=None)


def _rejudge(revision_ids: set[int], *, is_upload: bool) -> None:
    """These, and those whose history they are part of."""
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
    for revision, found, points in judged(ProjectRevision.objects.in_bulk(touched).values()):
        has_changed = (found.slower and not revision.slower) or (found.faster and not revision.faster)
        if has_changed and (is_upload or not revision.found_at):  # undoing a correction brings back old news
            revision.found_at = timezone.now()
        revision.compared, revision.other_setup = found.compared, found.other_setup
        revision.slower, revision.faster, revision.failing = len(found.slower), len(found.faster), len(found.failed)
        revision.save()
        revision.change_points.all().delete()
        ChangePoint.objects.bulk_create(points)


def judged(
    revisions: Iterable[ProjectRevision],
) -> Iterator[tuple[ProjectRevision, SuiteDifference, list[ChangePoint]]]:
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
