"""Taking an upload in, and erasing one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from attestations.drafts import MAX_TEXT_LENGTH
from attestations.models import MemberSource, Submission, Upload
from attestations.models.submissions import Stage
from attestations.moderation.limits import check_daily_limit
from attestations.vocabulary import State
from kernelindex.accounts.members import DELETED_MEMBER, as_stored
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, may, require
from kernelindex.ids import new_id
from kernelindex.jobs.tasks import queue_job
from kernelindex.refusals import InvalidFields, NotFound, TooLarge
from kernelindex.revision import exclusive_write
from kernelindex.text import clean_line, clean_text
from runs.catalog.options import options_from
from runs.catalog.sources import save_source
from runs.importers.inputs import InputFile
from runs.manifests import digest_of
from runs.manifests.faults import printable
from runs.manifests.licences import normalise_spdx
from runs.models import Source

MAX_FILES = 50


def submission_for(viewer: User, submission_id: UUID, *, moderating: bool = True) -> Submission:
    """Its author's, and a moderator's once it is in the queue."""
    submission = Submission.objects.select_related("source", "case").filter(uuid=submission_id).first()
    is_judge = submission and submission.case_id and moderating and may(viewer, Permission.MODERATE)
    if submission is None or not (submission.author_id == viewer.pk or is_judge):
        raise NotFound("There is no such submission, or it is not yours.")
    return submission


def credit(byline: str) -> dict[str, str]:
    name = byline or DELETED_MEMBER.lower()
    return {"name": f"Results from {name}", "attribution": f"Measured and submitted by {name}."}


def _checked(fields: Mapping[str, Any]) -> tuple[str, dict[str, Any], str]:
    errors, values = {}, {}
    cleaners: dict[str, Callable[[str], str]] = {
        "license": lambda text: normalise_spdx(clean_line(text, 100)),
        "note": lambda text: clean_text(text, MAX_TEXT_LENGTH),
    }
    for name, clean in cleaners.items():
        try:
            values[name] = clean(str(fields.get(name) or ""))
        except ValueError as error:
            errors[name] = str(error)
    try:
        options = {name: value for name, value in asdict(options_from("", fields)).items() if value}
        if "machine" not in options:
            errors["machine"] = "Name the machine. Any label will do, and it is public."
    except InvalidFields as invalid:
        errors |= invalid.errors
    if errors:
        raise InvalidFields(errors)
    return values["license"], options, values["note"]


def submit(author: User, files: Sequence["UploadedFile[Any]"], fields: Mapping[str, Any]) -> Submission:
    require(author, Permission.CONTRIBUTE)
    if not 0 < len(files) <= MAX_FILES:
        raise InvalidFields({"files": f"Choose from 1 to {MAX_FILES} files."})
    if sum(file.size or 0 for file in files) > settings.MAX_UPLOAD_BYTES:
        raise TooLarge(f"An upload may be at most {settings.MAX_UPLOAD_BYTES // 2**20} MB in all.")
    _checked(fields)
    uploads = []
    try:
        for file in files:
            stored = default_storage.save(f"uploads/{new_id()}", file)
            digest = InputFile("", partial(default_storage.open, stored)).digest
            uploads.append(Upload(name=printable(file.name or "file", 190), file=stored, digest=digest))
        return _start(author, uploads, fields)
    finally:
        _delete_later([upload.file.name for upload in uploads if upload.pk is None])


def correct(author: User, failed: Submission, fields: Mapping[str, Any]) -> Submission:
    """Reads the files of a submission that failed again, with other details."""
    with exclusive_write():
        if not Submission.objects.filter(pk=failed.pk, author=author, stage=Stage.FAILED).exists():
            raise NotFound("Only your own upload that could not be read can be corrected.")
        return _start(author, list(failed.uploads.all()), fields, replacing=failed)


@exclusive_write()
def _start(
    author: User, uploads: list[Upload], fields: Mapping[str, Any], replacing: Submission | None = None
) -> Submission:
    author = as_stored(author)
    require(author, Permission.CONTRIBUTE)
    licence, options, note = _checked(fields)
    fingerprint = digest_of([licence, options, [[upload.name, upload.digest] for upload in uploads]])
    standing = author.submissions.filter(fingerprint=fingerprint).exclude(case__state=State.WITHDRAWN)
    if repeated := standing.exclude(stage=Stage.FAILED).first():  # a double click, or a retried request
        return repeated
    if replacing is None:
        check_daily_limit(author)
    submission = replacing or Submission(author=author)
    submission.source = MemberSource.objects.get_or_create(owner=author, licence=licence)[0]
    submission.byline, submission.note = author.name, note
    submission.options, submission.fingerprint = options, fingerprint
    submission.stage, submission.faults, submission.preview, submission.entries_read = Stage.READING, [], None, 0
    submission.save()
    for upload in uploads:
        upload.submission = submission
        upload.save()
    queue_job("read_submission", {"submission_id": submission.pk})
    return submission


def _delete_later(names: Sequence[str | None]) -> None:
    """After the commit, since a file cannot be rolled back."""
    for name in filter(None, names):
        transaction.on_commit(partial(default_storage.delete, name))


def erase_submissions(user: User) -> None:
    """Published runs stay, without the credit. The uploads go, and all that was read from them but not approved."""
    uploads = Upload.objects.filter(submission__author=user)
    unapproved = user.submissions.exclude(case__state=State.APPROVED)
    _delete_later([*uploads.values_list("file", flat=True), *unapproved.values_list("spool", flat=True)])
    uploads.delete()
    unapproved.delete()
    user.submissions.update(byline="", note="", preview=None, report=None)
    for source in Source.objects.filter(slug__in=user.sources.values("slug")):
        source.name, source.attribution = credit("").values()
        save_source(source)
