"""A member's result files, or their correction. Approving it does what its preview shows."""

from typing import Any

from django.template.defaultfilters import pluralize

from attestations.drafts import DecisionDraft
from attestations.models import Case, Submission
from attestations.moderation.kinds import Buttons, CaseKind
from attestations.moderation.transitions import (
    CHANGE_REASONS,
    CONTRIBUTOR,
    MODERATOR,
    SYSTEM,
    Needs,
    Transition,
    first_appeal,
    presets_except,
    undoable,
)
from attestations.submissions.expiry import schedule_expiry
from attestations.submissions.obstacles import obstacle_to
from attestations.vocabulary import OPEN_STATES, Action, Kind, Preset, State
from kernelindex.jobs.tasks import queue_job
from runs.refusals import Conflict
from runs.text.wording import dotted

S = Kind.SUBMISSION
UNDECIDED = (*OPEN_STATES, State.CHANGES_REQUESTED)
_TO_REJECT = presets_except(Preset.NO_FAULT, Preset.OFF_TOPIC)


class SubmissionKind(CaseKind):
    kind = S
    template = "attestations/submissions/case.html"
    transitions = (
        Transition(S, CONTRIBUTOR, Action.FILE, [""], State.PENDING),
        Transition(S, CONTRIBUTOR, Action.EDIT, UNDECIDED, State.PENDING),
        Transition(S, CONTRIBUTOR, Action.WITHDRAW, (*UNDECIDED, State.REJECTED), State.WITHDRAWN),
        Transition(S, CONTRIBUTOR, Action.APPEAL, [State.REJECTED], State.APPEALED, Needs.MESSAGE, first_appeal),
        Transition(S, MODERATOR, Action.APPROVE, UNDECIDED, State.APPROVED),
        Transition(S, MODERATOR, Action.REJECT, UNDECIDED, State.REJECTED, Needs.PRESET, reasons=_TO_REJECT),
        Transition(
            S,
            MODERATOR,
            Action.REQUEST_CHANGES,
            OPEN_STATES,
            State.CHANGES_REQUESTED,
            Needs.PRESET,
            reasons=CHANGE_REASONS,
        ),
        Transition(S, MODERATOR, Action.REOPEN, [State.REJECTED], State.PENDING),
        # An approval cannot be undone: a published run keeps its address, so only a correction takes it back.
        Transition(S, MODERATOR, Action.UNDO, (*UNDECIDED, State.REJECTED), None, when=undoable),
        Transition(S, SYSTEM, Action.RECHECK, UNDECIDED, None),
        Transition(S, SYSTEM, Action.RECHECK, [State.APPROVED], State.PENDING),
        Transition(S, SYSTEM, Action.PUBLISH_TRUSTED, [State.PENDING], State.APPROVED),
        Transition(S, SYSTEM, Action.GIVE_UP, [State.APPROVED], State.PENDING),
    )

    def topic_label(self, case: Case) -> str:
        return case.submission.noun.capitalize() if _corrects(case) else "Results"

    def log_target(self, case: Case) -> str:
        return f"{case.submission.noun.capitalize()} of a submission" if _corrects(case) else "Submission"

    def about(self, case: Case) -> str:
        if not hasattr(case, "submission"):  # it was deleted with its author's account
            return "a file of results"
        entries, options = case.submission.entries_read, case.submission.options
        project = case.submission.project
        where = dotted(
            [project.slug if project else None, *(options.get(name) for name in ("revision", "machine", "gpu", "name"))]
        )
        what = "the results" if case.submission.is_retraction else f"{entries:,} entr{pluralize(entries, 'y,ies')}"
        return f"{what} from {where}"

    def buttons(self, case: Case) -> Buttons:
        is_retraction = _corrects(case) and case.submission.is_retraction
        waiting = case.set_proposals.filter(case__state=State.PENDING)
        is_last = any(not one.uploads.exclude(pk=case.pk).exclude(state=State.APPROVED).exists() for one in waiting)
        also = ", with its set" if is_last else ""
        return {
            Action.APPROVE: ("Approve and retract" if is_retraction else f"Approve and publish for good{also}", None)
        }

    def details(self, case: Case) -> dict[str, Any]:
        return {"sets": [one.record() for one in case.set_proposals.filter(case__state=State.PENDING)]}

    def source_added_to(self, case: Case) -> str | None:
        return case.submission.source.slug if hasattr(case, "submission") else None

    def recheck(self, case: Case) -> None:
        # Imported here to avoid a cycle: `rechecks` imports the table of transitions, which imports this module.
        from attestations.submissions.rechecks import recheck_if_small  # noqa: PLC0415

        recheck_if_small(Submission.objects.get(case=case))

    def moved(self, case: Case) -> None:
        if case.state == State.WITHDRAWN:
            schedule_expiry(Submission.objects.filter(case=case))

    def apply(self, case: Case, draft: DecisionDraft) -> dict[str, Any]:
        if draft.action == Action.APPROVE:
            if obstacle := obstacle_to(Submission.objects.get(case=case)):
                raise Conflict(obstacle, code="cannot_publish")
            queue_job("publish_submission", {"submission_id": case.submission.pk})
        return {}


def _corrects(case: Case) -> bool:
    return hasattr(case, "submission") and case.submission.corrects_id is not None
