"""Declares a public page together with its JSON twin: the API route that gives the same data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, get_type_hints

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_safe

from kernelindex.api.endpoints import Method, api_method, endpoint
from kernelindex.web.caching import public_page
from kernelindex.web.csv_tables import csv_response
from kernelindex.web.pages import query_of, site_address

View = Callable[..., HttpResponseBase]


def catalogue_page(view: View) -> View:
    """Decorate a view that only reads, and that visitors get from the page cache."""
    return require_safe(public_page(view))


@dataclass(frozen=True, kw_only=True)
class Twin:
    """A page and its API route, both made by `build`.

    The page is at `route` and is named `name`. Its JSON is at the same route under `/api/v1`, and is named `api_NAME`.
    """

    route: str
    name: str
    build: Callable[..., Any]  # takes the route's parameters, and perhaps `query`; returns the reply
    operation_id: str
    summary: str
    errors: Sequence[int] = ()
    json_route: str = ""  # only if it differs from the page's route
    template: str = ""  # gets the reply as `page`
    view: View | None = None  # in place of a template, for a page that does more
    page_defaults: Mapping[str, Any] = field(default_factory=dict)  # query defaults that differ from the API's

    def urls(self) -> list[URLPattern]:
        return [self.page_url(), self.json_url()]

    def page_url(self) -> URLPattern:
        return path(self.route, self.view or catalogue_page(self._template_view()), name=self.name)

    def json_url(self, *writes: Method) -> URLPattern:
        get = api_method("GET", self.operation_id, self.summary, *self.errors)(self.build)
        return endpoint(self.json_route or self.route, f"api_{self.name}", get, *writes)

    def _template_view(self) -> View:
        query_class = get_type_hints(self.build).get("query")

        def view(request: HttpRequest, **parameters: Any) -> HttpResponse:
            build = partial(self.build, **parameters)
            if query_class is None:
                return render_twin(request, self.template, page=build())
            defaults = {name: value for name, value in self.page_defaults.items() if name not in request.GET}
            query = query_of(request, query_class).model_copy(update=defaults)
            return render_twin(request, self.template, query, build, page=build(query=query))

        return view


def render_twin(
    request: HttpRequest, template: str, query: Any = None, build: Callable[..., Any] | None = None, **context: Any
) -> HttpResponse:
    """Render a `Twin`'s page with a link to its JSON, or with `?csv=` one of the tables of `page`.

    `build` makes the page for another query, so that a CSV can go on past the first.
    """
    if "csv" in request.GET and "page" in context:
        return csv_response(request, context["page"], build, query)
    assert request.resolver_match
    asked = query.model_dump(exclude_defaults=True) if query else None
    address = reverse(f"api_{request.resolver_match.url_name}", kwargs=request.resolver_match.kwargs, query=asked)
    return render(request, template, context | {"twin": address, "query": query, "site": site_address(request)})
