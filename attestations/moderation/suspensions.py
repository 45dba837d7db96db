"""Suspending and reinstating members. A suspended member can still sign in, read, and withdraw contributions."""

from django.utils import timezone

from attestations.drafts import Grounds
from attestations.models import Decision
from attestations.moderation.deciding import check_grounds
from attestations.moderation.transitions import Needs
from attestations.vocabulary import Action, Preset
from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, may_suspend, require
from kernelindex.jobs.mail import queue_mail
from kernelindex.writes import public_write
from runs.refusals import Conflict, Forbidden, NotFound

SUSPENSION_REASONS = (Preset.PERSONAL_DATA, Preset.ABUSE, Preset.SPAM, Preset.OTHER)


def member_by_id(member_id: int) -> User:
    member = User.objects.filter(pk=member_id).first()
    if member is None:
        raise NotFound("There is no such account.")
    return member


@public_write()
def suspend_member(moderator: User, member_id: int, grounds: Grounds) -> None:
    member = _suspendable_member(moderator, member_id)
    if member.suspended_at:
        raise Conflict("This account is suspended already.", code="wrong_state")
    check_grounds(Needs.PRESET, grounds)
    decision = _log(moderator, member, Action.SUSPEND, grounds.preset or "", grounds.message)
    member.suspended_at, member.suspension_reason = timezone.now(), decision.reason_for_contributor
    member.save(update_fields=["suspended_at", "suspension_reason"])
    body = f"A moderator has suspended your account. The reason: {member.suspension_reason}\n\n"
    body += "You can still sign in to withdraw contributions, download your data or delete the account.\n"
    queue_mail(member.email, "[KernelIndex] Your account is suspended", body, member)


@public_write()
def reinstate_member(moderator: User, member_id: int) -> None:
    member = _suspendable_member(moderator, member_id)
    if not member.suspended_at:
        raise Conflict("This account is not suspended.", code="wrong_state")
    _log(moderator, member, Action.REINSTATE)
    member.suspended_at, member.suspension_reason = None, ""
    member.save(update_fields=["suspended_at", "suspension_reason"])
    queue_mail(member.email, "[KernelIndex] Your account is reinstated", "You can contribute again.\n", member)


def _suspendable_member(moderator: User, member_id: int) -> User:
    """Return the member, or raise a Refusal if this moderator may not suspend or reinstate them."""
    moderator = reload_user(moderator)
    require(moderator, Permission.MODERATE)
    member = member_by_id(member_id)
    if not may_suspend(moderator, member):
        raise Forbidden(
            "Moderators suspend members. Only an admin suspends a moderator or curator, and nobody an admin."
        )
    return member


def _log(moderator: User, member: User, action: Action, preset: str = "", message: str = "") -> Decision:
    return Decision.objects.create(
        member=member, actor=moderator, action=action, is_moderation=True, preset=preset, message=message
    )
