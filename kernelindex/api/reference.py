"""The OpenAPI document as a page. Swagger UI and ReDoc are blank without JavaScript, so the server draws it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.html import format_html, format_html_join
from django.views.decorators.http import require_safe

from kernelindex.api.views import openapi_document
from kernelindex.web.caching import public_page


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return format_html('<a href="#{0}">{0}</a>', schema["$ref"].rpartition("/")[2])
    if options := schema.get("anyOf"):
        return format_html_join(" or ", "{}", ([_type(option)] for option in options if option.get("maxLength") != 0))
    if isinstance(schema.get("type"), list):
        return " or ".join(schema["type"])
    if schema.get("type") == "array":
        return format_html("list of {}", _type(schema.get("items", {})))
    return " | ".join(map(str, schema.get("enum", []))) or str(schema.get("format") or schema.get("type", "any"))


def _fields(schema: dict[str, Any]) -> list[tuple[str, str, str]]:
    return [(name, _type(field), field.get("description", "")) for name, field in schema.get("properties", {}).items()]


def _route(path: str, method: str, operation: dict[str, Any]) -> dict[str, Any]:
    bodies = [media["schema"] for media in operation.get("requestBody", {}).get("content", {}).values()]
    body = bodies[0] if bodies else {}
    parameters = [(p["name"], _type(p["schema"]), p.get("description", "")) for p in operation.get("parameters", [])]
    replies = {
        status: next((_type(media["schema"]) for media in reply.get("content", {}).values()), "no body")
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


@require_safe
@public_page
def page(request: HttpRequest) -> HttpResponse:
    document = openapi_document()
    context = {
        "routes": [_route(path, *item) for path, methods in document["paths"].items() for item in methods.items()],
        "schemas": [
            (name, _fields(schema), None if "properties" in schema else _type(schema))
            for name, schema in document["components"]["schemas"].items()
        ],
    }
    return render(request, "api.html", context)
