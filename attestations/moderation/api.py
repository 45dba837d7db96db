from pydantic import Field
from rest_framework.request import Request

from attestations.drafts import CorrectionDraft, DecisionDraft, Grounds, NoteDraft, Text
from attestations.models import Case
from attestations.moderation import claims, suspensions
from attestations.moderation.case_records import CaseDetail, CaseRecord, CaseReply
from attestations.moderation.deciding import decide
from attestations.moderation.machine import NEEDS, PARTIES
from attestations.moderation.queue import QueueFilters
from attestations.moderation.steps import case_by_id, contribution_of, no_such_case
from attestations.moderation.transitions import Needs, Party
from attestations.texts.filing import correct_run
from attestations.vocabulary import Preset
from kernelindex.accounts.models import ApiKey, Scope
from kernelindex.accounts.permissions import Permission, may
from kernelindex.api.authentication import require_key
from kernelindex.api.bodies import parse
from kernelindex.api.endpoints import api_method
from kernelindex.api.paging import PageQuery
from kernelindex.web.pages import site_address
from runs.refusals import InvalidFields
from runs.replies.base import ApiModel
from runs.site.browse.api import RunInPath

_REFUSALS = (403, 404, 409)


class CaseQuery(QueueFilters, PageQuery):
    mine: bool = Field(False, description="A moderator's own cases, in place of the queue.")


class CaseList(ApiModel):
    cases: list[CaseRecord]
    next_cursor: str | None


class DecisionRequest(DecisionDraft):
    reason: Text = Field(
        "",
        description="A short way to give the reason: a preset's code, or text. Text is the public `notice` of "
        "`dispute`, `retract`, `supersede` and `undo`, and the private `message` of any other action.",
    )

    def draft(self) -> DecisionDraft:
        """Return the decision, with the `reason` shorthand moved into `notice`, `preset` or `message`."""
        fields = self.model_dump(exclude={"reason"})
        needs = NEEDS.get(self.action)
        if not self.reason:
            return parse(DecisionDraft, fields)
        if needs is Needs.NOTICE:
            target = "notice"
        elif self.reason in Preset.values:
            target = "preset"
        else:
            target = "message"
        if fields[target]:
            raise InvalidFields({"reason": f"Give either this or `{target}`, not both."})
        fields[target] = self.reason
        if needs is Needs.PRESET and not fields["preset"]:
            fields["preset"] = Preset.OTHER
        return parse(DecisionDraft, fields)


def _moderates(key: ApiKey) -> bool:
    return Scope.MODERATE in key.scopes and may(key.user, Permission.MODERATE)


def _detail(key: ApiKey, case_id: int) -> CaseDetail:
    case, moderating = case_by_id(case_id), _moderates(key)
    if not (moderating or contribution_of(case, key.user)):
        raise no_such_case()
    return CaseDetail.of(case, key.user, moderating=moderating)


@api_method("GET", "listCases", "A moderator's queue, or a member's own cases, oldest first", scope=Scope.READ)
def list_cases(key: ApiKey, query: CaseQuery) -> CaseList:
    moderating = _moderates(key) and not query.mine
    if moderating:
        cases = query.apply(Case.objects.all(), key.user)
    else:
        cases = query.model_copy(update={"assignee": None}).apply(
            Case.objects.of_contributor(key.user), key.user, "all"
        )
    found, cursor = query.page(cases.for_listing().prefetch_related("contributions__texts"))
    return CaseList(cases=[CaseRecord.of(case, key.user, moderating=moderating) for case in found], next_cursor=cursor)


get_case = api_method("GET", "getCase", "One case", 404, scope=Scope.READ)(_detail)


@api_method(
    "POST", "decideCase", "Decide a case, or withdraw or appeal your own", *_REFUSALS, status=201, scope=Scope.READ
)
def decide_case(request: Request, case_id: int, body: DecisionRequest) -> CaseReply:
    draft = body.draft()
    key = require_key(request, Scope.MODERATE if PARTIES.get(draft.action) is Party.MODERATOR else Scope.CONTRIBUTE)
    decide(key.user, case_id, draft, site_address(request))
    return CaseReply(case=_detail(key, case_id))


@api_method(
    "POST", "correctRun", "Correct a run that nobody reported", *_REFUSALS, 451, status=201, scope=Scope.MODERATE
)
def correct(request: Request, key: ApiKey, reference: RunInPath, body: CorrectionDraft) -> CaseReply:
    decision = correct_run(key.user, reference, body, site_address(request))
    assert decision.case_id
    return CaseReply(case=_detail(key, decision.case_id))


@api_method("PUT", "claimCase", "Claim a case for half an hour", *_REFUSALS, scope=Scope.MODERATE)
def claim(key: ApiKey, case_id: int) -> CaseReply:
    claims.claim_case(key.user, case_id)
    return CaseReply(case=_detail(key, case_id))


@api_method("DELETE", "releaseCase", "Release a claim", *_REFUSALS, scope=Scope.MODERATE)
def release(key: ApiKey, case_id: int) -> CaseReply:
    claims.release_case(key.user, case_id)
    return CaseReply(case=_detail(key, case_id))


@api_method("POST", "addNote", "Add a private note", 403, 404, status=201, scope=Scope.MODERATE)
def add_note(request: Request, key: ApiKey, case_id: int, body: NoteDraft) -> CaseReply:
    claims.add_note(key.user, case_id, body, site_address(request))
    return CaseReply(case=_detail(key, case_id))


@api_method(
    "PUT", "suspendMember", "Suspend a member, by their `authorId`", *_REFUSALS, status=204, scope=Scope.MODERATE
)
def suspend(key: ApiKey, member_id: int, body: Grounds) -> None:
    suspensions.suspend_member(key.user, member_id, body)


@api_method("DELETE", "reinstateMember", "End a suspension", *_REFUSALS, status=204, scope=Scope.MODERATE)
def reinstate(key: ApiKey, member_id: int) -> None:
    suspensions.reinstate_member(key.user, member_id)
