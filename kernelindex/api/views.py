from functools import cache
from typing import Any

from django.http import HttpResponse, JsonResponse
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from kernelindex import hooks
from kernelindex.accounts.models import Scope
from kernelindex.api.authentication import key_with
from kernelindex.api.problem_details import replies
from kernelindex.api.shapes import Parsed, Shape, parse, parse_query, reply


class _AlwaysJson(DefaultContentNegotiation):
    """There is one representation, so a cached reply and a fresh one agree whatever `Accept` says."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class Endpoint(APIView):
    content_negotiation_class = _AlwaysJson
    metadata_class = None

    def query(self, shape: type[Parsed]) -> Parsed:
        return parse_query(shape, self.request.query_params)

    def body(self, shape: type[Parsed]) -> Parsed:
        return parse(shape, self.given())

    def given(self) -> Any:
        try:
            return self.request.data
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None


class Me(Shape):
    key_id: str
    scopes: list[str]
    name: str
    role: str
    used_today: int | None
    quota_per_day: int | None


class MeEndpoint(Endpoint):
    @extend_schema(operation_id="getMe", summary="The key in use, and its owner", responses=replies({200: Me}))
    def get(self, request: Request) -> HttpResponse:
        key = key_with(request, Scope.READ)
        allowance = next((allowance_of(key.user) for allowance_of in hooks.daily_allowances), None)
        return reply(
            Me(
                key_id=key.key_id,
                scopes=key.scopes,
                name=key.user.name,
                role=key.user.role,
                used_today=allowance.used if allowance else None,
                quota_per_day=allowance.limit if allowance else None,
            )
        )


@cache
def openapi_document() -> dict[str, Any]:
    document: dict[str, Any] = SchemaGenerator().get_schema(request=None, public=True)
    return document


class OpenApiEndpoint(Endpoint):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        return JsonResponse(openapi_document())
