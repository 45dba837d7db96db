"""The home page, the search page and the methodology."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from kernelindex.refusals import InvalidFields
from kernelindex.web.pages import query_of
from runs.evidence.levels import STALE_AFTER_DAYS
from runs.evidence.quantities import quantity
from runs.evidence.ranking import CLOSE_PERCENT
from runs.records.comparisons import CompareQuery
from runs.search.find import search
from runs.search.overview import overview
from runs.search.results import SearchQuery
from runs.views.group_cards import group_card
from runs.views.pages import catalogue_page, show


@catalogue_page
def home(request: HttpRequest) -> HttpResponse:
    found = overview()
    return show(
        request,
        "home",
        "overview",
        overview=found,
        counts={name: f"{getattr(found, name):,}" for name in ("runs", "groups", "operations", "gpus")},
        records=[(record, quantity(record.value, record.group.unit)) for record in found.records],
        attestations=[(item, item.type.replace("_", " ").capitalize()) for item in found.attestations],
    )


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

    def link(text: str, **more: Any) -> str:
        return "/search?" + urlencode({"q": text, **more, "run": picked}, doseq=True)

    return show(
        request,
        "search",
        "search",
        query,
        result=result,
        typed=result.query,
        problems=result.faults,
        picked=picked,
        total=f"{result.total:,}{'+' * result.partial} comparison group{'s' * (result.total != 1)}",
        chips=[(chip, link(chip.without)) for chip in result.terms],
        suggested=result.suggestion and link(result.suggestion),
        cards=[group_card(group) for group in result.groups],
        nearest=[(near, group_card(near.group)) for near in result.nearest],
        facets=[
            (facet, [(item.label, f"{item.count:,}", link(item.query)) for item in facet.values])
            for facet in result.facets
        ],
        following=result.next_cursor and link(result.query, cursor=result.next_cursor),
    )


@catalogue_page
def methodology(request: HttpRequest) -> HttpResponse:
    return render(request, "runs/methodology.html", {"close_percent": CLOSE_PERCENT, "stale_days": STALE_AFTER_DAYS})
