"""Keeps a form's data in the session across a redirect, such as to sign in again, and refills the form with it."""

import re
from collections.abc import Container
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.utils.datastructures import MultiValueDict
from django.utils.http import url_has_allowed_host_and_scheme

MAX_KEPT_LENGTH = 64_000  # for all fields together; limited since any visitor can start a session this way
_SECRET = re.compile("password|token|code")


def referring_page(request: HttpRequest) -> str:
    """Return the path and query of the page on this site that sent a POST, or else those of the request itself."""
    referrer = request.headers.get("Referer", "")
    if request.method == "POST" and url_has_allowed_host_and_scheme(referrer, {request.get_host()}):
        path = urlsplit(referrer)._replace(scheme="", netloc="").geturl()
        return path if url_has_allowed_host_and_scheme(path, None) else "/"
    return request.get_full_path()


def keep_typed(request: HttpRequest, page: str, *, without: Container[str] = ()) -> None:
    """Save the POST data in the session for `page`, without secret fields. Save nothing if it is too long."""
    fields = {name: texts for name, texts in request.POST.lists() if not _SECRET.search(name) and name not in without}
    if len(str(fields)) <= MAX_KEPT_LENGTH:
        request.session["typed"] = {"path": urlsplit(page).path, "fields": fields}


def restore_typed(request: HttpRequest, *forms: BaseForm) -> None:
    """Move any data that `keep_typed` saved for this page into the forms' initial values."""
    if request.method != "GET" or request.session.get("typed", {}).get("path") != request.path:
        return
    typed = MultiValueDict(request.session.pop("typed")["fields"])
    for form in forms:
        for name, field in form.fields.items():
            if not field.widget.value_omitted_from_data(typed, {}, name):
                form.initial[name] = field.bound_data(field.widget.value_from_datadict(typed, {}, name), None)


def sign_in_and_return(request: HttpRequest) -> HttpResponse:
    """Redirect to the sign-in page, which leads back here. Keep a POST's data for when the user returns."""
    page = referring_page(request)
    if request.method == "POST":
        keep_typed(request, page)
        messages.warning(
            request, "You were signed out, so nothing was sent. What you typed is kept for when you are back."
        )
    return redirect_to_login(page)
