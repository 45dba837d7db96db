"""What is particular to a project's upload: who may send it, when it needs no moderator, and how it compares."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from django.utils import timezone
from pydantic import AfterValidator, Field

from attestations.drafts import GpuName
from attestations.models import Case, Submission
from attestations.models.submissions import Effect, Stage
from attestations.moderation.steps import take_step, transition_for
from attestations.submissions.obstacles import obstacle_to
from attestations.submissions.statements import entries_of
from attestations.vocabulary import Action
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, may
from kernelindex.jobs.tasks import queue_job
from kernelindex.writes import invalidate_page_cache
from runs.evidence.checks import decisive_warnings
from runs.evidence.doubts import doubts_about
from runs.importers.base import Entry
from runs.importers.facts import BRANCH, REVISION
from runs.importers.observations import observation_of
from runs.importers.revisions import REVISION_OPTIONS
from runs.refusals import Conflict, NotFound, Withdrawn
from runs.replies.base import ApiInput, ApiModel
from runs.replies.differences import SuiteDifference
from runs.scoring.differences import SuiteFigure, figures_of
from runs.site.models import Project, ProjectRevision
from runs.site.projects.pages import RevisionRecord, project_named, revision_records
from runs.site.projects.placing import is_main_branch, revision_for
from runs.site.projects.timeline import Timeline, with_cautions

DEFAULT_MACHINE = "CI"


def _revision(text: str) -> str:
    if not re.fullmatch(REVISION, text):
        raise ValueError("Give a commit or a version: up to 100 letters, digits and . _ + / -")
    return text


def _branch(text: str) -> str:
    if not re.fullmatch(BRANCH, text) or not text.isprintable():
        raise ValueError("Give a branch's name: up to 200 characters, and no spaces.")
    return text.removeprefix("refs/heads/") or text


def _past_moment(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("Give an ISO 8601 date or time, such as 2026-03-05T14:00:00Z.") from None
    if moment > timezone.now() + timedelta(days=1):
        raise ValueError("This is in the future, and so the revision would stay the newest.")
    return moment.isoformat()


class Destination(ApiInput):
    project: Annotated[str, Field(pattern="^[a-z0-9-]+$")] = Field(
        description="The slug of a project that you maintain."
    )
    revision: Annotated[str, AfterValidator(_revision)] = Field(description="With `project`: what was timed.")
    revised_at: Annotated[str, AfterValidator(_past_moment)] = Field(
        "", alias="revisionDate", description="Its commit's, in ISO 8601. It orders the series."
    )
    branch: Annotated[str, AfterValidator(_branch)] = Field("", description="By default the project's main branch.")
    branched_at: Annotated[str, AfterValidator(_past_moment)] = Field(
        "", description="The date of the main branch's last commit that the revision has."
    )
    allows_missing: bool = Field(
        False, alias="allowMissing", description="`true` lets it lack workloads that the main branch had."
    )
    driver: GpuName = Field("", description="The driver's version. Runs under two drivers are not compared.")
    dry_run: bool = Field(False, description="`true` compares it with the series, and publishes nothing.")

    def draft(self, author: User) -> Submission:
        """Return an unsaved submission to this project and revision."""
        options = self.model_dump(include=REVISION_OPTIONS, exclude_defaults=True, by_alias=False)
        return Submission(author=author, project=project_named(self.project), options=options, is_dry_run=self.dry_run)


def publish_if_trusted(submission_id: int) -> None:
    """Approve a trusted project's upload and queue its publishing, unless it would change a published run.

    Call this in the transaction that files it.
    """
    submission = Submission.objects.select_related("project", "source", "author").get(pk=submission_id)
    only_adds = not (
        submission.corrects_id or submission.changes.exclude(effect__in=(Effect.ADDED, Effect.UNCHANGED)).exists()
    )
    if is_trusted(submission) and only_adds and not (obstacle_to(submission) or _moves_a_revision(submission)):
        case = Case.objects.get(submission=submission)
        take_step(case, transition_for(case, Action.PUBLISH_TRUSTED), None)
        invalidate_page_cache()  # the public log shows it
        queue_job("publish_submission", {"submission_id": submission_id})


def _moves_a_revision(submission: Submission) -> bool:
    """Return whether the upload gives a stored revision another date.

    That would change what is ranked, and what counts as a slowdown.
    """
    if not (submission.project and (first := next(entries_of(submission), None))):
        return False
    return bool(_other_date(revision_for(submission.project.source_id, first, submission.created_at)))


def _other_date(revision: ProjectRevision) -> datetime | None:
    """Return the stored date of this revision if it differs from the given one, or else None."""
    stored = ProjectRevision.objects.filter(source=revision.source_id, name=revision.name)
    return stored.exclude(dated_at=revision.dated_at).values_list("dated_at", flat=True).first()


def is_trusted(submission: Submission) -> bool:
    trusted = Project.objects.filter(pk=submission.project_id or 0, is_trusted=True)
    return trusted.exists() and bool(submission.author and may(submission.author, Permission.CONTRIBUTE))


class UploadComparison(ApiModel):
    revision: RevisionRecord | None = Field(description="Null until it is published.")
    difference: SuiteDifference
    remarks: list[str] = Field(description="What else it does to the series, or has happened to it since.")
    why_not_compared: str | None = Field(
        description="Set if nothing was compared, unless it is the project's first revision. A gate then fails."
    )


def comparison_of(submission: Submission) -> UploadComparison:
    """Compare the upload's whole revision, on its machine, with the project's series, as if it were published."""
    if (project := submission.project) is None:
        raise NotFound("Only a project's upload has a series to be compared with.")
    if (first := next(entries_of(submission), None)) is None:
        raise Conflict("No runs have been read from this submission.", code="wrong_state")
    if not project.source.may_redistribute:
        raise Withdrawn(project.source.withdrawal_reason)
    revision = revision_for(project.source_id, first, submission.created_at, is_dry_run=submission.is_dry_run)
    is_published = submission.stage == Stage.PUBLISHED
    own = None if is_published else figures_of(entries_of(submission), _checked_figure)
    found = Timeline(project.source_id, revision.machine).judge(revision, own).difference
    record = revision_records(project, [revision])[0] if is_published and revision.pk else None
    return UploadComparison(
        revision=record,
        difference=with_cautions(found),
        remarks=_remarks(submission, revision) + _remarks_on_verdict(revision, found),
        why_not_compared=None
        if found.compared or found.is_accepted
        else _why_not_compared(submission, revision, found),
    )


def _why_not_compared(submission: Submission, revision: ProjectRevision, found: SuiteDifference) -> str | None:
    """Return why nothing was compared, or None for a project's first revision, which has nothing before it."""
    project = submission.project
    assert project
    others = project.source.revisions.standing().exclude(name=revision.name)
    if not (others.filter(pk__lt=revision.pk) if revision.pk else others).exists():
        waiting = project.submissions.live().filter(stage=Stage.FILED, pk__lt=submission.pk)
        is_first = not waiting.exclude(options__revision=revision.name).exists()
        return None if is_first else "The project's earlier uploads still wait for a moderator."
    if found.other_setup:
        return "Its driver or method is not that of the main branch. The next revision there is held against this one."
    if found.in_doubt or (revision.pk and not revision.timed):
        return "Its figures are in doubt, held or retracted."
    if found.removed:
        return "It has a figure for none of the main branch's workloads."
    if not others.main().exists():
        return (
            f"No revision of {' or '.join(project.main_branches)} is here. The project's settings name its main branch."
        )
    if not others.main().filter(machine=revision.machine).exists():
        machines = ", ".join(others.main().values_list("machine", flat=True).order_by("machine").distinct()[:5])
        return f"The main branch has no other revision on the machine {revision.machine}, only on {machines}."
    moment = revision.dated_at if revision.is_main else revision.branched_at
    return f"The main branch has no revision with its workloads from before {moment:%Y-%m-%d %H:%M} UTC."


def _remarks_on_verdict(revision: ProjectRevision, found: SuiteDifference) -> list[str]:
    if not revision.is_main:
        return [f"It is of the branch {revision.branch}, so it is held against the main branch, and is not ranked."]
    remarks = []
    if revision.accepted_at and not found.is_accepted:
        remarks.append("It was accepted with other figures, and these are worse or of another set-up.")
    if (found.fails_gate or found.still_slower) and not found.is_accepted:
        remarks.append("The badge is red until this is mended, or a maintainer accepts the revision on its page.")
    return remarks


def restates_revision(submission: Submission) -> bool:
    """Return whether an upload brings a stored revision onto the main branch, or lets it lack workloads."""
    if (project := submission.project) is None:
        return False
    options = submission.options
    stored = project.source.revisions.filter(name=options["revision"], machine=options["machine"]).first()
    is_merged = stored and not stored.is_main and is_main_branch(project.source_id, options.get("branch", ""))
    return bool(is_merged or (stored and options.get("allows_missing") and not stored.allows_missing))


def _checked_figure(entry: Entry) -> SuiteFigure:
    doubts = doubts_about(warnings=decisive_warnings(observation_of(entry)))
    return SuiteFigure.of(entry)._replace(is_doubted=bool(doubts))


def _remarks(submission: Submission, revision: ProjectRevision) -> list[str]:
    if submission.stage == Stage.PUBLISHED:
        published = Submission.objects.filter(project=submission.project, stage=Stage.PUBLISHED, pk__gt=submission.pk)
        is_rerun = published.filter(options__revision=revision.name, options__machine=revision.machine).exists()
        if is_rerun:
            return ["A later upload has changed this revision. The verdict is of the revision as it now stands."]
        return []
    if was := _other_date(revision):
        dates = f"from {was:%Y-%m-%d %H:%M} to {revision.dated_at:%Y-%m-%d %H:%M} UTC"
        return [f"This moves the revision {dates}, which reorders the series and needs a moderator."]
    return []
