"""Backfills the `Change` rows of 0.1.0's submissions from their spools. It needs current code, so is no migration."""

from typing import Any

from django.core.files.storage import default_storage

from attestations.models import Change, Submission
from attestations.models.submissions import Effect, Stage
from attestations.submissions.jobs import give_up_reading
from attestations.submissions.preview import compute_preview
from attestations.submissions.rechecks import store
from attestations.submissions.statements import entries_of, statements
from kernelindex.database import is_migrated
from kernelindex.jobs.models import Job, JobState
from kernelindex.writes import exclusive_write
from runs.replies.submissions import Preview


def after_migrating(**signal: Any) -> None:
    """Backfill missing changes, and mark submissions whose reading job failed as failed. Receives `post_migrate`."""
    if not is_migrated():
        return
    unlisted = Submission.objects.filter(stage__in=(Stage.FILED, Stage.PUBLISHED), changes=None).exclude(spool="")
    for submission in unlisted.order_by("pk"):
        if default_storage.exists(submission.spool.name or ""):
            _list_runs(submission)
    with exclusive_write():
        for job in Job.objects.filter(kind="read_submission", state=JobState.FAILED):
            if not Job.objects.filter(kind=job.kind, arguments=job.arguments, pk__gt=job.pk).exists():
                give_up_reading(**job.arguments)


@exclusive_write()
def _list_runs(submission: Submission) -> None:
    if submission.stage == Stage.FILED and submission.preview:
        store(
            submission,
            compute_preview(submission, lambda: entries_of(submission), Preview.model_validate(submission.preview)),
        )
        return
    for change, _, _ in statements(submission, entries_of(submission), set()).values():
        is_first = change.is_stated and not Change.objects.filter(digest=change.digest, effect=Effect.ADDED).exists()
        change.submission, change.effect = submission, Effect.ADDED if is_first else Effect.UNCHANGED
        change.save()
