"""What the catalogue's pages share."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from kernelindex.web.caching import public_page


def catalogue_page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    return require_safe(public_page(view))


def show(request: HttpRequest, template: str, twin: str, query: Any = None, **context: Any) -> HttpResponse:
    """`twin` names the route that gives the same as JSON, for this page's parameters and `query`."""
    assert request.resolver_match
    asked = query.model_dump(exclude_defaults=True) if query else None
    address = reverse(twin, kwargs=request.resolver_match.kwargs, query=asked)
    return render(request, f"runs/{template}.html", context | {"twin": address, "query": query})
