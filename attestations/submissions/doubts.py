"""Holds a new run that repeats a figure which a moderator disputed or retracted, even under another name or licence."""

from collections.abc import Iterable

from django.db.models import F, Q

from attestations.models import Case, Change, MemberSource, Submission
from attestations.models.submissions import Effect
from attestations.submissions.matching import match_keys
from attestations.texts.filing import file_system_report
from attestations.vocabulary import Kind
from kernelindex.writes import exclusive_write
from runs.site.catalog.amendments import runs_by_digest
from runs.site.catalog.corrections import set_hold
from runs.site.models import Run


def reasons_to_hold(submission: Submission, changes: Iterable[Change]) -> dict[str, str]:
    """Return the reason to hold each added run that repeats a disputed or retracted figure, by digest."""
    sources = MemberSource.objects.filter(owner=submission.author_id, owner__isnull=False).values("slug")
    by_a_moderator = ~Q(dispute_reason="") | (
        Q(retracted_at__isnull=False) & ~Q(retraction_reason=F("take_back_reason"))
    )
    runs = Run.objects.filter(by_a_moderator, source__slug__in=sources)
    if submission.project:  # only those with a case: a retraction of thousands says nothing of one figure
        runs = Run.objects.filter(
            by_a_moderator,
            source=submission.project.source_id,
            pk__in=Case.objects.filter(kind=Kind.REPORT).values("run"),
        )
    notices = {run.digest: run.dispute_reason or run.retraction_reason for run in runs}
    earlier = Change.objects.filter(digest__in=runs.values("digest"), effect=Effect.ADDED)
    doubted = {mark: notices.get(row.digest, "") for row in earlier for mark in match_keys(row)}
    if not doubted:
        return {}
    return {
        change.digest: f"Its author sent this figure before, and a moderator said of it: {doubted[mark]}"
        for change in changes
        if change.effect == Effect.ADDED
        for mark in match_keys(change)
        if mark in doubted
    }


@exclusive_write()
def hold_repeated_figures(submission: Submission) -> None:
    """Hold each of the submission's runs that repeats a disputed or retracted figure, and open a case for it."""
    reasons = reasons_to_hold(submission, submission.changes.all())
    for digest, run in runs_by_digest(reasons).items():
        if not run.cases.exists():  # otherwise an earlier attempt or an impossible time has held it
            set_hold(run.pk, reasons[digest])
            file_system_report(run.pk, f"It is held, unranked, until this case is decided. {reasons[digest]}")
