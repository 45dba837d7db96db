"""Refreshes a preview that the catalogue's changes have made stale, so that a moderator sees it before approving."""

from collections.abc import Iterable

from attestations.models import Case, Change, Submission
from attestations.models.submissions import Stage
from attestations.moderation.steps import take_step, transition_for
from attestations.submissions.preview import ComputedPreview, compute_preview
from attestations.submissions.statements import entries_of
from attestations.vocabulary import OPEN_STATES, Action, State
from kernelindex.writes import exclusive_write
from runs.replies.submissions import Preview

# In entries. A larger submission would keep the moderator waiting, so its publishing job rechecks it instead.
MAX_ENTRIES_RECHECKED_INLINE = 2000


def recheck_if_small(submission: Submission) -> None:
    if (
        submission.entries_read + (submission.corrects.entries_read if submission.corrects else 0)
        <= MAX_ENTRIES_RECHECKED_INLINE
    ):
        recheck(submission)


def recheck(submission: Submission) -> bool:
    """Return whether the preview is stale. If so, replace it and log that, unless the case is closed or publishing."""
    assert submission.case, "only a filed submission has a preview"
    now = compute_preview(submission, lambda: entries_of(submission), Preview.model_validate(submission.preview))
    if _comparable(now.changes) == _comparable(submission.changes.defer("traits")):
        return False
    with exclusive_write():
        awaiting = Case.objects.filter(state__in=(*OPEN_STATES, State.CHANGES_REQUESTED, State.APPROVED))
        unpublished = {"submission__stage": Stage.FILED, "submission__has_begun": False}
        if case := awaiting.filter(submission=submission.pk, **unpublished).first():
            store(submission, now)
            take_step(case, transition_for(case, Action.RECHECK), None)
    return True


def store(submission: Submission, computed: ComputedPreview) -> None:
    """Replace the submission's saved preview and changes. Call this under the write lock."""
    submission.changes.all().delete()
    for change in computed.changes:
        change.submission = submission
    Change.objects.bulk_create(computed.changes, batch_size=500)
    Submission.objects.filter(pk=submission.pk).update(preview=computed.preview.model_dump(mode="json"))


def _comparable(changes: Iterable[Change]) -> set[tuple[object, ...]]:
    return {(row.digest, str(row.effect), row.successor, str(row.taken_back), row.is_stated) for row in changes}
