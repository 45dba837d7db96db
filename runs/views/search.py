"""The search page and the methodology."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from kernelindex.refusals import InvalidFields
from kernelindex.web.pages import query_of
from runs.evidence.levels import STALE_AFTER_DAYS
from runs.evidence.ranking import CLOSE_PERCENT
from runs.records.comparisons import CompareQuery
from runs.search.find import search
from runs.search.results import SearchQuery
from runs.views.pages import catalogue_page, show


@catalogue_page
def results(request: HttpRequest) -> HttpResponse:
    picked = query_of(request, CompareQuery).run  # carried along, so that runs of several searches can be compared
    try:
        query = query_of(request, SearchQuery)
        result = search(query)
    except InvalidFields as invalid:
        refused = {"typed": request.GET.get("q", ""), "problems": invalid.errors.values()}
        return render(request, "runs/search.html", refused, status=invalid.status)
    if result.go_to:
        return redirect(result.go_to)

    context = {"result": result, "page": result, "typed": result.query, "problems": result.faults, "picked": picked}
    return show(request, "runs/search", "api_search", query, search, **context)


@catalogue_page
def methodology(request: HttpRequest) -> HttpResponse:
    return render(request, "runs/methodology.html", {"close_percent": CLOSE_PERCENT, "stale_days": STALE_AFTER_DAYS})
