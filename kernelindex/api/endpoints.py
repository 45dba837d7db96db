"""Routes made from functions, whose annotations both check a request and describe it to OpenAPI.

DRF does the authentication, throttling, parsing, errors and OpenAPI. Only its serializers are replaced, by pydantic
models: the toolkit, which has no Django, reads replies with the same classes, and pages are drawn from them too.
"""

from collections.abc import Callable
from typing import Any, get_type_hints

from django.http import HttpResponse, HttpResponseBase
from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from kernelindex.accounts.models import Scope
from kernelindex.api.authentication import require_key
from kernelindex.api.bodies import parse, parse_query, reply
from kernelindex.api.paging import query_parameters
from kernelindex.api.problem_details import replies
from kernelindex.web.caching import public_page

PREFIX = "api/v1/"
Method = dict[str, Any]  # an APIView's handler, keyed by its name, such as "get"


class _AlwaysJson(DefaultContentNegotiation):
    """Ignores `Accept` and picks JSON, so that a cached reply and a fresh one always agree."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


def request_body(request: Request) -> Any:
    """Return the request's parsed body. Raise ParseError if it is nested too deeply."""
    try:
        return request.data
    except RecursionError:
        raise ParseError("The JSON is nested too deeply.") from None


def api_method(
    verb: str,
    operation_id: str,
    summary: str,
    *errors: int,
    status: int = 200,
    scope: Scope | None = None,
    for_projects: bool = False,
    **schema: Any,
) -> Callable[[Callable[..., Any]], Method]:
    """Return a decorator that turns a function into one HTTP method of an `endpoint`.

    Besides its route's parameters, the function may take `request`, `query`, `body`, and with a scope, `key`. It
    returns a pydantic model, a whole response, or None for an empty one.

    `schema` overrides the arguments to `extend_schema`. A key that is limited to a project is accepted only with
    `for_projects`, and the function then has to keep it to that project.
    """

    def describe(function: Callable[..., Any]) -> Method:
        hints = get_type_hints(function)
        query, body, returned = hints.get("query"), hints.get("body"), hints["return"]
        parameters = [
            item
            for hint in get_type_hints(function, include_extras=True).values()
            for item in getattr(hint, "__metadata__", ())
        ]
        parameters += query_parameters(query) if query else []
        inferred: Any = {
            "parameters": parameters,
            "request": body,
            "responses": replies({status: returned if issubclass(returned, BaseModel) else None}, *errors),
        }

        @extend_schema(operation_id=operation_id, summary=summary, **(inferred | schema))
        def method(view: APIView, request: Request, **arguments: Any) -> HttpResponseBase:
            arguments |= {"request": request, "key": scope and require_key(request, scope, for_projects=for_projects)}
            arguments["query"] = query and parse_query(query, request.query_params)
            arguments["body"] = body and parse(body, request_body(request))
            result = function(**{name: value for name, value in arguments.items() if name in hints})
            if isinstance(result, BaseModel):
                return reply(result, status)
            return result or HttpResponse(status=status)

        return {verb.lower(): method}

    return describe


def endpoint(
    route: str, name: str, *methods: Method, is_cached: bool = True, prefix: str = PREFIX, **attributes: Any
) -> URLPattern:
    """Return the URL pattern for some `api_method`s. `attributes` are those of its `APIView`."""
    attributes |= {"content_negotiation_class": _AlwaysJson, "metadata_class": None}
    view: Any = type("Endpoint", (APIView,), attributes | {verb: f for method in methods for verb, f in method.items()})
    return path(prefix + route, public_page(view.as_view()) if is_cached else view.as_view(), name=name)
