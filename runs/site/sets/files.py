"""A set's archive, and a large set's list of runs. A job builds them, and again after any change to its runs."""

from contextlib import suppress
from functools import partial
from typing import IO

from kernelindex.jobs.tasks import heartbeat, run_job
from runs.refusals import BeingBuilt
from runs.site.exports.files import servable_export, store_export
from runs.site.models import Export, SetVersion
from runs.site.models.exports import SET_ARCHIVE, SET_RUNS, SET_TABLE
from runs.site.sets.archives import write_archive, write_runs, write_table
from runs.site.sets.publishing import queue_set_files

SET_FILES = {SET_RUNS: write_runs, SET_ARCHIVE: write_archive, SET_TABLE: write_table}


def ready_set_file(version: SetVersion, name: str) -> Export | None:
    """Return the stored file, or queue its job and return None if it is still not ready.

    A small set's job is run here, unless a worker has it already.
    """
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


def build_set_files(version_id: int) -> None:
    version = SetVersion.objects.get(pk=version_id)
    for name in SET_FILES if version.is_large else [SET_ARCHIVE]:
        if servable_export(name, version) is None:
            store_export(name, partial(SET_FILES[name], version), heartbeat(), version)
