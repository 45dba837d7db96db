from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.urls import reverse
from rest_framework.request import Request

from attestations.submissions import uploads
from attestations.submissions.records import SubmissionRecord
from kernelindex.accounts.models import ApiKey, Scope
from kernelindex.api.endpoints import answers
from kernelindex.api.problem_details import replies
from kernelindex.api.shapes import reply
from kernelindex.refusals import InvalidFields
from runs.catalog.options import OPTIONS

_FIELDS = {
    "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
    "license": {"type": "string", "description": "An SPDX expression."},
    "note": {"type": "string", "description": "For the moderators."},
    **{name: {"type": "string", "description": option.meaning} for name, option in OPTIONS.items()},
}
_FORM = {"multipart/form-data": {"type": "object", "properties": _FIELDS, "required": ["files", "license", "machine"]}}
_SCHEMA: dict[str, Any] = {"request": _FORM, "responses": replies({202: SubmissionRecord}, 403, 413, 415)}


@answers("POST", "submitResults", "Upload result files; follow them at the Location", scope=Scope.CONTRIBUTE, **_SCHEMA)
def submit(request: Request, key: ApiKey) -> HttpResponse:
    if unknown := set(request.data) - set(_FIELDS):
        raise InvalidFields(dict.fromkeys(unknown, "This is not a known field."))
    submission = uploads.submit(key.user, request.FILES.getlist("files"), request.POST)
    response = reply(SubmissionRecord.of(submission), HTTPStatus.ACCEPTED)
    response["Location"] = reverse("api_submission", args=[submission.uuid])
    return response


@answers("GET", "getSubmission", "A submission's progress and preview", 404, scope=Scope.READ)
def get_submission(key: ApiKey, submission_id: UUID) -> SubmissionRecord:
    return SubmissionRecord.of(uploads.submission_for(key.user, submission_id, moderating=Scope.MODERATE in key.scopes))
