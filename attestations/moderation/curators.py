"""Mails moderators' notes to the curators, who cannot see cases, and logs what curators do to a source."""

from django.template.loader import render_to_string

from attestations.models import Case, Decision
from attestations.vocabulary import Action
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, roles_with
from kernelindex.jobs.mail import queue_mail
from runs.refusals import InvalidFields
from runs.site.models import Source


def refer_to_curators(case: Case, moderator: User, note: str, site_address: str) -> None:
    if case.run is None:
        raise InvalidFields({"toCurators": "Only a case about a published run has a source for them to look at."})
    context = {"case": case, "moderator": moderator, "note": note, "site": site_address}
    body = render_to_string("attestations/moderation/referral_mail.txt", context)
    for curator in User.objects.filter(role__in=roles_with(Permission.CURATE), suspended_at=None):
        queue_mail(curator.email, f"[KernelIndex] Case {case.pk} needs a curator", body, curator)


def log_withdrawal(source: Source, curator: User | None, reason: str = "") -> None:
    """Log that a source was withdrawn or restored."""
    action = Action.RESTORE_SOURCE if source.may_redistribute else Action.WITHDRAW_SOURCE
    notice = reason or source.withdrawal_reason
    Decision.objects.create(source=source, actor=curator, action=action, notice=notice, is_moderation=True)
