"""Lists of operations, implementations, GPUs and sources, and the page of each."""

from django.http import HttpRequest, HttpResponse

from kernelindex.api.paging import PageQuery
from kernelindex.web.pages import query_of
from runs.records import directory, profiles
from runs.records.operations import RANKS_PER_PAGE, OperationQuery, operation_record
from runs.views.pages import catalogue_page, show


@catalogue_page
def operations(request: HttpRequest) -> HttpResponse:
    query = query_of(request, PageQuery)
    return show(request, "operations", "api_list_operations", query, page=directory.operation_list(query))


@catalogue_page
def implementations(request: HttpRequest) -> HttpResponse:
    query = query_of(request, PageQuery)
    return show(
        request, "implementations", "api_list_implementations", query, page=directory.implementation_list(query)
    )


@catalogue_page
def gpus(request: HttpRequest) -> HttpResponse:
    return show(request, "gpus", "api_list_hardware", page=directory.hardware_list())


@catalogue_page
def sources(request: HttpRequest) -> HttpResponse:
    query = query_of(request, PageQuery)
    return show(request, "sources", "api_list_sources", query, page=directory.source_list(query))


@catalogue_page
def implementation(request: HttpRequest, slug: str) -> HttpResponse:
    query = query_of(request, PageQuery)
    return show(
        request, "implementation", "api_get_implementation", query, page=profiles.implementation_profile(slug, query)
    )


@catalogue_page
def gpu(request: HttpRequest, slug: str) -> HttpResponse:
    return show(request, "gpu", "api_get_hardware", page=profiles.hardware_profile(slug))


@catalogue_page
def source(request: HttpRequest, slug: str) -> HttpResponse:
    return show(request, "source", "api_get_source", page=profiles.source_profile(slug))


@catalogue_page
def operation(request: HttpRequest, slug: str) -> HttpResponse:
    query = query_of(request, OperationQuery)
    record = operation_record(slug, query)
    choices = {"gpu": record.gpus, "pass": record.passes, "workload": record.workloads}
    chosen = {name: next(choice for choice in options if choice.chosen) for name, options in choices.items()}
    following = query.from_rank + RANKS_PER_PAGE
    return show(request, "operation", "api_get_operation", query, record=record, chosen=chosen, following=following)
