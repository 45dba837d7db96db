"""Stores each revision's verdict: its counts, change points and baselines. Write only under the write lock."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from runs.importers.base import Entry
from runs.site.batches import batches
from runs.site.models import Baseline, ChangePoint, ProjectRevision, Run
from runs.site.projects.placing import revision_for, update_outdated
from runs.site.projects.timeline import HISTORY, Timeline, Verdict, levels_after

_STATED = ("branch", "is_main", "branched_at", "allows_missing")


def settle_revision(source_id: int, entry: Entry, sent_at: datetime) -> bool:
    """Judge the revision of an entry once all its runs are stored, and return whether anything had to be done.

    An upload with no new run can still say that the revision is now on the main branch, or may lack workloads.
    """
    revision = revision_for(source_id, entry, sent_at)
    stated = {name: getattr(revision, name) for name in _STATED}
    stored = ProjectRevision.objects.filter(pk=revision.pk)
    if (was := stored.values(*_STATED).first()) is None or (was == stated and not revision.awaits_verdict):
        return False
    stored.update(**stated, awaits_verdict=False)
    if was["is_main"] != revision.is_main:
        series = revision.runs.exclude(series=None).values_list("series", flat=True)
        update_outdated(set(series), Run.objects.filter(Q(is_outdated=False) | Q(revision=revision)))
    rejudge({revision.pk}, is_upload=True)
    return True


def recompute_series(runs: QuerySet[Run]) -> None:
    """Recompute the series and verdicts of runs that were corrected or moved."""
    places = set(runs.exclude(series=None).values_list("series", "revision"))
    update_outdated({series for series, _ in places}, Run.objects.all())
    rejudge({revision for _, revision in places})


def rejudge(revision_ids: set[int], *, is_upload: bool = False) -> None:
    """Store the verdicts of these revisions, and of all that are held against them."""
    touched: list[ProjectRevision] = []
    for ids in batches(revision_ids):
        standing = Run.objects.standing().filter(revision__in=ids).values_list("revision")
        counted = dict(standing.annotate(Count("series", distinct=True)))
        for pk in ids:
            ProjectRevision.objects.filter(pk=pk, awaits_verdict=False).update(timed=counted.get(pk, 0))
        touched += ProjectRevision.objects.filter(pk__in=ids)
    for timeline, own in by_machine(touched):
        main = [revision for revision in own if revision.is_main]
        branches = {revision.pk: revision for revision in own if not revision.is_main}
        if main:
            until = _rejudge_main(timeline, main, is_upload)
            left = main[0].on_its_machine.filter(is_main=False, branched_at__gte=main[0].dated_at)
            branches |= (left.filter(branched_at__lte=until) if until else left).in_bulk()
        for revision in branches.values():
            _store(timeline, revision, is_upload)


def by_machine(revisions: Iterable[ProjectRevision]) -> Iterator[tuple[Timeline, list[ProjectRevision]]]:
    """Yield each project's revisions on each machine, the earliest first, with their timeline."""
    ordered = sorted(revisions, key=attrgetter("source_id", "machine", "dated_at", "pk"))
    for place, own in groupby(ordered, attrgetter("source_id", "machine")):
        yield Timeline(*place), list(own)


def _rejudge_main(timeline: Timeline, touched: list[ProjectRevision], is_upload: bool) -> datetime | None:
    """Judge the main branch from the first of these revisions on. Return the date where its effect ends, if any."""
    first, left, quiet = touched[0], {revision.pk for revision in touched}, 0
    later = first.on_its_machine.main().filter(dated_at__gte=first.dated_at).order_by("dated_at", "pk")
    for revision in later.exclude(dated_at=first.dated_at, pk__lt=first.pk):
        has_moved = _store(timeline, revision, is_upload)
        quiet = 0 if revision.pk in left else quiet + bool(revision.timed)
        left.discard(revision.pk)
        if quiet > HISTORY and revision.timed and not (has_moved or left):
            return revision.dated_at
    return None


def _store(timeline: Timeline, revision: ProjectRevision, is_upload: bool) -> bool:
    """Judge a revision and store the verdict. Return whether its baselines are other than they were."""
    if revision.awaits_verdict:
        return True  # the rest of its runs are still to come
    verdict = timeline.judge(revision)
    points = change_points_of(timeline, revision, verdict)
    known = {point.is_worse for point in revision.change_points.only("ratio", "revision")}
    # An undone correction is not announced anew.
    if {point.is_worse for point in points} - known and (is_upload or not revision.found_at):
        revision.found_at = timezone.now()
    vars(revision).update(counts_of(revision, verdict))
    revision.save()
    revision.change_points.all().delete()
    ChangePoint.objects.bulk_create(points, batch_size=500)
    if verdict.after == levels_after(revision.pk):
        return False
    levels = {work: level.stored() for work, level in verdict.after.items()}
    Baseline(revision=revision, levels=levels).save()
    return True


def counts_of(revision: ProjectRevision, verdict: Verdict) -> dict[str, int]:
    """Return the revision's derived columns."""
    found = verdict.difference
    counts = {name: len(getattr(found, name)) for name in ("slower", "faster", "still_slower")}
    counts |= {name: getattr(found, name) for name in ("compared", "other_setup", "unclear")}
    counts |= {"failing": len(found.failed), "missing": len(found.broken) - len(found.failed)}
    counts["is_accepted"] = found.is_accepted
    return counts if revision.timed else dict.fromkeys(counts, 0)


def change_points_of(timeline: Timeline, revision: ProjectRevision, verdict: Verdict) -> list[ChangePoint]:
    """Return, unsaved, where a revision of the main branch made a series slower or faster, or broke it."""
    if not (revision.is_main and revision.timed):
        return []
    ids = {work: pk for pk, (work, _) in timeline.stored.series.items()}
    found, kept = verdict.difference, {"ratio", "confidence", "old_run_id", "new_run_id"}
    changed = [
        ChangePoint(revision=revision, series_id=ids[one.series], **one.model_dump(include=kept, by_alias=False))
        for one in found.slower + found.faster
    ]
    newly = (one for one in found.broken if not verdict.before[one.series].is_broken)
    return changed + [ChangePoint(revision=revision, series_id=ids[one.series], status=one.status) for one in newly]
