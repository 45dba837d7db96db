from http import HTTPStatus

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request

from attestations.api.case_records import CaseDetail, CaseRecord, CaseReply
from attestations.drafts import DecisionDraft, Grounds, NoteDraft, Text
from attestations.models import Case
from attestations.moderation import claims, suspensions
from attestations.moderation.deciding import decide
from attestations.moderation.machine import NEEDS, PARTIES, Needs, Party
from attestations.moderation.steps import case_numbered, contribution_of, no_such_case
from attestations.queue import QueueFilters
from attestations.vocabulary import Preset
from kernelindex.accounts.models import ApiKey, Scope
from kernelindex.accounts.permissions import Permission, may
from kernelindex.api.authentication import key_with
from kernelindex.api.paging import PageQuery, query_parameters
from kernelindex.api.problem_details import replies
from kernelindex.api.shapes import Shape, parse, reply
from kernelindex.api.views import Endpoint
from kernelindex.refusals import InvalidFields
from kernelindex.web.pages import site_address


class CaseQuery(QueueFilters, PageQuery):
    mine: bool = Field(False, description="A moderator's own cases, in place of the queue.")


class CaseList(Shape):
    cases: list[CaseRecord]
    next_cursor: str | None


class DecisionRequest(DecisionDraft):
    reason: Text = Field(
        "",
        description="A short way to give the reason: a preset's code, or text. Text is the public `notice` of "
        "`dispute`, `retract`, `supersede` and `undo`, and the private `message` of any other action.",
    )

    def draft(self) -> DecisionDraft:
        fields = self.model_dump(exclude={"reason"})
        needs = NEEDS.get(self.action)
        if not self.reason:
            return parse(DecisionDraft, fields)
        target = "notice" if needs is Needs.NOTICE else "preset" if self.reason in Preset.values else "message"
        if fields[target]:
            raise InvalidFields({"reason": f"Give either this or `{target}`, not both."})
        fields[target] = self.reason
        if needs is Needs.PRESET and not fields["preset"]:
            fields["preset"] = Preset.OTHER
        return parse(DecisionDraft, fields)


def _moderates(key: ApiKey) -> bool:
    return Scope.MODERATE in key.scopes and may(key.user, Permission.MODERATE)


def _detail(key: ApiKey, case_id: int) -> CaseDetail:
    case, moderating = case_numbered(case_id), _moderates(key)
    if not (moderating or contribution_of(case, key.user)):
        raise no_such_case()
    return CaseDetail.of(case, key.user, moderating=moderating)


class CasesEndpoint(Endpoint):
    @extend_schema(
        operation_id="listCases",
        summary="A moderator's queue, or a member's own cases, oldest first",
        parameters=query_parameters(CaseQuery),
        responses=replies({200: CaseList}, 400),
    )
    def get(self, request: Request) -> HttpResponse:
        key, query = key_with(request, Scope.READ), self.query(CaseQuery)
        moderating = _moderates(key) and not query.mine
        if moderating:
            cases = query.apply(Case.objects.all(), key.user)
        else:
            cases = query.model_copy(update={"assignee": None}).apply(
                Case.objects.of_contributor(key.user), key.user, "all"
            )
        found, cursor = query.page(cases.for_listing().prefetch_related("contributions__revisions"))
        shapes = [CaseRecord.of(case, key.user, moderating=moderating) for case in found]
        return reply(CaseList(cases=shapes, next_cursor=cursor))


class CaseEndpoint(Endpoint):
    @extend_schema(operation_id="getCase", summary="One case", responses=replies({200: CaseDetail}, 404))
    def get(self, request: Request, case_id: int) -> HttpResponse:
        return reply(_detail(key_with(request, Scope.READ), case_id))


class DecisionsEndpoint(Endpoint):
    @extend_schema(
        operation_id="decideCase",
        summary="Decide a case, or withdraw or appeal your own",
        request=DecisionRequest,
        responses=replies({201: CaseReply}, 400, 403, 404, 409),
    )
    def post(self, request: Request, case_id: int) -> HttpResponse:
        key_with(request, Scope.READ)
        draft = self.body(DecisionRequest).draft()
        key = key_with(request, Scope.MODERATE if PARTIES.get(draft.action) is Party.MODERATOR else Scope.CONTRIBUTE)
        decide(key.user, case_id, draft, site_address(request))
        return reply(CaseReply(case=_detail(key, case_id)), HTTPStatus.CREATED)


class ClaimEndpoint(Endpoint):
    @extend_schema(
        operation_id="claimCase",
        summary="Claim a case for half an hour",
        request=None,
        responses=replies({200: CaseReply}, 403, 404, 409),
    )
    def put(self, request: Request, case_id: int) -> HttpResponse:
        key = key_with(request, Scope.MODERATE)
        claims.claim_case(key.user, case_id)
        return reply(CaseReply(case=_detail(key, case_id)))

    @extend_schema(
        operation_id="releaseCase", summary="Release a claim", responses=replies({200: CaseReply}, 403, 404, 409)
    )
    def delete(self, request: Request, case_id: int) -> HttpResponse:
        key = key_with(request, Scope.MODERATE)
        claims.release_case(key.user, case_id)
        return reply(CaseReply(case=_detail(key, case_id)))


class NotesEndpoint(Endpoint):
    @extend_schema(
        operation_id="addNote",
        summary="Add a private note",
        request=NoteDraft,
        responses=replies({201: CaseReply}, 400, 403, 404),
    )
    def post(self, request: Request, case_id: int) -> HttpResponse:
        key = key_with(request, Scope.MODERATE)
        claims.add_note(key.user, case_id, self.body(NoteDraft), site_address(request))
        return reply(CaseReply(case=_detail(key, case_id)), HTTPStatus.CREATED)


class SuspensionEndpoint(Endpoint):
    @extend_schema(
        operation_id="suspendMember",
        summary="Suspend a member, by a contribution's `authorId`",
        request=Grounds,
        responses=replies({204: None}, 400, 403, 404, 409),
    )
    def put(self, request: Request, member_id: int) -> HttpResponse:
        suspensions.suspend_member(key_with(request, Scope.MODERATE).user, member_id, self.body(Grounds))
        return HttpResponse(status=HTTPStatus.NO_CONTENT)

    @extend_schema(
        operation_id="reinstateMember", summary="End a suspension", responses=replies({204: None}, 403, 404, 409)
    )
    def delete(self, request: Request, member_id: int) -> HttpResponse:
        suspensions.reinstate_member(key_with(request, Scope.MODERATE).user, member_id)
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
