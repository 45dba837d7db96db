"""The OpenAPI document as a page. Swagger UI and ReDoc are blank without JavaScript, so the server draws it."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from kernelindex.api.views import openapi_document
from kernelindex.web.caching import public_page


def _describe_type(schema: dict[str, Any]) -> list[tuple[str, bool]]:
    """Describe a schema's type as (text, is_link) pairs. A link names a type that the page documents."""
    if "$ref" in schema:
        return [(schema["$ref"].rpartition("/")[2], True)]
    if options := schema.get("anyOf"):
        words: list[tuple[str, bool]] = []
        for option in options:
            if option.get("maxLength") != 0:  # leave out the empty string, which counts as absent
                words += [("or", False), *_describe_type(option)]
        return words[1:]
    if (kind := schema.get("type", "any")) == "array":
        return [("list of", False), *_describe_type(schema.get("items", {}))]
    named = " or ".join(kind) if isinstance(kind, list) else schema.get("format") or kind
    return [(" | ".join(map(str, schema.get("enum", []))) or named, False)]


def _fields(schema: dict[str, Any]) -> list[tuple[Any, ...]]:
    """Return (name, type, description) for each of a schema's properties."""
    return [
        (name, _describe_type(field), field.get("description", ""))
        for name, field in schema.get("properties", {}).items()
    ]


def _route(path: str, method: str, operation: dict[str, Any]) -> dict[str, Any]:
    """Return the template context for one OpenAPI operation."""
    bodies = [media["schema"] for media in operation.get("requestBody", {}).get("content", {}).values()]
    body = bodies[0] if bodies else {}
    parameters = [
        (p["name"], _describe_type(p["schema"]), p.get("description", "")) for p in operation.get("parameters", [])
    ]
    replies = {
        status: next(
            (_describe_type(media["schema"]) for media in reply.get("content", {}).values()), [("no body", False)]
        )
        for status, reply in operation["responses"].items()
    }
    return {
        **operation,
        "title": f"{method.upper()} {path}",
        "fields": parameters + _fields(body),
        "body": _describe_type(body) if "$ref" in body else None,
        "successes": [(status, kind) for status, kind in replies.items() if status < "300"],
        "errors": ", ".join(status for status in replies if status >= "400"),
    }


@cache
def _reference() -> str:
    """Render the reference as HTML. It is cached, since it changes only with the release."""
    document = openapi_document()
    paths = sorted(document["paths"].items(), key=lambda item: not item[0].startswith("/api/v1/"))
    context = {
        "routes": [_route(path, *item) for path, methods in paths for item in methods.items()],
        "schemas": [
            (name, _fields(schema), None if "properties" in schema else _describe_type(schema))
            for name, schema in document["components"]["schemas"].items()
        ],
    }
    return render_to_string("api/reference.html", context)


@require_safe
@public_page
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "api/page.html", {"reference": _reference()})
