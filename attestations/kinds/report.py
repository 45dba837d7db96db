"""Members' complaints about one run, for one reason. Deciding it can dispute, retract or supersede the run."""

from typing import Any

from attestations.drafts import DecisionDraft
from attestations.kinds import Buttons, CaseKind
from attestations.models import Case, Revision
from attestations.moderation.transitions import CONTRIBUTOR, MODERATOR, Needs, Transition, first_appeal
from attestations.vocabulary import CORRECTED_STATES, OPEN_STATES, Action, Kind, State
from kernelindex.refusals import Conflict, InvalidFields
from runs.catalog import corrections
from runs.models import Run
from runs.records.addresses import reference_in

R = Kind.REPORT
_UNDO = {
    State.DISPUTED.value: corrections.undo_dispute,
    State.RETRACTED.value: corrections.undo_retraction,
    State.SUPERSEDED.value: corrections.undo_supersession,
}


class ReportKind(CaseKind):
    kind = R
    transitions = (
        Transition(R, CONTRIBUTOR, Action.FILE, [""], State.PENDING),
        Transition(R, CONTRIBUTOR, Action.JOIN, OPEN_STATES, None),
        Transition(R, CONTRIBUTOR, Action.WITHDRAW, OPEN_STATES, None, when=lambda at: at.contributors > 1),
        Transition(R, CONTRIBUTOR, Action.WITHDRAW, OPEN_STATES, State.WITHDRAWN, when=lambda at: at.contributors == 1),
        Transition(R, CONTRIBUTOR, Action.APPEAL, [State.DISMISSED], State.APPEALED, Needs.MESSAGE, first_appeal),
        Transition(R, MODERATOR, Action.DISMISS, OPEN_STATES, State.DISMISSED, Needs.PRESET),
        Transition(R, MODERATOR, Action.RESOLVE, OPEN_STATES, State.RESOLVED, Needs.MESSAGE),
        Transition(R, MODERATOR, Action.DISPUTE, OPEN_STATES, State.DISPUTED, Needs.NOTICE),
        Transition(R, MODERATOR, Action.RETRACT, (*OPEN_STATES, State.DISPUTED), State.RETRACTED, Needs.NOTICE),
        Transition(R, MODERATOR, Action.SUPERSEDE, (*OPEN_STATES, State.DISPUTED), State.SUPERSEDED, Needs.NOTICE),
        # Not back to pending: a newer case may be open for the same reason, and an undo must never be refused.
        Transition(R, MODERATOR, Action.UNDO, CORRECTED_STATES, State.UNDONE, Needs.NOTICE),
        Transition(R, MODERATOR, Action.REOPEN, (State.DISMISSED, State.RESOLVED, State.UNDONE), State.PENDING),
    )

    def topic(self, case: Case, latest: Revision | None) -> str:
        return case.reason

    def buttons(self, case: Case) -> Buttons:
        """Closing a held run's case puts the run in the ranking, so the buttons say so."""
        held: Buttons = {
            Action.DISMISS: ("Rank it anyway", None),
            Action.RESOLVE: ("Rank it, resolved another way", None),
        }
        return held if case.holds_run else {}

    def check_opening(self, case: Case) -> None:
        if Case.objects.open().filter(run=case.run_id, reason=case.reason).exists():
            message = "Another case is open on this run for the same reason. A new report will join that one."
            raise Conflict(message, code="another_case_open")

    def apply(self, case: Case, draft: DecisionDraft) -> dict[str, Any]:
        assert case.run_id
        # A case holds one correction at a time: settling a dispute lifts it, as an undo does.
        if undo := _UNDO.get(case.state):
            undo(case.run_id)
        match draft.action:
            case Action.DISPUTE:
                corrections.dispute_run(case.run_id, draft.notice)
            case Action.RETRACT:
                corrections.retract_run(case.run_id, draft.notice)
            case Action.SUPERSEDE:
                reference = reference_in(draft.successor)
                successor = Run.objects.public().addressed(reference).first() if reference else None
                if successor is None:
                    raise InvalidFields({"successor": "Paste the id, digest or address of a public run on this site."})
                corrections.supersede_run(case.run_id, successor.pk, draft.notice)
        return {}
