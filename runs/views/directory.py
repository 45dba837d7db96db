"""Lists of operations, implementations, GPUs and sources, and the pages of the last three."""

from django.http import HttpRequest, HttpResponse

from kernelindex.api.paging import PageQuery
from kernelindex.web.pages import query_of
from runs.evidence.quantities import quantity
from runs.records import directory, profiles
from runs.rendering.text import ratio
from runs.views.group_cards import pick_box
from runs.views.group_text import VERDICT_LABELS
from runs.views.pages import catalogue_page, show


@catalogue_page
def operations(request: HttpRequest) -> HttpResponse:
    query = query_of(request, PageQuery)
    return show(request, "operations", "operations", query, page=directory.operation_list(query))


@catalogue_page
def implementations(request: HttpRequest) -> HttpResponse:
    query = query_of(request, PageQuery)
    return show(request, "implementations", "implementations", query, page=directory.implementation_list(query))


@catalogue_page
def gpus(request: HttpRequest) -> HttpResponse:
    return show(request, "gpus", "hardware", page=directory.hardware_list())


@catalogue_page
def sources(request: HttpRequest) -> HttpResponse:
    query = query_of(request, PageQuery)
    return show(request, "sources", "sources", query, page=directory.source_list(query))


@catalogue_page
def implementation(request: HttpRequest, slug: str) -> HttpResponse:
    query = query_of(request, PageQuery)
    profile = profiles.implementation_profile(slug, query)
    rows = [
        (item, pick_box(item.run), quantity(item.run.value, item.group.unit), VERDICT_LABELS[item.run.verdict])
        for item in profile.results
    ]
    return show(request, "implementation", f"implementations/{slug}", query, page=profile, rows=rows)


@catalogue_page
def gpu(request: HttpRequest, slug: str) -> HttpResponse:
    return show(request, "gpu", f"hardware/{slug}", page=profiles.hardware_profile(slug))


@catalogue_page
def source(request: HttpRequest, slug: str) -> HttpResponse:
    profile = profiles.source_profile(slug)
    meetings = [(item, ratio(item.geomean)) for item in profile.head_to_head.machines] if profile.head_to_head else []
    return show(request, "source", f"sources/{slug}", source=profile, page=profile, meetings=meetings)
