"""What a submission would publish, for its author, its moderator and the API."""

from uuid import UUID

from django.db.models import Q
from pydantic import Field

from attestations.models import Change, Submission
from attestations.models.submissions import Effect, Stage
from attestations.vocabulary import State
from kernelindex.api.paging import PageQuery
from kernelindex.api.shapes import Moment, Shape
from runs.records.summaries import ROWS, Listing, RunSummary
from runs.records.values import Caution


class Skip(Shape):
    where: str
    reason: str


class Counts(Shape):
    created: int
    unchanged: int
    superseded: int
    retracted: int = 0
    restored: int = 0
    moved: int = 0  # to another of their author's sources, for its licence
    skipped: list[Skip]  # the first of them
    skipped_count: int


class PreviewedRun(Shape):
    digest: str
    implementation: str
    result: str
    cautions: list[Caution] = []  # once it is published


class PreviewedGroup(Shape):
    title: str
    workload: str
    size: int
    runs: list[PreviewedRun]  # the first of them


class Preview(Shape):
    formats: list[str]
    notices: list[str]
    held: list[str]  # the first of the runs that wait for a moderator before they are ranked
    report: Counts
    group_count: int
    code_count: int = Field(0, description="The runs whose code would become public.")
    groups: list[PreviewedGroup]  # the first of them
    words: list[str]  # every distinct piece of the member's own text that would become public
    more_words: bool


def current_preview(submission: Submission) -> Preview | None:
    """With what has been said of its runs since."""
    if submission.preview is None:
        return None
    preview = Preview.model_validate(submission.preview)
    runs = {run.digest: run for group in preview.groups for run in group.runs}
    for digest, cautions in _cautions(list(runs)).items():
        runs[digest].cautions = cautions
    return preview


def _cautions(digests: list[str]) -> dict[str, list[Caution]]:
    """Of the public runs among these."""
    rows = ROWS.filter(digest__in=digests)
    return {run.digest: run.cautions for run in Listing(row.group_id for row in rows).runs(RunSummary, rows)}


class UploadedTable(Shape):
    file: str
    headings: list[str]
    roles: list[str] = Field(description="Empty for the column that `faults` asks about.")
    rows: list[list[str]] = Field(description="The first of them.")


class SubmissionRecord(Shape):
    id: UUID
    stage: Stage
    created_at: Moment
    source: str
    license: str
    files: list[str]
    entries_read: int
    faults: list[str]
    tables: list[UploadedTable]
    preview: Preview | None
    case_id: int | None
    case_state: State | None = Field(
        description="While it is `approved` and `stage` is `filed`, it is being published."
    )
    project: str | None
    revision: str | None
    report: Counts | None
    corrects: UUID | None  # the published submission that it replaces
    is_retraction: bool
    reason: str | None
    replaced_by: UUID | None  # a correction of it, published or on its way

    @classmethod
    def of(cls, submission: Submission) -> "SubmissionRecord":
        return cls(
            id=submission.uuid,
            stage=Stage(submission.stage),
            created_at=submission.created_at,
            source=submission.source.slug,
            license=submission.source.licence,
            files=[upload.name for upload in submission.uploads.all()],
            entries_read=submission.entries_read,
            faults=submission.faults,
            tables=submission.tables,
            preview=current_preview(submission),
            case_id=submission.case_id,
            case_state=State(submission.case.state) if submission.case else None,
            project=submission.project.slug if submission.project else None,
            revision=submission.options.get("revision"),
            report=submission.report,
            corrects=submission.corrects.uuid if submission.corrects else None,
            is_retraction=submission.is_retraction,
            reason=submission.reason or None,
            replaced_by=follower.uuid if (follower := submission.follower) else None,
        )


class ChangedRun(Shape):
    digest: str
    effect: Effect
    title: str
    result: str
    is_published: bool
    cautions: list[Caution]
    successor: "ChangedRun | None"


class Changes(Shape):
    changes: list[ChangedRun]
    next_cursor: str | None


def changes_page(submission: Submission, query: PageQuery) -> Changes:
    """Every run that it does something to."""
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
