from http import HTTPStatus
from uuid import UUID

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request

from attestations.submissions import uploads
from attestations.submissions.records import SubmissionRecord
from kernelindex.accounts.models import Scope
from kernelindex.api.authentication import key_with
from kernelindex.api.problem_details import replies
from kernelindex.api.shapes import reply
from kernelindex.api.views import Endpoint
from kernelindex.refusals import InvalidFields
from runs.catalog.options import OPTIONS

_FIELDS = {
    "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
    "license": {"type": "string", "description": "An SPDX expression."},
    "note": {"type": "string", "description": "For the moderators."},
    **{name: {"type": "string", "description": option.meaning} for name, option in OPTIONS.items()},
}


class SubmissionsEndpoint(Endpoint):
    parser_classes = [MultiPartParser]

    @extend_schema(
        operation_id="submitResults",
        summary="Upload result files. A job reads them; follow it at the Location",
        request={
            "multipart/form-data": {
                "type": "object",
                "properties": _FIELDS,
                "required": ["files", "license", "machine"],
            }
        },
        responses=replies({202: SubmissionRecord}, 400, 403, 413, 415, 429),
    )
    def post(self, request: Request) -> HttpResponse:
        author = key_with(request, Scope.CONTRIBUTE).user
        if unknown := set(request.data) - set(_FIELDS):
            raise InvalidFields(dict.fromkeys(unknown, "This is not a known field."))
        submission = uploads.submit(author, request.FILES.getlist("files"), request.POST)
        response = reply(SubmissionRecord.of(submission), HTTPStatus.ACCEPTED)
        response["Location"] = f"{request.path}/{submission.uuid}"
        return response


class SubmissionEndpoint(Endpoint):
    @extend_schema(
        operation_id="getSubmission",
        summary="A submission's progress and preview",
        responses=replies({200: SubmissionRecord}, 404),
    )
    def get(self, request: Request, submission_id: UUID) -> HttpResponse:
        key = key_with(request, Scope.READ)
        return reply(
            SubmissionRecord.of(
                uploads.submission_for(key.user, submission_id, moderating=Scope.MODERATE in key.scopes)
            )
        )
