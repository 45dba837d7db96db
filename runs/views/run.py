"""A run's page and its downloads."""

from datetime import date

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe
from pydantic_core import to_json

from kernelindex.refusals import NotFound
from kernelindex.web.caching import public_page
from kernelindex.web.pages import site_address
from runs import hooks
from runs.citations import FORMATS, Citation
from runs.models import Artifact
from runs.records.addresses import Reference, run_path
from runs.records.build import run_record
from runs.records.queries import public_run
from runs.records.run import RunRecord
from runs.views.rerun_text import rerun_text
from runs.views.run_text import page_text


def _cite(request: HttpRequest, record: RunRecord, today: date) -> Citation:
    return Citation.of(record, site_address(request) + run_path(record.run.id), today)


@require_safe
@public_page
def page(request: HttpRequest, reference: Reference) -> HttpResponse:
    if isinstance(reference, str):
        return redirect(public_run(reference))
    today = timezone.now().date()
    record = run_record(reference, today)
    context = page_text(record, _cite(request, record, today)) | rerun_text(record, site_address(request))
    for section in hooks.run_sections:
        context.setdefault(f"{section.slot}_sections", []).append(section.template)
        context |= section.context(request, record)
    return render(request, "runs/run.html", context)


@require_safe
@public_page
def citation(request: HttpRequest, reference: Reference, extension: str) -> HttpResponse:
    today = timezone.now().date()
    cited = _cite(request, run_record(reference, today), today)
    if extension not in FORMATS:
        raise NotFound(f"Citations come as {', '.join(f'cite.{name}' for name in FORMATS)}.")
    style = FORMATS[extension]
    headers = {"Content-Disposition": f'inline; filename="{cited.key}.{extension}"'}
    return HttpResponse(style.write(cited), content_type=f"{style.media_type}; charset=utf-8", headers=headers)


@require_safe
@public_page
def manifest(request: HttpRequest, reference: Reference) -> HttpResponse:
    record = run_record(reference, timezone.now().date())
    headers = {"Content-Disposition": f'attachment; filename="kernelindex-{record.run.digest[7:19]}.manifest.json"'}
    return HttpResponse(to_json(record.manifest, indent=2) + b"\n", content_type="application/json", headers=headers)


@require_safe
def artifact(request: HttpRequest, reference: Reference, role: str) -> HttpResponseBase:
    record = run_record(reference, timezone.now().date())
    public = [item.digest for item in record.artifacts if item.role == role and item.availability == "public"]
    held = Artifact.objects.filter(digest__in=public).first()
    if held is None:
        raise NotFound("This run has no such artifact here.")
    # Always a download, so that an uploaded file cannot act as a page of this site.
    return FileResponse(held.file.open(), as_attachment=True, filename=role, content_type="application/octet-stream")
