"""What a submission would publish, for its author, its moderator and the API."""

from uuid import UUID

from attestations.models import Submission
from attestations.models.submissions import Stage
from kernelindex.api.shapes import Moment, Shape
from runs.records.cautions import Caution
from runs.records.summaries import ROWS, Listing, RunSummary


class Skip(Shape):
    where: str
    reason: str


class Counts(Shape):
    created: int
    unchanged: int
    superseded: int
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
    held: list[str]  # the first of the runs that are too fast to be true
    report: Counts
    group_count: int
    groups: list[PreviewedGroup]  # the first of them
    words: list[str]  # every distinct piece of the member's own text that would become public
    more_words: bool


def current_preview(submission: Submission) -> Preview | None:
    """With what has been said of its runs since."""
    if submission.preview is None:
        return None
    preview = Preview.model_validate(submission.preview)
    runs = {run.digest: run for group in preview.groups for run in group.runs}
    rows = ROWS.filter(digest__in=runs)
    for published in Listing(row.group_id for row in rows).runs(RunSummary, rows):
        runs[published.digest].cautions = published.cautions
    return preview


class SubmissionRecord(Shape):
    id: UUID
    stage: Stage
    created_at: Moment
    source: str
    license: str
    files: list[str]
    entries_read: int
    faults: list[str]
    preview: Preview | None
    case_id: int | None
    report: Counts | None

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
            preview=current_preview(submission),
            case_id=submission.case_id,
            report=submission.report,
        )
