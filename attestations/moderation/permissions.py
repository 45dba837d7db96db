"""Whether a person may act on one particular case, given what their role allows."""

from attestations.models import Case
from attestations.moderation.machine import WRITING_ACTIONS, possible
from attestations.moderation.steps import contribution_of, no_such_case, position_of
from attestations.moderation.transitions import Party
from attestations.vocabulary import Action
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, may, refusal_of, roles_with
from runs.refusals import Conflict, Forbidden, Refusal


def moderator_refusal(case: Case, moderator: User) -> Refusal | None:
    """Return why the moderator may not decide this case, or None if they may."""
    if refusal := refusal_of(moderator, Permission.MODERATE):
        return refusal
    if contribution_of(case, moderator) and not may(moderator, Permission.DECIDE_OWN_CASE):
        return Forbidden("This is your own case, so another moderator has to decide it.", code="own_case")
    if case.appealed_against_id == moderator.pk and _another_can_decide(case, moderator):
        return Forbidden("This is an appeal against your decision, so it goes to another moderator.", code="own_appeal")
    if (claimant := case.claimant) and claimant != moderator:
        return Conflict(f"{claimant} has claimed this case until {case.claim_expires_at:%H:%M} UTC.", code="claimed")
    return None


def _another_can_decide(case: Case, moderator: User) -> bool:
    others = User.objects.filter(role__in=roles_with(Permission.MODERATE), suspended_at=None).exclude(pk=moderator.pk)
    return others.exclude(contributions__case=case).exists()


def contributor_refusal(case: Case, user: User, action: Action) -> Refusal | None:
    """Return why the user may not take this action as the case's contributor, or None if they may."""
    contribution = contribution_of(case, user)
    if contribution is None:
        is_visible = may(user, Permission.MODERATE)
        return Forbidden("Only its contributor can do that.") if is_visible else no_such_case()
    if contribution.is_withdrawn:
        return Conflict("You have withdrawn from this case.", code="wrong_state")
    # Taking one's own words back is always allowed, even when suspended.
    takes_back = action in (Action.WITHDRAW, Action.DISCARD_EDIT)
    return None if takes_back else refusal_of(user, Permission.CONTRIBUTE)


def moderator_actions(case: Case, user: User) -> list[Action]:
    if moderator_refusal(case, user):
        return []
    return [action for action, step in possible(position_of(case)).items() if step.party is Party.MODERATOR]


def contributor_actions(case: Case, user: User) -> list[Action]:
    """Return the actions that the user can take as the case's contributor.

    Of the actions that send new text, only `edit` is listed. The others do not start from a case.
    """
    steps = possible(position_of(case)).items()
    own = (action for action, step in steps if step.party is Party.CONTRIBUTOR)
    return [
        action
        for action in own
        if (action == Action.EDIT or action not in WRITING_ACTIONS) and not contributor_refusal(case, user, action)
    ]
