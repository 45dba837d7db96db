"""The pages for filing an attestation or a report, and for editing an attestation."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from attestations.drafts import AttestationDraft, ReportDraft
from attestations.forms import AttestationForm, EditForm, ReportForm
from attestations.moderation.steps import case_by_id, contribution_of, no_such_case, transition_for
from attestations.moderation.views.case_text import record_if_public
from attestations.texts import filing
from attestations.vocabulary import Action, State
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, page_needs, refusal_of
from kernelindex.api.bodies import parse
from kernelindex.web.forms import Form, form_for, form_page, submit
from runs.evidence.durations import format_duration
from runs.evidence.gpus import KNOWN_GPUS
from runs.manifests.references import Reference
from runs.site.browse.run_records import run_record

# Not Permission.CONTRIBUTE: someone who may not contribute is told so above the form, and keeps what they typed.
signed_in = page_needs(Permission.OWN_ACCOUNT)


def _form_page(request: HttpRequest, template: str, form: Form, reference: Reference, **more: Any) -> HttpResponse:
    record = run_record(reference, timezone.now().date(), with_attestations=False)
    obstacle = refusal_of(request.user, Permission.CONTRIBUTE)
    context = {
        "form": form if form.is_bound or not obstacle else None,
        "record": record,
        "obstacle": None if form.refusal else obstacle,
        **more,
    }
    context["known_gpus"] = dict.fromkeys([record.hardware.name, *KNOWN_GPUS])
    status = obstacle.status if obstacle else form.status
    return render(request, template, context, status=status)


@form_page
@signed_in
def attest(request: HttpRequest, user: User, reference: Reference) -> HttpResponse:
    form = form_for(request, AttestationForm)

    def file(fields: dict[str, Any]) -> HttpResponse:
        case = filing.file_attestation(user, reference, parse(AttestationDraft, fields)).case
        if case.state != State.PENDING:
            messages.info(request, "You have sent exactly this before. Here is its case.")
            return redirect(case)
        messages.success(request, "Thank you. A moderator will review it, and you will get an e-mail.")
        return redirect("run", reference)

    return submit(form, file) or _form_page(request, "attestations/texts/attest.html", form, reference)


@form_page
@signed_in
def report(request: HttpRequest, user: User, reference: Reference) -> HttpResponse:
    form = form_for(request, ReportForm)

    def file(fields: dict[str, Any]) -> HttpResponse:
        case = filing.file_report(user, reference, parse(ReportDraft, fields)).case
        if case.is_open:
            messages.success(request, "Thank you. A moderator will look into it, and you will get an e-mail.")
        else:
            messages.info(request, "You have sent exactly this before. Here is its case.")
        return redirect(case)

    return submit(form, file) or _form_page(request, "attestations/texts/report.html", form, reference)


@form_page
@signed_in
def edit(request: HttpRequest, user: User, case_id: int) -> HttpResponse:
    case = case_by_id(case_id)
    own = contribution_of(case, user)
    if own is None or own.latest is None or case.run is None:
        raise no_such_case()
    if request.method != "POST":
        transition_for(case, Action.EDIT)
    # Hiding sets an edit aside, and this is where its author gets it back.
    written = case.decisions.filter(action__in=(Action.EDIT, Action.DISCARD_EDIT)).last()
    start = (written.wording if written and written.action == Action.EDIT else None) or own.latest
    time = start.observed_ns
    initial = filing.draft_of(start) | {"observed_ns": format_duration(time) if time else ""}
    form = form_for(request, EditForm, initial=initial | {"version": case.version})

    def save(fields: dict[str, Any]) -> HttpResponse:
        if fields["observed_ns"] == time:  # samples go with the time that they sum up
            fields = fields | {"samples_ns": start.samples_ns}
        edited = filing.edit_attestation(user, case_id, parse(AttestationDraft, fields), form.base_version)
        changed = edited.latest_id != own.latest_id
        messages.success(request, "A moderator will review your edit." if changed else "Nothing was changed.")
        return redirect(case)

    if response := submit(form, save):
        return response
    overtaking = []
    if form.refusal and form.refusal.code == "version_conflict":  # show the other edit, then let them overwrite it
        overtaking = case.rules.texts(case, own, record_if_public(case))[:1]
        form.data = request.POST.dict() | {"version": case.version}
    return _form_page(
        request, "attestations/texts/attest.html", form, case.run.uuid, editing=own, overtaking=overtaking
    )
