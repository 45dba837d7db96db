"""How moderators keep out of each other's way: claims and private notes."""

from datetime import timedelta

from django.utils import timezone

from attestations.drafts import NoteDraft
from attestations.models import Case, Message
from attestations.models.texts import MessageKind
from attestations.moderation.curators import refer_to_curators
from attestations.moderation.permissions import moderator_refusal
from attestations.moderation.steps import case_by_id
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, may, require
from kernelindex.writes import exclusive_write
from runs.refusals import Conflict

# Long enough to look into a case, short enough that a closed tab holds nobody up.
CLAIM_LENGTH = timedelta(minutes=30)
DOUBLE_CLICK = timedelta(seconds=10)


@exclusive_write()
def claim_case(moderator: User, case_id: int) -> None:
    """Reserve an open case for the moderator. Claiming it again renews the claim."""
    require(moderator, Permission.MODERATE)
    case = case_by_id(case_id)
    if refusal := moderator_refusal(case, moderator):
        raise refusal
    if not case.is_open:
        raise Conflict("Only a case that waits for a moderator can be claimed.", code="wrong_state")
    Case.objects.filter(pk=case_id).update(assignee=moderator, claim_expires_at=timezone.now() + CLAIM_LENGTH)


@exclusive_write()
def release_case(moderator: User, case_id: int) -> None:
    require(moderator, Permission.MODERATE)
    claimant = case_by_id(case_id).claimant
    if claimant not in (None, moderator) and not may(moderator, Permission.ADMINISTER):
        raise Conflict(f"This claim is {claimant}'s. It expires by itself, or an admin can release it.", code="claimed")
    Case.objects.filter(pk=case_id).update(assignee=None, claim_expires_at=None)


def release_claims_if_not_moderator(instance: User, created: bool, **signal: object) -> None:
    """Release the claims of a user who may no longer moderate. Receives the user model's `post_save`."""
    if not created and not may(instance, Permission.MODERATE):
        Case.objects.filter(assignee=instance).update(assignee=None, claim_expires_at=None)


def add_note(moderator: User, case_id: int, draft: NoteDraft, site_address: str = "") -> None:
    require(moderator, Permission.MODERATE)
    case = case_by_id(case_id)
    with exclusive_write():
        text = f"Sent to the curators: {draft.text}" if draft.to_curators else draft.text
        if case.messages.filter(author=moderator, text=text, created_at__gt=timezone.now() - DOUBLE_CLICK).exists():
            return
        Message.objects.create(case=case, author=moderator, kind=MessageKind.NOTE, text=text)
        if draft.to_curators:
            refer_to_curators(case, moderator, draft.text, site_address)
