from typing import Any

from pydantic import Field

from attestations.models import SetProposal
from attestations.moderation.case_records import CaseDetail, CaseReply
from attestations.moderation.steps import case_by_id
from attestations.sets.drafts import SetDraft
from attestations.sets.proposing import propose
from kernelindex.accounts.models import ApiKey, Scope, User
from kernelindex.api.endpoints import api_method

_FILING: dict[str, Any] = {"scope": Scope.CONTRIBUTE}


class ProposedSet(CaseReply):
    slug: str = Field(description="Its address, once it is approved.")
    review_url: str = Field(description="Until then, a private page for reviewers.")

    @classmethod
    def of(cls, proposal: SetProposal, owner: User) -> "ProposedSet":
        case = CaseDetail.of(case_by_id(proposal.case_id), owner, moderating=False)
        return cls(case=case, slug=proposal.result_set.slug, review_url=proposal.review_path)


@api_method("POST", "proposeSet", "Propose a result set, or its next version", 403, 404, 409, status=201, **_FILING)
def create(key: ApiKey, body: SetDraft) -> ProposedSet:
    return ProposedSet.of(propose(key.user, body), key.user)


@api_method("PUT", "editSet", "Replace your set that is waiting in this case", 403, 404, 409, **_FILING)
def edit(key: ApiKey, case_id: int, body: SetDraft) -> ProposedSet:
    return ProposedSet.of(propose(key.user, body, case_id), key.user)
