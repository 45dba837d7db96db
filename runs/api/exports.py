from django.http import FileResponse
from django.utils.http import http_date
from drf_spectacular.types import OpenApiTypes

from kernelindex.api.endpoints import answers
from kernelindex.api.problem_details import replies
from kernelindex.jobs.tasks import run_job
from kernelindex.refusals import NotReady
from runs.catalog.exports import is_due, servable_export
from runs.catalog.jobs import queue_export
from runs.models import Run

MEDIA_TYPE = "application/zstd"
# So few take a second or two, which is better spent waiting than asking again.
BUILT_AT_ONCE_RUNS = 10_000
_SUMMARY = "The public catalogue. While a new file is being built, answers 503 with Retry-After"


@answers("GET", "getExport", _SUMMARY, responses=replies({(200, MEDIA_TYPE): OpenApiTypes.BINARY}, 503))
def catalogue() -> FileResponse:
    export = servable_export()
    if export is None and not Run.objects.all()[BUILT_AT_ONCE_RUNS:].exists():
        run_job(queue_export().pk)  # unless a worker has it already
        export = servable_export()
    try:
        stream = export.file.open() if export else None
    except OSError:  # a newer build has just replaced it
        stream = None
    if stream is None or is_due(export):
        queue_export()
    if export is None or stream is None:
        refusal = NotReady("The export is being built. Try again in a few seconds.")
        refusal.headers |= {"Retry-After": "5", "Refresh": "5"}
        raise refusal
    headers = {"Last-Modified": http_date(export.built_at.timestamp()), "Cache-Control": "no-store"}
    return FileResponse(
        stream, as_attachment=True, filename="catalog.jsonl.zst", content_type=MEDIA_TYPE, headers=headers
    )
