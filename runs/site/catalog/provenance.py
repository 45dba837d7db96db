"""Changes where runs are said to come from. None of it is inside their digests."""

from collections.abc import Iterable

from django.db.models import Max, QuerySet

from kernelindex.writes import exclusive_write, invalidate_page_cache, public_write
from runs.importers.base import Entry
from runs.site.batches import batches, iterate_by_pk, update_rows
from runs.site.catalog.amendments import runs_by_digest
from runs.site.catalog.copies import GROUP_PARTS, run_copy, runs_in
from runs.site.catalog.parts import snapshot_for
from runs.site.catalog.ranks import choose_rivals, rerank_after
from runs.site.exports.files import retire_exports
from runs.site.models import Artifact, ComparisonGroup, Run, Snapshot, Source, Word
from runs.site.search.index import index_runs, recount_words


def move_runs(entries: Iterable[Entry], target: Source) -> None:
    """Move stored strict exact runs to another source, and so under that source's licence."""
    old_sources: set[Source] = set()
    for batch in batches(entries):
        with public_write():
            runs = runs_by_digest(entry.run.digest for entry in batch)
            old_sources |= {run.source for run in runs.values()}
            with rerank_after(run.group_id for run in runs.values()):
                for entry in batch:
                    run = runs[entry.run.digest]
                    held = [*entry.artifacts, run.samples_digest]
                    Artifact.objects.filter(digest__in=held, source=run.source_id).update(source=target)
                    run.source, run.snapshot = target, snapshot_for(target, entry.origin)
                    run.about = run_copy(run.version, run.snapshot)
                update_rows(list(runs.values()), "source_id", "snapshot_id", "about")
            retire_exports()
    if old_sources:
        for source in old_sources | {target}:
            _recount(source)


@public_write()
def _recount(source: Source) -> None:
    """Rebuild a source's search words, last observed dates and rivals. Other writes only add to words and dates."""
    texts = set(Word.objects.filter(source=source).values_list("text", flat=True))
    Word.objects.filter(source=source).delete()
    recount_words(source, texts)
    groups = ComparisonGroup.objects.filter(pk__in=source.runs.values("group")).select_related(*GROUP_PARTS)
    for some in batches(iterate_by_pk(groups)):
        index_runs(runs_in(some))
    source.counts.filter(runs=0).delete()
    for row in source.counts.all():
        runs = source.runs.filter(group__gpu=row.gpu_id, group__setup=row.setup, group__metric=row.metric)
        runs = runs.filter(group__source__isnull=not row.is_native)
        runs = runs.filter(implementation=row.implementation_id) if row.implementation_id else runs
        row.last_observed_at = runs.aggregate(last=Max("observed_at"))["last"]
        row.save()
    choose_rivals([source.pk])


@exclusive_write()
def forget_file_names(snapshots: QuerySet[Snapshot]) -> None:
    """Replace these snapshots' file names with neutral ones, since a file's name can contain its owner's."""
    for snapshot in snapshots:
        snapshot.file = f"upload {snapshot.pk}"
        snapshot.save()
    if snapshots:
        own = Run.objects.filter(snapshot__in=snapshots).select_related("snapshot", "version__implementation__library")
        for runs in batches(iterate_by_pk(own)):
            for run in runs:
                run.about = run_copy(run.version, run.snapshot)
            update_rows(runs, "about")
        invalidate_page_cache()
        retire_exports()
