"""Contributors' new text: attestations, reports and edits. None of it is public yet."""

from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.html import linebreaks

from attestations.drafts import AttestationDraft, NoteDraft, ReportDraft
from attestations.markdown import render_markdown
from attestations.models import Case, Contribution, Revision
from attestations.moderation.limits import check_daily_limit
from attestations.moderation.steps import case_numbered, contribution_of, no_such_case, take_step, transition_for
from attestations.vocabulary import OPEN_STATES, Action, Kind, ReportReason
from kernelindex.accounts.members import as_stored
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, require
from kernelindex.api.shapes import Input
from kernelindex.revision import exclusive_write
from runs.catalog.corrections import mark_attested
from runs.manifests import digest_of
from runs.records.addresses import Reference
from runs.records.queries import public_run

RETRY_WINDOW = timedelta(hours=1)


@exclusive_write()
def file_attestation(author: User, reference: Reference, draft: AttestationDraft) -> Contribution:
    require(as_stored(author), Permission.CONTRIBUTE)
    run = public_run(reference)
    if repeated := _sent_before(author, run.pk, draft):
        return repeated
    mark_attested(run.pk)
    case = Case.objects.create(kind=Kind.ATTESTATION, run=run)
    return _write(case, Action.FILE, author, draft, draft.model_dump(by_alias=False))


@exclusive_write()
def file_report(author: User, reference: Reference, draft: ReportDraft) -> Contribution:
    """Joins the open case for this run and reason, if there is one."""
    require(as_stored(author), Permission.CONTRIBUTE)
    run = public_run(reference)
    if repeated := _sent_before(author, run.pk, draft):
        return repeated
    text = {"body": draft.detail, "evidence_url": draft.evidence_url}
    if case := Case.objects.open().filter(kind=Kind.REPORT, run=run, reason=draft.reason).first():
        return _write(case, Action.JOIN, author, draft, text)
    return _write(Case.objects.create(kind=Kind.REPORT, run=run, reason=draft.reason), Action.FILE, author, draft, text)


@exclusive_write()
def edit_attestation(author: User, case_id: int, draft: AttestationDraft) -> Contribution:
    case = case_numbered(case_id)
    contribution = contribution_of(case, author)
    if contribution is None:
        raise no_such_case()
    require(as_stored(author), Permission.CONTRIBUTE)
    transition_for(case, Action.EDIT)
    assert case.run, "only an attestation can be edited"
    public_run(case.run.uuid)
    latest = contribution.latest
    if latest and (latest.fingerprint, latest.byline) == (_fingerprint(draft), author.name):
        return contribution
    return _write(case, Action.EDIT, author, draft, draft.model_dump(by_alias=False))


def file_submission(author: User, note: str) -> Case:
    """Call this under the write lock, once the upload has been read."""
    draft = NoteDraft(text=note or "No note.")
    case = Case.objects.create(kind=Kind.SUBMISSION)
    return _write(case, Action.FILE, author, draft, {"body": draft.text}).case


def file_system_report(run_id: int, detail: str) -> None:
    """A report with no reporter. Call this under the write lock."""
    about = {"kind": Kind.REPORT, "run_id": run_id, "reason": ReportReason.INCORRECT_RESULT}
    case = Case.objects.open().filter(**about).first() or Case.objects.create(**about)
    assert case.run
    case.hold_reason = case.run.hold_reason
    transition = transition_for(case, Action.JOIN if case.state else Action.FILE)
    contribution = Contribution.objects.create(case=case, by_system=True)
    contribution.latest = Revision.objects.create(
        contribution=contribution, body=detail, body_html=linebreaks(detail, autoescape=True)
    )
    contribution.save()
    take_step(case, transition, None, revision=contribution.latest)


def draft_of(revision: Revision) -> dict[str, Any]:
    """An attestation's fields, to start an edit from."""
    return {name: getattr(revision, name) for name in AttestationDraft.model_fields}


def _fingerprint(draft: Input) -> str:
    return digest_of(draft.model_dump(mode="json"))


def _sent_before(author: User, run_id: int, draft: Input) -> Contribution | None:
    """A double click or a retried request gets the case that the first one made."""
    own = author.contributions.filter(case__run=run_id, is_withdrawn=False)
    fingerprint = _fingerprint(draft)
    retried = Q(revisions__fingerprint=fingerprint, revisions__created_at__gt=timezone.now() - RETRY_WINDOW)
    # Words that were since edited away, or whose report has been closed, are new when they come again.
    standing = Q(Q(case__kind=Kind.ATTESTATION) | Q(case__state__in=OPEN_STATES), latest__fingerprint=fingerprint)
    return own.filter(retried | standing).last()


def _write(case: Case, action: Action, author: User, draft: Input, text: dict[str, Any]) -> Contribution:
    if not isinstance(draft, NoteDraft):  # an upload's note was counted with the upload
        check_daily_limit(author)
    transition = transition_for(case, action)
    contribution = contribution_of(case, author) or Contribution.objects.create(case=case, author=author)
    contribution.latest = Revision.objects.create(
        contribution=contribution,
        byline=as_stored(author).name,
        fingerprint=_fingerprint(draft),
        body_html=render_markdown(text["body"]),
        **text,
    )
    contribution.is_withdrawn = False
    contribution.save()
    take_step(case, transition, author, revision=contribution.latest)
    return contribution
