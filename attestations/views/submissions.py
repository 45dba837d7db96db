"""Uploading results, and following them."""

from typing import Any
from uuid import UUID

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from pydantic_core import to_json

from attestations.models import Submission
from attestations.models.submissions import Stage
from attestations.moderation.steps import outcomes_for
from attestations.submissions import uploads
from attestations.submissions.forms import DetailsForm, SubmitForm
from attestations.submissions.preview import manifests_of
from attestations.views.contribute import signed_in
from attestations.vocabulary import State
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, refusal_of
from kernelindex.api.shapes import Input
from kernelindex.refusals import NotFound
from kernelindex.web.forms import form_page, submit
from kernelindex.web.pages import query_of
from runs.importers.spool import read_spool


class SubmitQuery(Input):
    like: UUID | None = None  # an earlier submission, whose details fill the form


def _details(submission: Submission) -> dict[str, Any]:
    return {**submission.options, "license": submission.source.licence, "note": submission.note}


@form_page
@signed_in
def submit_page(request: HttpRequest, user: User) -> HttpResponse:
    earlier = query_of(request, SubmitQuery).like
    initial = _details(uploads.submission_for(user, earlier, moderating=False)) if earlier else {}
    form = SubmitForm(request.POST, request.FILES) if request.method == "POST" else SubmitForm(initial=initial)

    def upload(fields: dict[str, Any]) -> HttpResponse:
        return redirect(uploads.submit(user, fields["files"], fields))

    if response := submit(form, upload):
        return response
    obstacle = refusal_of(user, Permission.CONTRIBUTE)
    context = {"form": form, "obstacle": None if form.refusal else obstacle}
    return render(request, "attestations/submit.html", context, status=obstacle.status if obstacle else form.status)


@form_page
@signed_in
def page(request: HttpRequest, user: User, submission_id: UUID) -> HttpResponse:
    submission = uploads.submission_for(user, submission_id)
    form = DetailsForm(request.POST or None, initial=_details(submission))
    if response := submit(form, lambda fields: redirect(uploads.correct(user, submission, fields))):
        return response
    outcomes = outcomes_for(submission.case, user) if submission.case else []
    context = {"submission": submission, "form": form, "outcome": outcomes[-1] if outcomes else None}
    response = render(request, "attestations/submission.html", context, status=form.status)
    is_approved = submission.case and submission.case.state == State.APPROVED
    if submission.stage == Stage.READING or (is_approved and submission.stage != Stage.PUBLISHED):
        response["Refresh"] = "2"  # a job is at work, and this needs no script
    return response


@require_safe
@signed_in
def upload(request: HttpRequest, user: User, submission_id: UUID, upload_id: int) -> HttpResponseBase:
    found = uploads.submission_for(user, submission_id).uploads.filter(pk=upload_id).first()
    if found is None:
        raise NotFound("This submission has no such file.")
    return FileResponse(
        found.file.open(), as_attachment=True, filename=found.name, content_type="application/octet-stream"
    )


@require_safe
@signed_in
def manifests(request: HttpRequest, user: User, submission_id: UUID) -> HttpResponseBase:
    """Everything that approval would publish, a run to a line."""
    submission = uploads.submission_for(user, submission_id)
    if not submission.spool:
        raise NotFound("No runs have been read from this submission.")

    def lines() -> Any:
        with submission.spool.open() as spool:
            yield from (to_json(manifests_of(entry)) + b"\n" for entry in read_spool(spool))

    headers = {"Content-Disposition": 'attachment; filename="runs.jsonl"'}
    return StreamingHttpResponse(lines(), content_type="application/jsonl", headers=headers)
