"""The OpenAPI document as a page. Swagger UI and ReDoc are blank without JavaScript, so the server draws it."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from kernelindex.api.views import openapi_document
from kernelindex.web.caching import public_page


def _type(schema: dict[str, Any]) -> list[tuple[str, bool]]:
    """Its words, and whether each names a type that the page describes."""
    if "$ref" in schema:
        return [(schema["$ref"].rpartition("/")[2], True)]
    if options := schema.get("anyOf"):
        return [word for option in options if option.get("maxLength") != 0 for word in (("or", False), *_type(option))][
            1:
        ]
    if (kind := schema.get("type", "any")) == "array":
        return [("list of", False), *_type(schema.get("items", {}))]
    named = " or ".join(kind) if isinstance(kind, list) else schema.get("format") or kind
    return [(" | ".join(map(str, schema.get("enum", []))) or named, False)]


def _fields(schema: dict[str, Any]) -> list[tuple[Any, ...]]:
    return [(name, _type(field), field.get("description", "")) for name, field in schema.get("properties", {}).items()]


def _route(path: str, method: str, operation: dict[str, Any]) -> dict[str, Any]:
    bodies = [media["schema"] for media in operation.get("requestBody", {}).get("content", {}).values()]
    body = bodies[0] if bodies else {}
    parameters = [(p["name"], _type(p["schema"]), p.get("description", "")) for p in operation.get("parameters", [])]
    replies = {
        status: next((_type(media["schema"]) for media in reply.get("content", {}).values()), [("no body", False)])
        for status, reply in operation["responses"].items()
    }
    return {
        **operation,
        "title": f"{method.upper()} {path}",
        "fields": parameters + _fields(body),
        "body": _type(body) if "$ref" in body else None,
        "successes": [(status, kind) for status, kind in replies.items() if status < "300"],
        "errors": ", ".join(status for status in replies if status >= "400"),
    }


@cache
def _reference() -> str:
    """It changes only with the release."""
    document = openapi_document()
    paths = sorted(document["paths"].items(), key=lambda item: not item[0].startswith("/api/v1/"))
    context = {
        "routes": [_route(path, *item) for path, methods in paths for item in methods.items()],
        "schemas": [
            (name, _fields(schema), None if "properties" in schema else _type(schema))
            for name, schema in document["components"]["schemas"].items()
        ],
    }
    return render_to_string("api/reference.html", context)


@require_safe
@public_page
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "api/page.html", {"reference": _reference()})
