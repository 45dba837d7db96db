"""Account recovery for a member who has lost both their authenticator and their recovery codes."""

from allauth.mfa.models import Authenticator

from attestations.models import Decision
from attestations.vocabulary import Action
from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, require
from kernelindex.jobs.mail import queue_mail
from kernelindex.writes import public_write
from runs.refusals import Conflict, InvalidFields


@public_write()
def turn_off_two_factor(member: User, admin: User | None, evidence: str) -> None:
    """Delete the member's authenticators, log it, and mail them.

    `admin` is None when the operator runs the command. `evidence` says how they knew that the member asked.
    """
    if admin:
        require(reload_user(admin), Permission.ADMINISTER)
    if not evidence:
        raise InvalidFields({"message": "Say how you know that it is the account’s owner who asks."})
    deleted, _ = Authenticator.objects.filter(user=member).delete()
    if not deleted:
        raise Conflict("This account does not use two-factor sign-in.", code="wrong_state")
    Decision.objects.create(
        member=member,
        actor=admin,
        by_system=admin is None,
        action=Action.RESET_TWO_FACTOR,
        is_moderation=True,
        message=evidence,
    )
    body = (
        f"{'An admin' if admin else 'The operator'} has turned off two-factor sign-in for your account: {evidence}\n\n"
        "Your password alone now signs you in. Turn two-factor on again on your account page.\n"
        "If you did not ask for this, reset your password at once, and tell the site's operator.\n"
    )
    queue_mail(member.email, "[KernelIndex] Two-factor sign-in is turned off", body, member)
