"""Bounds what an account keeps on the site's disk without publishing it."""

from datetime import timedelta

from django.conf import settings
from django.core.files.storage import default_storage
from django.db.models import Q, QuerySet
from django.utils import timezone

from attestations.models import Decision, SetPreview, Submission, Upload
from attestations.models.submissions import Stage
from attestations.submissions.credit import delete_on_commit, drop_spools
from attestations.vocabulary import Action
from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, require
from kernelindex.jobs.tasks import queue_job
from kernelindex.writes import exclusive_write, invalidate_page_cache
from runs.refusals import Conflict, LimitReached

KEEP_FILES = timedelta(days=7)
# Four of the largest uploads.
UNPUBLISHED_BYTES = 4 * settings.MAX_UPLOAD_BYTES


def schedule_expiry(submissions: QuerySet[Submission]) -> None:
    """Schedule the deletion of these submissions' files.

    Call this in the transaction that leaves them failed, withdrawn or replaced.
    """
    for pk in list(submissions.values_list("pk", flat=True)):
        Submission.objects.filter(pk=pk).update(expires_at=timezone.now() + KEEP_FILES)
        queue_job("expire_upload", {"submission_id": pk}, delay=KEEP_FILES)


@exclusive_write()
def expire_upload(submission_id: int) -> None:
    """Delete the submission's files if they have expired. One that was read again has no date, or a later one."""
    if submission := Submission.objects.filter(pk=submission_id, expires_at__lte=timezone.now()).first():
        _delete_files(submission)


@exclusive_write()
def delete_files(actor: User, submission: Submission) -> None:
    """Delete the files now, ahead of their expiry. A moderator may do it for someone else, and that is logged."""
    submission = Submission.objects.get(pk=submission.pk)
    if submission.author_id != actor.pk:
        require(reload_user(actor), Permission.MODERATE)
    if submission.files_deleted_at:
        return
    if submission.expires_at is None:
        raise Conflict("Only a failed, withdrawn or replaced upload’s files can be deleted.", code="wrong_state")
    _delete_files(submission)
    if submission.author_id != actor.pk:
        Decision.objects.create(member=submission.author, actor=actor, action=Action.DELETE_UPLOAD, is_moderation=True)
        invalidate_page_cache()


def _delete_files(submission: Submission) -> None:
    """Delete the submission's files and what was read from them, except a file that another upload shares.

    The row stays, since it counts against its day's limit.
    """
    names = set(submission.uploads.values_list("file", flat=True))
    submission.uploads.all().delete()
    delete_on_commit(names - set(Upload.objects.filter(file__in=names).values_list("file", flat=True)))
    submission.changes.all().delete()
    SetPreview.objects.filter(proposal__uploads__submission=submission).delete()
    own = Submission.objects.filter(pk=submission.pk)
    drop_spools(own)
    own.update(expires_at=None, files_deleted_at=timezone.now(), tables=[], preview=None, faults=[])


def stored_bytes(submissions: QuerySet[Submission]) -> int:
    names = {*Upload.objects.filter(submission__in=submissions).values_list("file", flat=True)}
    names |= {*submissions.exclude(spool="").values_list("spool", flat=True)}
    return sum(default_storage.size(name) for name in names if default_storage.exists(name))


def check_quota(author: User, incoming_bytes: int) -> None:
    """Raise LimitReached if the upload would take the author over their quota of unpublished files.

    A trusted project's dry runs do not count, since a moderator vouches for them.
    """
    unpublished = author.submissions.exclude(Q(stage=Stage.PUBLISHED) | Q(stage=Stage.COMPARED, was_trusted=True))
    if stored_bytes(unpublished) + incoming_bytes > UNPUBLISHED_BYTES:
        raise LimitReached(
            f"An account may keep {UNPUBLISHED_BYTES // 2**20} MB of uploads that are not published, and this would "
            "pass that. Wait for a moderator, or delete the files of a failed or withdrawn upload on its page.",
            code="storage_limit",
        )
