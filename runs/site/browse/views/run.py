"""A run's page and its downloads."""

from typing import Any

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe
from pydantic_core import to_json

from kernelindex.web.csv_tables import csv_response
from kernelindex.web.pages import site_address
from kernelindex.web.twins import catalogue_page
from runs.evidence.levels import AGREES_WITHIN_PERCENT
from runs.manifests.references import Reference
from runs.refusals import NotFound
from runs.replies.run import RunRecord
from runs.site.browse.citations import Citation, dataset_markup
from runs.site.browse.run_records import run_record
from runs.site.browse.views.citing import citation_context, citation_file
from runs.site.catalog import cautions
from runs.site.catalog.addresses import run_path
from runs.site.catalog.queries import public_run
from runs.site.models import Artifact, Rerun


def _record(reference: Reference) -> RunRecord:
    return run_record(reference, timezone.now().date(), with_attestations=False)


def _cite(request: HttpRequest, record: RunRecord) -> Citation:
    return Citation.of(record, site_address(request) + run_path(record.run.id), timezone.now().date())


def run_citation_context(request: HttpRequest, record: RunRecord) -> dict[str, Any]:
    """Return the template context that shows the run's citation in each format."""
    return citation_context(_cite(request, record))


def _attachment(content: bytes, record: RunRecord, name: str) -> HttpResponse:
    """Return a JSON download. The run's cautions go in a header, because the content is hashed or signed."""
    headers = {"Content-Disposition": f'attachment; filename="kernelindex-{record.run.digest[7:19]}.{name}"'}
    headers[cautions.HEADER] = ", ".join(caution.kind for caution in record.cautions)
    return HttpResponse(content, content_type="application/json", headers=headers)


@catalogue_page
def page(request: HttpRequest, reference: Reference) -> HttpResponse:
    if isinstance(reference, str):
        return redirect(public_run(reference))
    record = _record(reference)
    if request.GET.get("csv") == "cohort.leaders":  # the only CSV: other tables would lack the cautions
        return csv_response(request, record)
    context = run_citation_context(request, record)
    context |= {
        "record": record,
        "markup": dataset_markup(record, context["citation"]),
        "own": next((run for run in record.cohort.leaders if run.id == record.run.id), None),
        "agrees_within": AGREES_WITHIN_PERCENT,
        "site": site_address(request),
    }
    return render(request, "browse/run.html", context)


@catalogue_page
def citation(request: HttpRequest, reference: Reference, extension: str) -> HttpResponse:
    return citation_file(_cite(request, _record(reference)), extension)


@catalogue_page
def manifest(request: HttpRequest, reference: Reference) -> HttpResponse:
    record = _record(reference)
    return _attachment(to_json(record.manifest, indent=2) + b"\n", record, "manifest.json")


@catalogue_page
def envelope(request: HttpRequest, reference: Reference) -> HttpResponse:
    """Return the signed envelope of a controlled rerun as a download."""
    record = _record(reference)
    if (rerun := Rerun.objects.filter(result=record.row_id).first()) is None:
        raise NotFound("This run is not a controlled rerun, so it has no envelope.")
    return _attachment(rerun.envelope.encode(), record, "envelope.json")


@require_safe
def artifact(request: HttpRequest, reference: Reference, role: str) -> HttpResponseBase:
    record = _record(reference)
    public = [item.digest for item in record.artifacts if item.role == role and item.availability == "public"]
    held = Artifact.objects.filter(digest__in=public).first()
    if held is None:
        raise NotFound("This run has no such artifact here.")
    # Always a download, so that an uploaded file cannot act as a page of this site.
    return FileResponse(held.file.open(), as_attachment=True, filename=role, content_type="application/octet-stream")
