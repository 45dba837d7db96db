"""A moderator's request for a rerun."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, page_needs
from kernelindex.web.forms import Form, form_page, submit
from runs.manifests.references import Reference
from runs.site.catalog.queries import public_run
from runs.site.models import Runner
from runs.site.reruns.leases import request_rerun
from runs.site.reruns.runners import hardware_key


class RerunForm(Form):
    hardware = forms.ChoiceField(required=False, help_text="Only the run's own GPU can verify it.")


@form_page
@page_needs(Permission.MODERATE)
def page(request: HttpRequest, moderator: User, reference: Reference) -> HttpResponse:
    run = public_run(reference)
    registered = {
        hardware_key(name): name for name in Runner.objects.filter(revoked_at=None).values_list("hardware", flat=True)
    }
    has_runner = registered.pop(hardware_key(run.group.gpu.name), None)
    form = RerunForm(request.POST if request.method == "POST" else None)
    field: Any = form.fields["hardware"]
    field.choices = [("", run.group.gpu.name), *((name, name) for name in registered.values())]

    def ask(fields: dict[str, Any]) -> HttpResponse:
        request_rerun(moderator, reference, fields["hardware"])
        messages.success(request, "It waits for a runner. Its result will be on the run's page.")
        return redirect("request_rerun", reference)

    context = {
        "run": run,
        "form": form,
        "has_runner": has_runner,
        "reruns": run.reruns.select_related("runner", "result").order_by("-pk"),
    }
    return submit(form, ask) or render(request, "reruns/rerun.html", context, status=form.status)
