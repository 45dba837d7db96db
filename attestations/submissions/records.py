"""What a submission would publish, for its author, its moderator and the API."""

from uuid import UUID

from attestations.models import Submission
from attestations.models.submissions import Stage
from kernelindex.api.shapes import Moment, Shape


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
            preview=submission.preview,
            case_id=submission.case_id,
            report=submission.report,
        )
