"""Reading a submission, and publishing it once it is approved. Both are safe to run again."""

import re
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryFile

from django.core.files import File
from django.core.files.storage import default_storage

from attestations.models import Submission
from attestations.models.submissions import Stage
from attestations.moderation.filing import file_submission
from attestations.submissions.preview import counts_of, preview_of
from attestations.submissions.records import Preview
from attestations.submissions.uploads import credit
from attestations.vocabulary import State
from kernelindex.revision import exclusive_write, public_write
from runs.catalog.imports import Intake
from runs.catalog.jobs import heartbeat
from runs.catalog.known_parts import PublicParts
from runs.catalog.options import OPTIONS
from runs.catalog.publish import publish
from runs.catalog.sources import licence_for
from runs.importers.base import Batch, ImportOptions
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.spool import read_spool
from runs.models import Source
from runs.models.sources import SourceKind

# More than a moderator could vouch for; the operator's own imports have no such limit.
MAX_ENTRIES = 50_000
PROGRESS_EVERY = 200


def _progress(submission: Submission) -> Callable[[int], None]:
    beat = heartbeat()

    def advance(count: int) -> None:
        submission.entries_read += count
        if submission.entries_read > MAX_ENTRIES:
            raise UnreadableFile(f"an upload may hold at most {MAX_ENTRIES:,} entries; send it in parts")
        if submission.entries_read % PROGRESS_EVERY == 0:
            Submission.objects.filter(pk=submission.pk).update(entries_read=submission.entries_read)
        beat(count)

    return advance


def _for_a_form(message: str) -> str:
    """The importers ask for a command's options, which are this form's fields."""
    return re.sub(rf"--({'|'.join(OPTIONS)})\b", lambda match: f"“{OPTIONS[match[1]].label}”", message)


def read_submission(submission_id: int) -> None:
    reading = Submission.objects.filter(pk=submission_id, stage=Stage.READING)
    if (submission := reading.select_related("source").first()) is None:
        return
    submission.entries_read = 0
    files = [
        InputFile(upload.name, partial(default_storage.open, upload.file.name or ""))
        for upload in submission.uploads.all()
    ]
    batch = Batch(files, ImportOptions(submission.source.slug, **submission.options), PublicParts(), is_upload=True)
    with TemporaryFile() as spool:
        intake = Intake(spool, _progress(submission))
        for file in files:
            intake.read(file.name, file, batch)
        assert intake.sources <= {submission.source.slug}, "an upload's runs go to its member's source alone"
        preview = None if intake.faults else preview_of(intake, heartbeat())
        faults = intake.faults or ([] if preview and preview.report.created else ["It holds no run that is new here."])
        stored = "" if faults else default_storage.save(f"uploads/{submission.uuid}.spool", File(spool))
    with exclusive_write():
        # Gone if its author has left meanwhile, and filed if another worker got here first.
        current = reading.select_related("author").filter(fingerprint=submission.fingerprint).first()
        if current and current.author:
            reading.update(
                stage=Stage.FAILED if faults else Stage.FILED,
                entries_read=intake.count + len(intake.skipped),
                faults=[_for_a_form(fault) for fault in faults],
                preview=_stored(preview) if preview else None,
                spool=stored,
                case=None if faults else file_submission(current.author, submission.note),
            )
            return
    if stored:
        default_storage.delete(stored)


def _stored(preview: Preview) -> object:
    preview.notices = [_for_a_form(notice) for notice in preview.notices]
    for skip in preview.report.skipped:
        skip.reason = _for_a_form(skip.reason)
    return preview.model_dump(mode="json")


def publish_submission(submission_id: int) -> None:
    approved = Submission.objects.filter(pk=submission_id, stage=Stage.FILED, case__state=State.APPROVED)
    with public_write():
        if (submission := approved.select_related("source").first()) is None:
            return
        details = {"kind": SourceKind.MEMBER, "may_redistribute": True, **credit(submission.byline)}
        Source.objects.get_or_create(
            slug=submission.source.slug, defaults=details | {"licence": licence_for(submission.source.licence)}
        )
    with submission.spool.open() as spool:
        report = publish(read_spool(spool), advance=heartbeat())
    approved.update(stage=Stage.PUBLISHED, report=counts_of(report).model_dump(mode="json"))
