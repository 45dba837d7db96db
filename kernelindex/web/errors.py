"""Error replies: a page for people, a problem document under /api."""

import logging
import sys
from collections.abc import Callable
from http import HTTPStatus

from django.contrib import messages
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string

from kernelindex.api.problem_details import problem
from kernelindex.web.typed import keep_typed, referring_page
from kernelindex.web.uploads import limit_upload
from runs.refusals import Busy, DiskFull, Forbidden, NotFound, Refusal, is_full_disk

logger = logging.getLogger(__name__)

_HEADINGS = {
    HTTPStatus.SERVICE_UNAVAILABLE: "Back in a moment",
    HTTPStatus.BAD_REQUEST: "That request cannot be used",
    HTTPStatus.FORBIDDEN: "Not allowed",
    HTTPStatus.NOT_FOUND: "Not found",
    HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS: "Withdrawn",
    HTTPStatus.INTERNAL_SERVER_ERROR: "Something went wrong",
}


class _ServerFault(Refusal):
    status = HTTPStatus.INTERNAL_SERVER_ERROR
    code = "server_error"


class _DatabaseUnavailable(_ServerFault):
    status = HTTPStatus.SERVICE_UNAVAILABLE
    code = "database_unavailable"

    def __init__(self) -> None:
        super().__init__("The database is away or busy. Try again in a moment: a contribution sent twice is kept once.")
        self.headers["Retry-After"] = "5"


def refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """Return a refusal as a response: a problem document under /api, and an error page elsewhere."""
    if request.path == "/api" or request.path.startswith("/api/"):
        return problem(refusal)
    context = {"heading": _HEADINGS.get(refusal.status, refusal.status.phrase), "refusal": refusal}
    # Showing who is signed in takes the database, which may be what failed, or is overworked.
    show_user = hasattr(request, "user") and not isinstance(refusal, _ServerFault | Busy)
    page = render_to_string("error.html", context, request if show_user else None)
    return HttpResponse(page, status=refusal.status, headers=refusal.headers)


class RefusalMiddleware:
    """Rejects oversized uploads, and turns refusals, database outages and a full disk into error responses."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if refusal := limit_upload(request):
            return refuse(request, refusal)
        return self.get_response(request)

    def process_view(self, request: HttpRequest, *view: object) -> HttpResponse | None:
        """Reject a URL that holds a NUL character, which PostgreSQL refuses even in a comparison."""
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return refuse(request, Refusal("The address holds a NUL character."))
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, OperationalError | InterfaceError):
            logger.warning("The database cannot be used: %s", exception, exc_info=exception)
            return refuse(request, _DatabaseUnavailable())
        if is_full_disk(exception):
            logger.error("The disk is full: %s", exception)
            return refuse(request, DiskFull())
        return refuse(request, exception) if isinstance(exception, Refusal) else None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return refuse(request, Refusal("This site does not answer to that host name. Its operator can set SITE_URL."))
    if isinstance(exception, RequestDataTooBig):
        return refuse(request, Refusal("The request is larger than this site accepts."))
    return refuse(request, Refusal("The request is malformed."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, Forbidden("Your account is not allowed to do this."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, NotFound("Nothing has this address. Check that it was copied whole."))


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OperationalError | InterfaceError):  # in a middleware
        return refuse(request, _DatabaseUnavailable())
    if is_full_disk(sys.exception() or Exception()):
        return refuse(request, DiskFull())
    return refuse(request, _ServerFault("The fault is ours, and it has been logged. Please try again."))


def form_expired(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Handle a CSRF failure: send a same-origin form back with what was typed, and refuse any other."""
    # Signing in again in another tab renews the token. Data posted from another site is never kept.
    if request.COOKIES and request.headers.get("Origin") == f"{request.scheme}://{request.get_host()}":
        page = referring_page(request)
        keep_typed(request, page)
        messages.warning(request, "That page had expired, so nothing was sent. Check the form, and send it again.")
        return redirect(page)
    message = "The form has expired, or cookies are off. Go back, copy what you typed, and reload the page."
    return refuse(request, Forbidden(message))
