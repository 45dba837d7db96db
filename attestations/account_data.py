"""A member's contributions: exported with their data, erased with their account."""

from typing import Any

from pydantic.alias_generators import to_camel

from attestations.models import Case, ContributionText, ProjectRequest
from attestations.models.texts import MessageKind
from attestations.moderation.deciding import contributor_step
from attestations.moderation.machine import possible
from attestations.moderation.steps import contribution_of, outcomes_for, position_of
from attestations.sets.publishing import erase_proposals
from attestations.submissions.credit import erase_submissions
from attestations.submissions.records import submission_record
from attestations.texts.filing import draft_of
from attestations.vocabulary import Action
from kernelindex.accounts.models import User
from kernelindex.hooks import AccountData
from kernelindex.writes import invalidate_page_cache


def own_cases(user: User) -> Any:
    """Return the cases that the user has contributed to, newest first."""
    return Case.objects.of_contributor(user).for_listing().prefetch_related("decisions").order_by("-pk")


def _export(user: User) -> dict[str, Any]:
    contributions = []
    whole = own_cases(user).defer(None).select_related("set_proposal__result_set")
    for case in whole.prefetch_related("contributions__texts"):
        own = contribution_of(case, user)
        assert own
        contributions.append(
            {
                "id": own.uuid,
                "caseId": case.pk,
                "kind": case.kind,
                "state": case.state,
                "reason": case.reason or None,
                "runDigest": case.run.digest if case.run else None,
                "withdrawn": own.is_withdrawn,
                "details": case.rules.details(case),
                "revisions": [
                    {to_camel(name): value for name, value in draft_of(wording).items() if value}
                    | {"at": wording.created_at, "public": wording.pk == own.published_id}
                    for wording in own.texts.all()
                ],
                "decisions": [
                    {"action": item.action, "reason": item.reason_for_contributor, "at": item.created_at}
                    for item in outcomes_for(case, user)
                ],
            }
        )
    messages = [
        {"caseId": item.case_id, "kind": item.kind, "text": item.text, "at": item.created_at}
        for item in user.case_messages.all()
    ]
    uploads = [
        submission_record(item).model_dump(mode="json")
        for item in user.submissions.select_related("source", "case", "project")
    ]
    follows = list(user.follows.values("kind", "name"))
    return {"contributions": contributions, "messages": messages, "submissions": uploads, "follows": follows}


def _erase(user: User, stay_credited: bool) -> None:
    """Erase what the user wrote as a contributor. Approved text stays, with or without its author's name."""
    for case in Case.objects.of_contributor(user).for_listing():
        own = contribution_of(case, user)
        assert own
        step = possible(position_of(case)).get(Action.DISCARD_EDIT if own.published_id else Action.WITHDRAW)
        if step and not own.is_withdrawn:
            contributor_step(case, step, user)
    published = user.contributions.filter(published__isnull=False).values("published")
    if published.exists():
        invalidate_page_cache()
    ContributionText.objects.filter(contribution__author=user).exclude(pk__in=published).delete()
    if not stay_credited:
        ContributionText.objects.filter(contribution__author=user).update(byline="")
    user.contributions.update(former_author=user.pk)
    user.case_messages.filter(kind=MessageKind.APPEAL).delete()
    ProjectRequest.objects.filter(case__contributions__author=user).delete()
    erase_proposals(user)
    erase_submissions(user, stay_credited)


CONTRIBUTIONS = AccountData(_export, _erase)
