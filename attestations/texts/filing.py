"""Contributors' new text: attestations, reports and edits. None of it is public yet."""

from datetime import timedelta
from typing import Any

from django.db.models import F, Q
from django.utils import timezone
from django.utils.html import linebreaks

from attestations.drafts import AttestationDraft, CorrectionDraft, DecisionDraft, NoteDraft, ReportDraft
from attestations.markdown import render_markdown
from attestations.models import Case, Contribution, ContributionText, Decision
from attestations.moderation.deciding import decide
from attestations.moderation.limits import check_daily_limit
from attestations.moderation.steps import case_by_id, contribution_of, no_such_case, take_step, transition_for
from attestations.vocabulary import OPEN_STATES, Action, Kind, ReportReason
from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, require
from kernelindex.writes import exclusive_write
from runs.manifests import digest_of
from runs.manifests.references import Reference
from runs.refusals import Conflict
from runs.replies.base import ApiInput
from runs.site.catalog.corrections import mark_attested
from runs.site.catalog.queries import public_run
from runs.site.surveys.stored_runs import stored_run

RETRY_WINDOW = timedelta(hours=1)


@exclusive_write()
def file_attestation(author: User, reference: Reference, draft: AttestationDraft) -> Contribution:
    require(reload_user(author), Permission.CONTRIBUTE)
    run = stored_run(reference)
    if repeated := _sent_before(author, run.pk, draft):
        return repeated
    mark_attested(run.pk)
    case = Case.objects.create(kind=Kind.ATTESTATION, run=run)
    return write_text(case, Action.FILE, author, draft, draft.model_dump(by_alias=False))


@exclusive_write()
def file_report(author: User, reference: Reference, draft: ReportDraft) -> Contribution:
    """File a report. It joins the open case for this run and reason, if there is one."""
    require(reload_user(author), Permission.CONTRIBUTE)
    run = stored_run(reference)
    if repeated := _sent_before(author, run.pk, draft):
        return repeated
    text = {"body": draft.detail, "evidence_url": draft.evidence_url}
    if case := Case.objects.open().filter(kind=Kind.REPORT, run=run, reason=draft.reason).first():
        return write_text(case, Action.JOIN, author, draft, text)
    return write_text(
        Case.objects.create(kind=Kind.REPORT, run=run, reason=draft.reason), Action.FILE, author, draft, text
    )


@exclusive_write()
def edit_attestation(author: User, case_id: int, draft: AttestationDraft, version: int | None = None) -> Contribution:
    """Save a new text for the author's attestation, and send it for review.

    `version` is the case's when the edit began. Only another change to the text since then is a conflict.
    """
    case = case_by_id(case_id)
    contribution = contribution_of(case, author)
    if contribution is None or case.run is None:
        raise no_such_case()
    require(reload_user(author), Permission.CONTRIBUTE)
    transition_for(case, Action.EDIT)
    public_run(case.run.uuid)
    latest = contribution.latest
    if latest and (latest.fingerprint, latest.byline) == (fingerprint_of(draft), author.name):
        return contribution
    changes = case.decisions.filter(action__in=(Action.EDIT, Action.DISCARD_EDIT))
    if version is not None and changes.filter(version__gt=version).exists():
        message = "You changed this text elsewhere after you began this edit, so nothing was saved yet."
        raise Conflict(message, code="version_conflict")
    return write_text(case, Action.EDIT, author, draft, draft.model_dump(by_alias=False))


def file_submission(author: User, note: str, revised: Case | None = None) -> Case:
    """Open a case for an upload that has been read, or reuse `revised`. Call this under the write lock."""
    draft = NoteDraft(text=note or "No note.")
    case = revised or Case.objects.create(kind=Kind.SUBMISSION)
    return write_text(case, Action.EDIT if revised else Action.FILE, author, draft, {"body": draft.text}).case


@exclusive_write()
def correct_run(moderator: User, reference: Reference, draft: CorrectionDraft, site_address: str) -> Decision:
    """Dispute, retract or supersede a run that nobody reported. It gets a case, so it is logged and can be undone."""
    require(reload_user(moderator), Permission.MODERATE)
    run = stored_run(reference)
    standing = Decision.objects.filter(case__run=run, case__reason="", case__version=F("version"), actor=moderator)
    if repeated := standing.filter(action=draft.action, notice=draft.notice).first():
        return repeated
    case = _file_authorless_report(run.pk, "", "A moderator found this, and nobody reported it.")
    return decide(moderator, case.pk, DecisionDraft(**dict(draft), version=case.version), site_address)


def file_system_report(run_id: int, detail: str) -> None:
    """File the system's own report on a held run. Call this under the write lock."""
    _file_authorless_report(run_id, ReportReason.INCORRECT_RESULT, detail)


def _file_authorless_report(run_id: int, reason: str, detail: str) -> Case:
    """File a report with no author, and return its case: the open one for this run and reason, or a new one."""
    about = {"kind": Kind.REPORT, "run_id": run_id, "reason": reason}
    case = Case.objects.open().filter(**about).first() or Case.objects.create(**about)
    assert case.run
    case.hold_reason = case.run.hold_reason if reason else ""
    transition = transition_for(case, Action.JOIN if case.state else Action.FILE)
    contribution = Contribution.objects.create(case=case, by_system=True)
    contribution.latest = ContributionText.objects.create(
        contribution=contribution, body=detail, body_html=linebreaks(detail, autoescape=True)
    )
    contribution.save()
    take_step(case, transition, None, wording=contribution.latest)
    return case


def draft_of(wording: ContributionText) -> dict[str, Any]:
    """Return the text's values for the fields of `AttestationDraft`, such as to start an edit from."""
    return {name: getattr(wording, name) for name in AttestationDraft.model_fields}


def fingerprint_of(draft: ApiInput) -> str:
    return digest_of(draft.model_dump(mode="json"))


def _sent_before(author: User, run_id: int, draft: ApiInput) -> Contribution | None:
    """Return the contribution that this request repeats, as after a double click or a retry, or None."""
    own = author.contributions.filter(case__run=run_id, is_withdrawn=False)
    fingerprint = fingerprint_of(draft)
    retried = Q(texts__fingerprint=fingerprint, texts__created_at__gt=timezone.now() - RETRY_WINDOW)
    # Words that were since edited away, or whose report has been closed, are new when they come again.
    standing = Q(Q(case__kind=Kind.ATTESTATION) | Q(case__state__in=OPEN_STATES), latest__fingerprint=fingerprint)
    return own.filter(retried | standing).last()


def write_text(case: Case, action: Action, author: User, draft: ApiInput, text: dict[str, Any]) -> Contribution:
    """Add a text to the author's contribution, creating that if needed, and take the action's step."""
    if not isinstance(draft, NoteDraft):  # an upload's note was counted with the upload
        check_daily_limit(author)
    transition = transition_for(case, action)
    contribution = contribution_of(case, author) or Contribution.objects.create(case=case, author=author)
    contribution.latest = ContributionText.objects.create(
        contribution=contribution,
        byline=reload_user(author).name,
        fingerprint=fingerprint_of(draft),
        body_html=render_markdown(text["body"]),
        **text,
    )
    contribution.is_withdrawn = False
    contribution.save()
    take_step(case, transition, author, wording=contribution.latest)
    return contribution
