"""Members' complaints about one run, for one reason. Deciding it can dispute, retract or supersede the run."""

from contextlib import suppress
from operator import attrgetter
from typing import Any

from attestations.drafts import DecisionDraft
from attestations.models import Case, Change, ContributionText
from attestations.models.submissions import Stage
from attestations.moderation.history import Step, effective_steps
from attestations.moderation.kinds import Buttons, CaseKind
from attestations.moderation.transitions import (
    CONTRIBUTOR,
    MODERATOR,
    Needs,
    Transition,
    first_appeal,
    presets_except,
    undoable,
)
from attestations.vocabulary import CORRECTED_STATES, OPEN_STATES, Action, Kind, Preset, State
from runs.manifests.references import reference_in
from runs.refusals import Conflict, InvalidFields, NotFound, Withdrawn
from runs.site.catalog import corrections
from runs.site.catalog.amendments import reinstate, take_back
from runs.site.catalog.queries import public_run
from runs.site.models import Run
from runs.site.surveys.stored_runs import stored_run

R = Kind.REPORT
_TO_DISMISS = presets_except(Preset.PERSONAL_DATA)


class ReportKind(CaseKind):
    kind = R
    template = "attestations/texts/report_case.html"
    transitions = (
        Transition(R, CONTRIBUTOR, Action.FILE, [""], State.PENDING),
        Transition(R, CONTRIBUTOR, Action.JOIN, OPEN_STATES, None),
        Transition(R, CONTRIBUTOR, Action.WITHDRAW, OPEN_STATES, None, when=lambda at: at.contributors > 1),
        Transition(R, CONTRIBUTOR, Action.WITHDRAW, OPEN_STATES, State.WITHDRAWN, when=lambda at: at.contributors == 1),
        Transition(R, CONTRIBUTOR, Action.APPEAL, [State.DISMISSED], State.APPEALED, Needs.MESSAGE, first_appeal),
        Transition(R, MODERATOR, Action.DISMISS, OPEN_STATES, State.DISMISSED, Needs.PRESET, reasons=_TO_DISMISS),
        Transition(R, MODERATOR, Action.RESOLVE, OPEN_STATES, State.RESOLVED, Needs.MESSAGE),
        Transition(R, MODERATOR, Action.DISPUTE, OPEN_STATES, State.DISPUTED, Needs.NOTICE),
        Transition(R, MODERATOR, Action.RETRACT, (*OPEN_STATES, State.DISPUTED), State.RETRACTED, Needs.NOTICE),
        Transition(R, MODERATOR, Action.SUPERSEDE, (*OPEN_STATES, State.DISPUTED), State.SUPERSEDED, Needs.NOTICE),
        Transition(R, MODERATOR, Action.UNDO, CORRECTED_STATES, State.UNDONE, Needs.NOTICE),
        Transition(R, MODERATOR, Action.UNDO, (State.PENDING, State.DISMISSED, State.RESOLVED), None, when=undoable),
        Transition(R, MODERATOR, Action.REOPEN, (State.DISMISSED, State.RESOLVED, State.UNDONE), State.PENDING),
    )

    def topic(self, case: Case, latest: ContributionText | None) -> str:
        return case.reason

    def topic_label(self, case: Case) -> str:
        return case.get_reason_display() or "Found by a moderator"

    def log_target(self, case: Case) -> str:
        return "Report" if case.reason else "A moderator’s finding"

    def buttons(self, case: Case) -> Buttons:
        """Relabel the buttons that close a held run's case, to say that they lift the hold."""
        held: Buttons = {
            Action.DISMISS: ("Lift the hold", None),
            Action.RESOLVE: ("Lift the hold, resolved another way", None),
        }
        return held if case.holds_run else {}

    def check_opening(self, case: Case) -> None:
        if _open_duplicate(case):
            message = "Another case is open on this run for the same reason. A new report will join that one."
            raise Conflict(message, code="another_case_open")

    def apply(self, case: Case, draft: DecisionDraft) -> dict[str, Any]:
        assert case.run_id
        _lift_correction(case)  # a case has one correction at a time, so settling a dispute lifts it
        match draft.action:
            case Action.DISPUTE:
                corrections.dispute_run(case.run_id, draft.notice)
            case Action.RETRACT:
                corrections.retract_run(case.run_id, draft.notice)
            case Action.SUPERSEDE:
                corrections.supersede_run(
                    case.run_id, stored_run(successor_named(draft.successor).uuid).pk, draft.notice
                )
        return {}

    def undo(self, case: Case, last: Step, earlier: list[Step]) -> State:
        """Revert the last decision, and return the state that the case goes back to.

        Lifting a correction is never refused, whatever other cases have done to the run since.
        """
        assert case.run
        if case.state not in CORRECTED_STATES:
            return State(last.before)
        _lift_correction(case)
        _apply_authors_successor(case.run)
        if last.before == State.DISPUTED:
            if not Run.objects.get(pk=case.run.pk).dispute_reason:  # another case's notice stays until that is settled
                corrections.set_dispute(case.run.pk, earlier[-1].decision.notice)
            return State.DISPUTED
        if case.hold_reason and last.before in OPEN_STATES:  # a held run needs a case that waits
            if not (duplicate := _open_duplicate(case)):
                return State(last.before)
            Case.objects.filter(pk=duplicate.pk).update(hold_reason=case.hold_reason)
        return State.UNDONE


def _lift_correction(case: Case) -> None:
    """Take this case's correction off its run. The run stays disputed while another case disputes it."""
    assert case.run_id
    match case.state:
        case State.DISPUTED:
            others = Case.objects.filter(kind=R, run=case.run_id, state=State.DISPUTED).exclude(pk=case.pk)
            disputes = [effective_steps(other)[-1].decision for other in others]
            corrections.set_dispute(case.run_id, max(disputes, key=attrgetter("pk")).notice if disputes else "")
        case State.RETRACTED:
            corrections.undo_retraction(case.run_id)
        case State.SUPERSEDED:
            corrections.undo_supersession(case.run_id)


def _apply_authors_successor(run: Run) -> None:
    """Apply the successor, if any, that the run's author named while the moderator's correction stood."""
    published = Change.objects.filter(digest=run.digest, submission__stage=Stage.PUBLISHED).exclude(taken_back="")
    if run.take_back_reason and (change := published.last()) and change.successor:
        reinstate([run.digest])
        take_back({run.digest: change.successor}, run.take_back_reason)


def _open_duplicate(case: Case) -> Case | None:
    """Return the open report on the same run for the same reason, if there is one."""
    return Case.objects.open().filter(kind=R, run=case.run_id, reason=case.reason).first()


def successor_named(text: str) -> Run:
    """Return the public run with this id, digest or address, or raise InvalidFields."""
    if reference := reference_in(text):
        with suppress(NotFound, Withdrawn):
            return public_run(reference)
    raise InvalidFields({"successor": "Paste the id, digest or address of a public run on this site."})
