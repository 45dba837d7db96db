"""What a submission would publish, for its author, its moderator and the API."""

from typing import cast

from django.db.models import Q

from attestations.models import Change, Submission
from attestations.models.submissions import Effect, Stage
from kernelindex.api.paging import PageQuery
from runs.replies.base import ApiModel
from runs.replies.listings import RunSummary
from runs.replies.submissions import CaseState, Preview, SubmissionRecord, SubmissionStage
from runs.replies.values import Caution
from runs.site.catalog.summaries import ROWS, Listing


def current_preview(submission: Submission) -> Preview | None:
    """Return the saved preview, if there is one, with the current cautions of its public runs."""
    if submission.preview is None:
        return None
    preview = Preview.model_validate(submission.preview)
    runs = {run.digest: run for group in preview.groups for run in group.runs}
    for digest, cautions in _cautions(list(runs)).items():
        runs[digest].cautions = cautions
    return preview


def _cautions(digests: list[str]) -> dict[str, list[Caution]]:
    """Return the cautions of the public runs among these, by digest."""
    rows = ROWS.filter(digest__in=digests)
    return {run.digest: run.cautions for run in Listing(row.group_id for row in rows).runs(RunSummary, rows)}


def submission_record(submission: Submission) -> SubmissionRecord:
    follower = submission.follower
    return SubmissionRecord(
        id=submission.uuid,
        stage=cast(SubmissionStage, submission.stage),
        created_at=submission.created_at,
        source=submission.source.slug,
        license=submission.source.licence,
        files=[upload.name for upload in submission.uploads.all()],
        entries_read=submission.entries_read,
        faults=submission.faults,
        tables=submission.tables,
        preview=current_preview(submission),
        case_id=submission.case_id,
        case_state=cast(CaseState, submission.case.state) if submission.case else None,
        project=submission.project.slug if submission.project else None,
        revision=submission.options.get("revision"),
        report=submission.report,
        corrects=submission.corrects.uuid if submission.corrects else None,
        is_retraction=submission.is_retraction,
        reason=submission.reason or None,
        replaced_by=follower.uuid if follower else None,
    )


class ChangedRun(ApiModel):
    digest: str
    effect: Effect
    title: str
    result: str
    is_published: bool
    cautions: list[Caution]
    successor: "ChangedRun | None"


class Changes(ApiModel):
    changes: list[ChangedRun]
    next_cursor: str | None


def changes_page(submission: Submission, query: PageQuery) -> Changes:
    """Return one page of the runs that the submission changes, each with its successor."""
    rows, cursor = query.page(submission.changes.exclude(effect=Effect.UNCHANGED).defer("traits"))
    known = Change.objects.filter(Q(submission=submission) | Q(submission__stage=Stage.PUBLISHED)).defer("traits")
    successors = {row.digest: row for row in known.filter(digest__in=[row.successor for row in rows])}
    cautions = _cautions([*(row.digest for row in rows), *successors])

    def shown(row: Change, successor: Change | None) -> ChangedRun:
        return ChangedRun(
            digest=row.digest,
            effect=Effect(row.effect),
            title=row.title,
            result=row.result,
            is_published=row.digest in cautions,
            cautions=cautions.get(row.digest, []),
            successor=shown(successor, None) if successor else None,
        )

    return Changes(changes=[shown(row, successors.get(row.successor)) for row in rows], next_cursor=cursor)
