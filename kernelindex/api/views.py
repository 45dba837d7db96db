from dataclasses import astuple
from functools import cache
from typing import Any

from django.http import JsonResponse
from drf_spectacular.generators import SchemaGenerator
from pydantic import Field

from kernelindex import hooks
from kernelindex.accounts.models import ApiKey, Scope
from kernelindex.api.endpoints import answers
from kernelindex.api.shapes import Shape


class Me(Shape):
    key_id: str
    scopes: list[str]
    name: str
    role: str
    project: str | None = Field(description="The only project that the key can upload to, if it is limited.")
    used_today: int | None
    quota_per_day: int | None


def key_in_use(key: ApiKey) -> Me:
    used, limit = next((astuple(allowance_of(key.user)) for allowance_of in hooks.daily_allowances), (None, None))
    return Me(
        key_id=key.key_id,
        scopes=key.scopes,
        name=key.user.name,
        role=key.user.role,
        project=key.project or None,
        used_today=used,
        quota_per_day=limit,
    )


me = answers("GET", "getMe", "The key in use, and its owner", scope=Scope.READ, for_projects=True)(key_in_use)


@cache
def openapi_document() -> dict[str, Any]:
    document: dict[str, Any] = SchemaGenerator().get_schema(request=None, public=True)
    return document


@answers("GET", "getOpenApi", "This document", exclude=True)
def openapi() -> JsonResponse:
    return JsonResponse(openapi_document())
