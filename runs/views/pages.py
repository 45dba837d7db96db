"""What the catalogue's pages share."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_safe

from kernelindex.web.caching import public_page
from kernelindex.web.pages import query_of, site_address
from runs.views.tables import as_table


def catalogue_page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    return require_safe(public_page(view))


def show(
    request: HttpRequest,
    template: str,
    twin: str,
    query: Any = None,
    more: Callable[..., Any] | None = None,
    **context: Any,
) -> HttpResponse:
    """`twin` names the route that gives `page` as JSON, for this page's parameters and `query`."""
    if "csv" in request.GET and "page" in context:
        return as_table(request, context["page"], more, query)
    assert request.resolver_match
    asked = query.model_dump(exclude_defaults=True) if query else None
    address = reverse(twin, kwargs=request.resolver_match.kwargs, query=asked)
    return render(
        request, f"{template}.html", context | {"twin": address, "query": query, "site": site_address(request)}
    )


def twinned(
    route: str, name: str, build: Callable[..., Any], twin: str, template: str = "", **usual: Any
) -> URLPattern:
    """A page that shows what its JSON twin gives, from the same function. Its template gets that as `page`.

    `usual` has the page's own defaults for its query.
    """
    shape = get_type_hints(build).get("query")

    def view(request: HttpRequest, **parameters: Any) -> HttpResponse:
        defaults = {field: value for field, value in usual.items() if field not in request.GET}
        asked = {"query": query_of(request, shape).model_copy(update=defaults)} if shape else {}
        more = partial(build, **parameters)
        return show(request, template or f"runs/{name}", twin, **asked, more=more, page=more(**asked))

    return path(route, catalogue_page(view), name=name)
