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
    """Return a refusal as a problem document response."""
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
    """Turn a Refusal or a DRF exception into a problem document. Return None for others, which DRF re-raises."""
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
    """Return a route's responses for OpenAPI. 400, 401 and 429 are always included, since any route can give them."""
    problems = {
        (code, MEDIA_TYPE): OpenApiResponse(ProblemDetails, HTTPStatus(code).phrase)
        for code in sorted({400, 401, 429, *errors})
    }
    return {**successes, **problems}
