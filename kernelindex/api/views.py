from dataclasses import astuple
from functools import cache
from typing import Any

from django.http import JsonResponse
from drf_spectacular.generators import SchemaGenerator

from kernelindex import hooks
from kernelindex.accounts.models import ApiKey, Scope
from kernelindex.api.endpoints import api_method
from runs.replies.general import Me


def key_in_use(key: ApiKey) -> Me:
    """Describe an API key, its owner, and the owner's daily quota."""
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


me = api_method("GET", "getMe", "The key in use, and its owner", scope=Scope.READ, for_projects=True)(key_in_use)


@cache
def openapi_document() -> dict[str, Any]:
    document: dict[str, Any] = SchemaGenerator().get_schema(request=None, public=True)
    return document


@api_method("GET", "getOpenApi", "This document", exclude=True)
def openapi() -> JsonResponse:
    return JsonResponse(openapi_document())
