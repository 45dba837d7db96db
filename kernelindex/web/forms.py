"""How every form on the site is drawn and submitted."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any, TypeVar

from django import forms
from django.conf import settings
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_http_methods

from kernelindex.web.typed import restore_typed
from runs.refusals import InvalidFields, Refusal

form_page = require_http_methods(["GET", "HEAD", "POST"])


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class OneFile(forms.FileInput):
    def get_context(self, *args: Any) -> dict[str, Any]:
        """Add the upload limit as an attribute, so that the page's script can check it before sending."""
        context = super().get_context(*args)
        context["widget"]["attrs"]["data-max-bytes"] = settings.MAX_UPLOAD_BYTES
        return context


class ManyFiles(OneFile):
    allow_multiple_selected = True


class Form(forms.Form):
    refusal: Refusal | None = None

    @property
    def status(self) -> int:
        """Return the HTTP status for a page that shows this form."""
        if self.refusal:
            return self.refusal.status
        return HTTPStatus.BAD_REQUEST if self.errors else HTTPStatus.OK


AnyForm = TypeVar("AnyForm", bound=Form)


def form_for(request: HttpRequest, kind: type[AnyForm], **options: Any) -> AnyForm:
    """Return a form bound to the POST data, or else an unbound one with what was typed before a redirect."""
    if request.method == "POST":
        return kind(data=request.POST, files=request.FILES, **options)
    form = kind(**options)
    restore_typed(request, form)
    return form


def submit(form: Form, act: Callable[[dict[str, Any]], HttpResponse]) -> HttpResponse | None:
    """Call `act` with a valid form's data and return its response. Return None if the form must be shown again.

    A refusal from `act` becomes the form's errors, so that the page shows it and keeps what was typed.
    """
    if not form.is_valid():
        return None
    try:
        return act(form.cleaned_data)
    except Refusal as refusal:
        form.refusal = refusal
        errors = refusal.errors if isinstance(refusal, InvalidFields) else {"": refusal.message}
        for field, message in errors.items():
            form.add_error(field if field in form.fields else None, message)
        return None
