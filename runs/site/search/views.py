"""The search page."""

from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from kernelindex.web.pages import query_of
from kernelindex.web.twins import catalogue_page, render_twin
from runs.refusals import InvalidFields
from runs.site.search.find import SearchQuery, search


@catalogue_page
def results(request: HttpRequest) -> HttpResponse:
    try:
        query = query_of(request, SearchQuery)
        result = search(query)
    except InvalidFields as invalid:
        refused = {"typed": request.GET.get("q", ""), "problems": invalid.errors.values()}
        return render(request, "search/search.html", refused, status=invalid.status)
    if result.go_to:
        ticked = urlencode({"run": request.GET.getlist("run")}, doseq=True)
        if not ticked:
            return redirect(result.go_to)
        separator = "&" if "?" in result.go_to else "?"
        return redirect(result.go_to + separator + ticked)

    context = {"result": result, "page": result, "typed": result.query, "problems": result.faults}
    return render_twin(request, "search/search.html", query, search, **context)
