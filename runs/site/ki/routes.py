"""Declares a route of the kernelindex.com-compatible API."""

from collections.abc import Callable
from typing import Any

from django.urls import URLPattern
from pydantic.alias_generators import to_snake

from kernelindex.api.dialect import PREFIX
from kernelindex.api.endpoints import api_method, endpoint


def route(
    verb: str, path: str, name: str, build: Callable[..., Any], summary: str, *errors: int, **more: Any
) -> URLPattern:
    """Return the URL pattern that serves `build`, with `name` in both its URL name and its OpenAPI operation id."""
    method = api_method(verb, f"ki{name}", summary, *errors, tags=["kernelindex.com's dialect"], **more)(build)
    return endpoint(path, f"ki_{to_snake(name)}", method, prefix=PREFIX)
