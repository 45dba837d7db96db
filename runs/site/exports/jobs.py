"""Builds the exports when they are asked for, and again when they are old."""

from kernelindex.jobs.models import Job
from kernelindex.jobs.tasks import heartbeat, queue_once, run_job
from runs.site.exports.files import EXPORTS, build_export, is_due, servable_export
from runs.site.models import Export, Run

# Up to this many runs, a missing export is built during the request, since that takes only a second or two.
BUILT_AT_ONCE_RUNS = 10_000


def queue_export(name: str | None = None) -> Job:
    """Queue a job to build this export.

    Without a name, one job builds all that are due, so that large exports take up only one worker.
    """
    return queue_once("export", {"name": name} if name else {})


def ready_export(name: str) -> Export | None:
    """Return the export to serve, if any, and queue a build if one is due.

    A small catalogue's missing export is built before returning.
    """
    export = servable_export(name)
    if export is None and not Run.objects.all()[BUILT_AT_ONCE_RUNS:].exists():
        run_job(queue_export(name).pk)  # unless a worker has it already
        return servable_export(name)
    if is_due(export):
        queue_export()
    return export


def build_due_exports(name: str | None = None) -> None:
    for one in [name] if name else EXPORTS:
        if is_due(servable_export(one)):
            build_export(heartbeat(), one)
