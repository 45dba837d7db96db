"""Every API error is an RFC 9457 problem document with a stable `code`."""

from http import HTTPStatus
from typing import Any

from django.http import HttpResponse, JsonResponse
from drf_spectacular.utils import OpenApiResponse
from rest_framework import exceptions

from runs.refusals import InvalidFields, Refusal, Withdrawn
from runs.replies.general import ProblemDetails

MEDIA_TYPE = "application/problem+json"


def problem(refusal: Refusal) -> HttpResponse:
    document = ProblemDetails(
        title=refusal.status.phrase,
        status=refusal.status,
        code=refusal.code,
        detail=refusal.message,
        errors=refusal.errors if isinstance(refusal, InvalidFields) else None,
        digest=refusal.digest if isinstance(refusal, Withdrawn) else None,
    )
    body = document.model_dump(exclude_none=True)
    return JsonResponse(body, content_type=MEDIA_TYPE, status=refusal.status, headers=refusal.headers)


def handle_exception(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    if isinstance(error, Refusal):
        return problem(error)
    if not isinstance(error, exceptions.APIException):
        return None
    refusal = Refusal(str(error.detail), code=error.default_code)
    refusal.status = HTTPStatus(error.status_code)
    response = problem(refusal)
    if refusal.status is HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    return response


def replies(successes: dict[Any, Any], *errors: int) -> dict[Any, Any]:
    """A route's replies for OpenAPI. Any route can refuse a malformed request, a bad key, or one too many."""
    problems = {
        (code, MEDIA_TYPE): OpenApiResponse(ProblemDetails, HTTPStatus(code).phrase)
        for code in sorted({400, 401, 429, *errors})
    }
    return {**successes, **problems}
