"""Publishes, hides or restores a set after a decision on it, or on an upload that it is waiting for."""

from contextlib import suppress

from attestations.drafts import DecisionDraft
from attestations.models import Case, Decision, SetPreview, SetProposal
from attestations.moderation.deciding import decide
from attestations.sets.contents import manifest_of, unpublished_uploads
from attestations.vocabulary import Action, Kind, State
from kernelindex.accounts.models import User
from runs.refusals import Refusal
from runs.site.sets.collected import collect_by_digest
from runs.site.sets.publishing import publish_version, set_hidden


def update_sets_after_decision(case: Case, decision: Decision, site_address: str, **signal: object) -> None:
    """Approve the sets that wait for an approved upload, or publish, hide or restore a decided set.

    Receives `case_decided`.
    """
    if case.kind == Kind.SUBMISSION and decision.action == Action.APPROVE and decision.actor:
        for own in Case.objects.filter(set_proposal__uploads=case, state=State.PENDING):
            with suppress(Refusal):  # another of its uploads is undecided, or another moderator has claimed it
                decide(decision.actor, own.pk, DecisionDraft(action=Action.APPROVE, version=own.version), site_address)
    for proposal in SetProposal.objects.filter(case=case):
        if proposal.version is None:
            _publish_if_ready(proposal)
        elif case.state == State.APPROVED or decision.action == Action.HIDE:
            set_hidden(proposal.version, "" if case.state == State.APPROVED else decision.public_reason)
        elif not proposal.version.hidden_reason:  # showing it again was undone
            set_hidden(proposal.version, case.decisions.filter(action=Action.HIDE).latest("pk").public_reason)


def publish_sets_of(upload_case_id: int) -> None:
    """Publish the approved sets that waited only for this upload. Call this in the transaction that publishes it."""
    for proposal in SetProposal.objects.filter(uploads=upload_case_id, version=None):
        _publish_if_ready(proposal)


def _publish_if_ready(proposal: SetProposal) -> None:
    if proposal.case.state == State.APPROVED and not unpublished_uploads(proposal):
        proposal.version = publish_version(proposal.result_set, manifest_of(proposal, collect_by_digest(proposal.runs)))
        proposal.save()
        SetPreview.objects.filter(proposal=proposal).delete()


def erase_proposals(user: User) -> None:
    """Delete the user's unapproved sets. An approved set is cited by its authors' names, so it stays as it is."""
    SetProposal.objects.filter(case__contributions__author=user, case__contributions__published=None).delete()
    SetPreview.objects.filter(proposal__case__contributions__author=user).delete()
    user.result_sets.filter(versions=None, proposals=None).delete()
