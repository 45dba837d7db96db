"""The job that publishes an approved submission as its preview shows. Every step is safe to run again."""

from datetime import timedelta

from django.db.models import Max, Q

from attestations.models import Case, Decision, Submission
from attestations.models.submissions import Cause, Effect, Stage
from attestations.moderation.steps import take_step, transition_for
from attestations.projects.trust import apply_concurrent_retraction
from attestations.projects.uploads import is_trusted
from attestations.sets.publishing import publish_sets_of
from attestations.submissions.case_kind import UNDECIDED
from attestations.submissions.credit import credit, drop_spools, erase_file_names, give_credit, sources_to_credit
from attestations.submissions.doubts import hold_repeated_figures
from attestations.submissions.obstacles import obstacle_to
from attestations.submissions.plans import OVERTAKEN, corrected_lineages
from attestations.submissions.preview import counts_of
from attestations.submissions.rechecks import recheck
from attestations.submissions.statements import entries_of
from attestations.vocabulary import Action
from kernelindex.jobs.tasks import heartbeat, queue_job
from kernelindex.writes import exclusive_write, public_write
from runs.site.catalog.amendments import reinstate, runs_by_digest, take_back
from runs.site.catalog.provenance import move_runs
from runs.site.catalog.publish import publish
from runs.site.models import Source
from runs.site.models.sources import SourceKind
from runs.site.sources.editing import licence_for

TURN_DELAY = timedelta(seconds=1)


def publish_submission(submission_id: int) -> None:
    approved = Submission.objects.being_published().filter(pk=submission_id)
    if (submission := approved.first()) is None:
        return
    if not submission.has_begun and _waits_for_another(submission):
        queue_job("publish_submission", {"submission_id": submission_id}, delay=TURN_DELAY)
        return
    if not (submission.has_begun or _begin(submission)):
        return
    changes = list(submission.changes.defer("traits"))
    report = publish(
        entries_of(submission),
        advance=heartbeat(),
        keep_repeats=corrected_lineages(submission),
        sent_at=submission.created_at,
    )
    hold_repeated_figures(submission)
    if moved := {change.digest for change in changes if change.effect == Effect.MOVED}:
        entries = (entry for entry in entries_of(submission) if entry.run.digest in moved)
        move_runs(entries, Source.objects.get(slug=submission.source.slug))
    reinstate(change.digest for change in changes if change.effect in (Effect.RESTORED, Effect.MOVED))
    corrected = {change.digest: change.successor for change in changes if change.taken_back == Cause.CORRECTED}
    reinstate(digest for digest, run in runs_by_digest(corrected).items() if run.take_back_reason == OVERTAKEN)
    take_back(corrected, submission.notice)
    take_back(
        {change.digest: change.successor for change in changes if change.taken_back == Cause.OVERTAKEN}, OVERTAKEN
    )
    with exclusive_write():
        submission.refresh_from_db()  # its author may have left meanwhile
        give_credit(sources_to_credit(submission), submission.byline)
        apply_concurrent_retraction(submission)
        if submission.author_id is None:
            erase_file_names(approved)
            drop_spools(approved)
            approved.update(preview=None)
        approved.update(stage=Stage.PUBLISHED, report=counts_of(report, changes).model_dump(mode="json"))
        publish_sets_of(submission.case_id or 0)
    for waiting in Submission.objects.filter(
        author=submission.author_id, case__state__in=UNDECIDED, project=submission.project
    ):
        recheck(waiting)


def _waits_for_another(submission: Submission) -> bool:
    """Return whether another of the author's approved submissions has to be published first.

    A member's uploads go in the order of their approval, since each can change what the next one does. A project's runs
    supersede nothing, so its jobs can publish side by side.
    """
    if submission.project_id or not submission.author_id:
        return False
    own = Submission.objects.being_published().filter(author=submission.author_id, project=None)
    approvals = own.annotate(approval=Max("case__decisions", filter=Q(case__decisions__action=Action.APPROVE)))
    first = approvals.order_by("-has_begun", "approval").first()
    return first is not None and first.pk != submission.pk


def _begin(approved: Submission) -> bool:
    """Check the submission once more, create its source if needed, and mark it as begun.

    Return False if it must not be published now, as when it has gone back to the queue.
    """
    on_trust = Decision.objects.filter(case=approved.case_id).latest("pk").action == Action.PUBLISH_TRUSTED
    if not on_trust and recheck(approved):
        return False
    with public_write():
        if (submission := Submission.objects.being_published().filter(pk=approved.pk).first()) is None:
            return False
        if obstacle_to(submission) or (on_trust and not is_trusted(submission)):
            _send_back(submission, Action.RECHECK)
            return False
        if submission.changes.filter(effect__in=(Effect.ADDED, Effect.MOVED)).exists():
            details = {"kind": SourceKind.MEMBER, "may_redistribute": True, **credit(submission.byline)}
            Source.objects.get_or_create(
                slug=submission.source.slug, defaults=details | {"licence": licence_for(submission.source.licence)}
            )
        return bool(Submission.objects.filter(pk=submission.pk).update(has_begun=True))


def give_up_publishing(submission_id: int) -> None:
    """Send a submission whose publishing failed back to the queue. Another approval completes what was begun."""
    if submission := Submission.objects.being_published().filter(pk=submission_id).first():
        Submission.objects.filter(pk=submission_id).update(has_begun=False)
        _send_back(submission, Action.GIVE_UP)


def _send_back(submission: Submission, why: Action) -> None:
    case = Case.objects.get(submission=submission)
    take_step(case, transition_for(case, why), None)
