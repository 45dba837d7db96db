from typing import Any, Literal
from uuid import UUID

from django.utils import timezone
from pydantic import Field
from pydantic.alias_generators import to_camel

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
from attestations.moderation.case_records import CaseDetail, CaseReply
from attestations.moderation.steps import case_by_id, no_such_case
from attestations.texts import filing
from attestations.texts.published import published_on, records_of
from attestations.vocabulary import AttestationType, Kind
from kernelindex.accounts.models import ApiKey, Scope, User
from kernelindex.api.bodies import parse
from kernelindex.api.endpoints import api_method
from kernelindex.api.paging import PageQuery
from runs.replies.base import ApiInput, ApiModel
from runs.replies.run import AttestationRecord
from runs.site.browse.api import RunInPath
from runs.site.browse.run_records import run_record

_REFUSALS = (403, 404, 451)
_FILING: dict[str, Any] = {"status": 201, "scope": Scope.CONTRIBUTE}


class Filed(CaseReply):
    filed: Literal[True] = True
    id: UUID
    run_id: UUID

    @classmethod
    def of(cls, contribution: Contribution, author: User) -> "Filed":
        case = CaseDetail.of(case_by_id(contribution.case_id), author, moderating=False)
        assert case.run_id
        return cls(id=contribution.uuid, run_id=case.run_id, case=case)


class AttestationList(ApiModel):
    attestations: list[AttestationRecord]
    next_cursor: str | None


class AttestationChanges(ApiInput):
    """The fields to change. The others stay as they are."""

    type: AttestationType | None = None
    body: RequiredText | None = None
    evidence_url: WebLink = ""
    observed_ns: Nanoseconds | None = None
    samples_ns: Samples = []
    gpu: GpuName = ""
    environment_summary: Summary = ""
    version: int | None = Field(None, description="The case's, when you read it. An edit made since gives a 409.")


@api_method("GET", "listAttestations", "A run's approved attestations", 404, 451)
def list_attestations(reference: RunInPath, query: PageQuery) -> AttestationList:
    run = run_record(reference, timezone.now().date(), with_attestations=False)
    found, cursor = query.page(published_on(run.row_id))
    return AttestationList(attestations=records_of(found, run), next_cursor=cursor)


@api_method("POST", "fileAttestation", "File an attestation. Sent again, it gives the same case", *_REFUSALS, **_FILING)
def attest(key: ApiKey, reference: RunInPath, body: AttestationDraft) -> Filed:
    return Filed.of(filing.file_attestation(key.user, reference, body), key.user)


@api_method("PATCH", "editAttestation", "Edit yours. Approved text stays up", 409, *_REFUSALS, scope=Scope.CONTRIBUTE)
def edit(key: ApiKey, attestation_id: UUID, body: AttestationChanges) -> Filed:
    own = key.user.contributions.filter(uuid=attestation_id, case__kind=Kind.ATTESTATION).first()
    if own is None or own.latest is None:
        raise no_such_case()
    current = {to_camel(name): value for name, value in filing.draft_of(own.latest).items()}
    draft = parse(AttestationDraft, current | body.model_dump(exclude_unset=True, exclude={"version"}))
    return Filed.of(filing.edit_attestation(key.user, own.case_id, draft, body.version), key.user)


@api_method(
    "POST", "fileReport", "Report a run. Only moderators see who did, and what they wrote", *_REFUSALS, **_FILING
)
def report(key: ApiKey, reference: RunInPath, body: ReportDraft) -> Filed:
    return Filed.of(filing.file_report(key.user, reference, body), key.user)
