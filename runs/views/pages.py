"""What the catalogue's pages share."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kernelindex.web.caching import public_page


def catalogue_page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    return require_safe(public_page(view))


def show(request: HttpRequest, template: str, twin: str, query: Any = None, **context: Any) -> HttpResponse:
    """`twin` is the route under /api/v1 that gives the same as JSON, when it is asked the same `query`."""
    asked = urlencode(query.model_dump(exclude_defaults=True), doseq=True) if query else ""
    return render(request, f"runs/{template}.html", context | {"twin": f"/api/v1/{twin}{asked and '?'}{asked}"})
