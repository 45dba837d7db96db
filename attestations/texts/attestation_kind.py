"""A member's reproduction or note on a run. Approving it makes its latest text public."""

from typing import Any

from attestations.drafts import DecisionDraft
from attestations.markdown import hides_words
from attestations.models import Case, Contribution, ContributionText
from attestations.moderation.history import Step
from attestations.moderation.kinds import CaseKind
from attestations.moderation.transitions import (
    CHANGE_REASONS,
    CONTRIBUTOR,
    MODERATOR,
    Needs,
    Position,
    Transition,
    first_appeal,
    presets_except,
    undoable,
)
from attestations.texts.published import attestation_record, attestation_text
from attestations.vocabulary import OPEN_STATES, Action, Kind, Preset, State
from runs.replies.run import RunRecord

A = Kind.ATTESTATION
_UNDECIDED = (*OPEN_STATES, State.CHANGES_REQUESTED)
_NOT_APPROVED = (*_UNDECIDED, State.REJECTED)
_EDITABLE = (State.PENDING, State.CHANGES_REQUESTED, State.APPROVED, State.REJECTED)
_TO_REJECT, _TO_HIDE = presets_except(Preset.NO_FAULT), presets_except(Preset.NO_FAULT, Preset.NOT_ENOUGH_DETAIL)


def _published(position: Position) -> bool:
    return position.is_published


def _editable(position: Position) -> bool:
    """Return False for a rejected attestation, which has to be appealed, unless only an edit of it was rejected."""
    return position.state != State.REJECTED or position.is_published


class AttestationKind(CaseKind):
    kind = A
    template = "attestations/texts/attestation_case.html"
    is_approved_in_bulk = True
    transitions = (
        Transition(A, CONTRIBUTOR, Action.FILE, [""], State.PENDING),
        Transition(A, CONTRIBUTOR, Action.EDIT, _EDITABLE, State.PENDING, when=_editable),
        Transition(A, CONTRIBUTOR, Action.DISCARD_EDIT, _NOT_APPROVED, State.APPROVED, when=_published),
        Transition(A, CONTRIBUTOR, Action.WITHDRAW, (*_NOT_APPROVED, State.APPROVED, State.HIDDEN), State.WITHDRAWN),
        Transition(
            A, CONTRIBUTOR, Action.APPEAL, (State.REJECTED, State.HIDDEN), State.APPEALED, Needs.MESSAGE, first_appeal
        ),
        Transition(A, MODERATOR, Action.APPROVE, _UNDECIDED, State.APPROVED),
        Transition(A, MODERATOR, Action.REJECT, _UNDECIDED, State.REJECTED, Needs.PRESET, reasons=_TO_REJECT),
        Transition(
            A,
            MODERATOR,
            Action.REQUEST_CHANGES,
            OPEN_STATES,
            State.CHANGES_REQUESTED,
            Needs.PRESET,
            reasons=CHANGE_REASONS,
        ),
        Transition(
            A,
            MODERATOR,
            Action.HIDE,
            (*_NOT_APPROVED, State.APPROVED),
            State.HIDDEN,
            Needs.PRESET,
            _published,
            _TO_HIDE,
        ),
        Transition(A, MODERATOR, Action.REOPEN, (State.REJECTED, State.HIDDEN), State.PENDING),
        Transition(A, MODERATOR, Action.UNDO, State.values, None, when=undoable),
    )

    def topic(self, case: Case, latest: ContributionText | None) -> str:
        return latest.type if latest else ""

    def texts(self, case: Case, contribution: Contribution, record: RunRecord | None) -> list[dict[str, Any]]:
        """Return the latest text, and the public one if that differs."""
        texts = []
        for wording in filter(None, dict.fromkeys([contribution.latest, contribution.published])):
            text = (
                attestation_text(attestation_record(contribution, wording, record))
                if record
                else self.text(case, contribution, wording)
            )
            remark = "Public now" if wording.pk == contribution.published_id else "Not public"
            as_typed = wording.body if hides_words(wording.body, wording.body_html) else None
            texts.append(text | {"id": None, "remark": remark, "as_typed": as_typed})
        return texts

    def apply(self, case: Case, draft: DecisionDraft) -> dict[str, Any]:
        attestation, hides = case.lead, draft.action == Action.HIDE
        logged = {
            "wording": attestation.published if hides else attestation.latest,
            "on_edit": attestation.has_unpublished_edit and not hides,
        }
        _update_texts(attestation, draft.action)
        attestation.save()
        return logged

    def undo(self, case: Case, last: Step, earlier: list[Step]) -> State:
        """Replay the earlier steps, to restore which text is the latest and which is public."""
        attestation = case.lead
        attestation.published_id = None
        for decision, _ in earlier:
            if decision.action in (Action.FILE, Action.EDIT, Action.APPROVE):
                attestation.latest_id = decision.wording_id
            _update_texts(attestation, decision.action)
        attestation.save()
        return State(last.before)


def _update_texts(attestation: Contribution, action: str) -> None:
    """Set the attestation's latest and public texts as this action requires, without saving."""
    match action:
        case Action.APPROVE:
            attestation.published_id = attestation.latest_id
        case Action.DISCARD_EDIT:
            attestation.latest_id = attestation.published_id
        case Action.HIDE:  # an appeal is about the hidden text, not about an edit that was never approved
            attestation.latest_id, attestation.published_id = attestation.published_id, None
