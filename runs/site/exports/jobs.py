"""Builds the exports when they are asked for, and again when they are old."""

from kernelindex.jobs.models import Job
from kernelindex.jobs.tasks import heartbeat, queue_once, run_job
from runs.site.exports.files import EXPORTS, build_export, is_due, servable_export
from runs.site.models import Export, Run

# So few take a second or two, which is better spent waiting than asking again.
BUILT_AT_ONCE_RUNS = 10_000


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


def build_due_exports(name: str | None = None) -> None:
    for one in [name] if name else EXPORTS:
        if is_due(servable_export(one)):
            build_export(heartbeat(), one)
