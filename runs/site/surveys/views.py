"""A point's page."""

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from kernelindex.web.twins import catalogue_page, render_twin
from runs.site.browse.run_records import whole_record
from runs.site.browse.views.run import run_citation_context
from runs.site.surveys.points import find_point, page_of_point
from runs.site.surveys.stored_runs import runs_at


@catalogue_page
def point(request: HttpRequest, table: str, snapshot: str, system: str, workload: str) -> HttpResponse:
    survey, rows = find_point(table, snapshot, system, workload)
    page, runs = page_of_point(survey, rows), runs_at(survey, rows)
    records = [whole_record(runs[timing.digest], timezone.now().date()) for timing in page.timings]
    details = [{"record": record, **run_citation_context(request, record)} for record in records]
    return render_twin(request, "surveys/point.html", page=page, details=details)
