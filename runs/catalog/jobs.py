"""The catalogue's jobs."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import IO

from django.utils import timezone

from kernelindex.jobs.models import Job
from kernelindex.jobs.tasks import HANDLERS, LEASE, keep_lease, queue_once, run_job
from kernelindex.refusals import BeingBuilt
from kernelindex.revision import exclusive_write
from runs.catalog.exports import EXPORTS, SET_FILES, build_export, is_due, servable_export
from runs.catalog.sets import queue_set_files
from runs.catalog.sources import source_for
from runs.catalog.sync import curated_slugs, summary_of, sync_source
from runs.importers.sources import CURATED_SOURCES
from runs.models import Export, Run, SetVersion, Source
from runs.models.exports import SET_ARCHIVE, SET_RUNS

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = LEASE.total_seconds() / 12
# So few take a second or two, which is better spent waiting than asking again.
BUILT_AT_ONCE_RUNS = 10_000


def heartbeat() -> Callable[[int], None]:
    """A progress callback that keeps the running job's lease."""
    last = time.monotonic()

    def beat(count: int) -> None:
        nonlocal last
        if time.monotonic() - last > HEARTBEAT_SECONDS:
            keep_lease()
            last = time.monotonic()

    return beat


def queue_export(name: str | None = None) -> Job:
    """Without a name, one job builds all that are due, so that large ones take up only one worker."""
    return queue_once("export", {"name": name} if name else {})


def ready_export(name: str) -> Export | None:
    """If there is none, or it is old, the next is begun."""
    export = servable_export(name)
    if export is None and not Run.objects.all()[BUILT_AT_ONCE_RUNS:].exists():
        run_job(queue_export(name).pk)  # unless a worker has it already
        return servable_export(name)
    if is_due(export):
        queue_export()
    return export


def _export(name: str | None = None) -> None:
    for one in [name] if name else EXPORTS:
        if is_due(servable_export(one)):
            build_export(heartbeat(), one)


def ready_set_file(version: SetVersion, name: str) -> Export | None:
    """Return the stored file, or begin it. A small set's job is done here, unless a worker has it already."""
    if export := servable_export(name, version):
        return export
    job = queue_set_files(version)
    if not version.is_large:
        run_job(job.pk)
    return servable_export(name, version)


def open_set_runs(version: SetVersion) -> IO[bytes]:
    """Return the JSON list of all of a large set's runs. Raises BeingBuilt."""
    with suppress(FileNotFoundError):  # a newer build has just replaced it
        if export := ready_set_file(version, SET_RUNS):
            runs: IO[bytes] = export.file.open()
            return runs
    raise BeingBuilt("This set’s list of runs")


def _set_files(version_id: int) -> None:
    version = SetVersion.objects.get(pk=version_id)
    for name in SET_FILES if version.is_large else [SET_ARCHIVE]:
        if servable_export(name, version) is None:
            build_export(heartbeat(), name, version)


def queue_sync(slug: str) -> None:
    queue_once("sync", {"slug": slug})


def schedule_sync(source: Source) -> None:
    """Each daily job queues the next, so the schedule needs no scheduler of its own."""
    if source.sync_daily and source.slug in CURATED_SOURCES:
        day = timedelta(days=1)
        queue_once("daily_sync", {"slug": source.slug, "day": str((timezone.now() + day).date())}, delay=day)


def sync_behind_serve(wanted: list[str] | None) -> str | None:
    """A pinned version does not change, so one that has been synced is not fetched again at each start."""
    slugs = []
    for slug in curated_slugs(wanted) if wanted is not None else ():
        with exclusive_write():
            source = source_for(slug)
        if not source.syncs.filter(version=source.pinned_version, error="").exists():
            queue_sync(slug)
            slugs.append(slug)
    return f"Fetching {' and '.join(slugs)} behind the running site." if slugs else None


def _sync(slug: str) -> None:
    sync = sync_source(slug, heartbeat())
    if sync.error:
        logger.warning("%s was not synced: %s", slug, sync.error)
    else:
        logger.info("%s: %s.", slug, summary_of(sync))


def _daily_sync(slug: str, day: str) -> None:
    source = Source.objects.get(slug=slug)
    if source.sync_daily:
        schedule_sync(source)
        queue_sync(slug)


HANDLERS.update(export=_export, set_files=_set_files, sync=_sync, daily_sync=_daily_sync)
