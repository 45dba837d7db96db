from typing import Literal
from uuid import UUID

from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from pydantic.alias_generators import to_camel
from rest_framework.request import Request

from attestations.api.case_records import CaseDetail, CaseReply
from attestations.drafts import (
    AttestationDraft,
    GpuName,
    Nanoseconds,
    ReportDraft,
    RequiredText,
    Samples,
    Summary,
    WebLink,
)
from attestations.models import Contribution
from attestations.moderation import filing
from attestations.moderation.steps import case_numbered, no_such_case
from attestations.published import published_on, records_of
from attestations.vocabulary import AttestationType, Kind
from kernelindex.accounts.models import Scope, User
from kernelindex.api.authentication import key_with
from kernelindex.api.paging import PageQuery, query_parameters
from kernelindex.api.problem_details import replies
from kernelindex.api.shapes import Input, Shape, parse, reply
from kernelindex.api.views import Endpoint
from runs.api.runs import RUN_PARAMETER
from runs.records.addresses import Reference
from runs.records.build import run_record
from runs.records.run import AttestationRecord

_REFUSALS = (400, 403, 404, 429, 451)


class Filed(CaseReply):
    filed: Literal[True] = True
    id: UUID
    run_id: UUID

    @classmethod
    def of(cls, contribution: Contribution, author: User) -> "Filed":
        case = CaseDetail.of(case_numbered(contribution.case_id), author, moderating=False)
        assert case.run_id
        return cls(id=contribution.uuid, run_id=case.run_id, case=case)


class AttestationList(Shape):
    attestations: list[AttestationRecord]
    next_cursor: str | None


class AttestationChanges(Input):
    """The fields to change. The others stay as they are."""

    type: AttestationType | None = None
    body: RequiredText | None = None
    evidence_url: WebLink = ""
    observed_ns: Nanoseconds | None = None
    samples_ns: Samples = []
    gpu: GpuName = ""
    environment_summary: Summary = ""


class AttestationsEndpoint(Endpoint):
    @extend_schema(
        operation_id="listAttestations",
        summary="A run's approved attestations",
        parameters=[RUN_PARAMETER, *query_parameters(PageQuery)],
        responses=replies({200: AttestationList}, 400, 404, 451),
    )
    def get(self, request: Request, reference: Reference) -> HttpResponse:
        run = run_record(reference, timezone.now().date(), with_attestations=False)
        found, cursor = self.query(PageQuery).page(published_on(run.row_id))
        return reply(AttestationList(attestations=records_of(found, run), next_cursor=cursor))

    @extend_schema(
        operation_id="fileAttestation",
        summary="File an attestation. Sending the same one again gives the same case",
        parameters=[RUN_PARAMETER],
        request=AttestationDraft,
        responses=replies({201: Filed}, *_REFUSALS),
    )
    def post(self, request: Request, reference: Reference) -> HttpResponse:
        author = key_with(request, Scope.CONTRIBUTE).user
        return reply(Filed.of(filing.file_attestation(author, reference, self.body(AttestationDraft)), author), 201)


class AttestationEndpoint(Endpoint):
    @extend_schema(
        operation_id="editAttestation",
        summary="Edit your attestation. Approved text stays public until the edit is approved",
        request=AttestationChanges,
        responses=replies({200: Filed}, 409, *_REFUSALS),
    )
    def patch(self, request: Request, attestation_id: UUID) -> HttpResponse:
        author = key_with(request, Scope.CONTRIBUTE).user
        own = author.contributions.filter(uuid=attestation_id, case__kind=Kind.ATTESTATION).first()
        if own is None or own.latest is None:
            raise no_such_case()
        current = {to_camel(name): value for name, value in filing.draft_of(own.latest).items()}
        draft = parse(AttestationDraft, current | self.body(AttestationChanges).model_dump(exclude_unset=True))
        return reply(Filed.of(filing.edit_attestation(author, own.case_id, draft), author))


class ReportsEndpoint(Endpoint):
    @extend_schema(
        operation_id="fileReport",
        summary="Report a run. Only moderators see who reported it, and what they wrote",
        parameters=[RUN_PARAMETER],
        request=ReportDraft,
        responses=replies({201: Filed}, *_REFUSALS),
    )
    def post(self, request: Request, reference: Reference) -> HttpResponse:
        author = key_with(request, Scope.CONTRIBUTE).user
        return reply(Filed.of(filing.file_report(author, reference, self.body(ReportDraft)), author), 201)
