"""A preview is of the catalogue as it was. When approval would now do something else, the moderator sees that first."""

from collections.abc import Iterable

from attestations.models import Case, Change, Submission
from attestations.models.submissions import Stage
from attestations.moderation.steps import take_step, transition_for
from attestations.submissions.preview import Rehearsal, rehearse
from attestations.submissions.statements import entries_of
from attestations.vocabulary import OPEN_STATES, Action, State
from kernelindex.writes import exclusive_write
from runs.replies.submissions import Preview

# A larger one would keep the moderator waiting. Its job checks it, and sends it back to the queue if need be.
CHECKED_IN_A_REQUEST = 2000


def recheck_if_small(submission: Submission) -> None:
    if (
        submission.entries_read + (submission.corrects.entries_read if submission.corrects else 0)
        <= CHECKED_IN_A_REQUEST
    ):
        recheck(submission)


def recheck(submission: Submission) -> bool:
    """Whether its preview had gone stale, and is replaced."""
    assert submission.case, "only a filed submission has a preview"
    now = rehearse(submission, lambda: entries_of(submission), Preview.model_validate(submission.preview))
    if _gist(now.changes) == _gist(submission.changes.defer("traits")):
        return False
    with exclusive_write():
        awaiting = Case.objects.filter(state__in=(*OPEN_STATES, State.CHANGES_REQUESTED, State.APPROVED))
        unpublished = {"submission__stage": Stage.FILED, "submission__has_begun": False}
        if case := awaiting.filter(submission=submission.pk, **unpublished).first():
            store(submission, now)
            take_step(case, transition_for(case, Action.RECHECK), None)
    return True


def store(submission: Submission, rehearsal: Rehearsal) -> None:
    """Call this under the write lock."""
    submission.changes.all().delete()
    for change in rehearsal.changes:
        change.submission = submission
    Change.objects.bulk_create(rehearsal.changes, batch_size=500)
    Submission.objects.filter(pk=submission.pk).update(preview=rehearsal.preview.model_dump(mode="json"))


def _gist(changes: Iterable[Change]) -> set[tuple[object, ...]]:
    return {(row.digest, str(row.effect), row.successor, str(row.taken_back), row.is_stated) for row in changes}
