"""A read-only route made from the function that builds a page's data."""

import re
from collections.abc import Callable
from typing import Any, get_type_hints

from django.http import HttpResponse
from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from rest_framework.request import Request

from kernelindex.api.paging import query_parameters
from kernelindex.api.problem_details import replies
from kernelindex.api.shapes import reply
from kernelindex.api.views import Endpoint
from kernelindex.web.caching import public_page


def twin(route: str, operation_id: str, build: Callable[..., BaseModel], summary: str, *errors: int) -> URLPattern:
    """`build` takes the route's parameters, and maybe a `query`. Its annotations describe the route to OpenAPI."""
    hints = get_type_hints(build)
    query = hints.get("query")

    class Twin(Endpoint):
        @extend_schema(
            operation_id=operation_id,
            summary=summary,
            parameters=query_parameters(query) if query else [],
            responses=replies({200: hints["return"]}, *errors),
        )
        def get(self, request: Request, **parameters: Any) -> HttpResponse:
            return reply(build(**parameters | ({"query": self.query(query)} if query else {})))

    name = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", operation_id)
    return path(route, public_page(Twin.as_view()), name=f"api_{name}")
