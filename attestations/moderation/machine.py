"""The one table of transitions that moves every case."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum

from attestations.vocabulary import CORRECTED_STATES, OPEN_STATES, Action, Kind, State


class Party(Enum):
    CONTRIBUTOR = "contributor"
    MODERATOR = "moderator"


class Needs(Enum):
    """The reason that an action has to give."""

    NOTHING = "nothing"
    PRESET = "preset"
    NOTICE = "notice"
    MESSAGE = "message"


@dataclass(frozen=True)
class Position:
    """Where a case stands. Its log is enough to work all of this out."""

    kind: str
    state: str  # empty before it is filed
    is_published: bool = False
    was_appealed: bool = False
    contributors: int = 1


@dataclass(frozen=True)
class Transition:
    kind: Kind
    party: Party
    action: Action
    sources: Iterable[str]
    target: State | None  # None leaves the state as it is
    needs: Needs = Needs.NOTHING
    when: Callable[[Position], bool] = lambda position: True


def _published(position: Position) -> bool:
    return position.is_published


def _first_appeal(position: Position) -> bool:
    return not position.was_appealed


def _editable(position: Position) -> bool:
    """A rejected attestation is appealed, not edited, unless only an edit of it was rejected."""
    return position.state != State.REJECTED or position.is_published


A, R, S = Kind.ATTESTATION, Kind.REPORT, Kind.SUBMISSION
CONTRIBUTOR, MODERATOR = Party.CONTRIBUTOR, Party.MODERATOR
_UNDECIDED = (*OPEN_STATES, State.CHANGES_REQUESTED)
_NOT_APPROVED = (*_UNDECIDED, State.REJECTED)
_EDITABLE = (State.PENDING, State.CHANGES_REQUESTED, State.APPROVED, State.REJECTED)

TRANSITIONS = (
    Transition(A, CONTRIBUTOR, Action.FILE, [""], State.PENDING),
    Transition(A, CONTRIBUTOR, Action.EDIT, _EDITABLE, State.PENDING, when=_editable),
    Transition(A, CONTRIBUTOR, Action.DISCARD_EDIT, _NOT_APPROVED, State.APPROVED, when=_published),
    Transition(A, CONTRIBUTOR, Action.WITHDRAW, (*_NOT_APPROVED, State.APPROVED, State.HIDDEN), State.WITHDRAWN),
    Transition(
        A, CONTRIBUTOR, Action.APPEAL, (State.REJECTED, State.HIDDEN), State.APPEALED, Needs.MESSAGE, _first_appeal
    ),
    Transition(A, MODERATOR, Action.APPROVE, _UNDECIDED, State.APPROVED),
    Transition(A, MODERATOR, Action.REJECT, _UNDECIDED, State.REJECTED, Needs.PRESET),
    Transition(A, MODERATOR, Action.REQUEST_CHANGES, OPEN_STATES, State.CHANGES_REQUESTED, Needs.PRESET),
    Transition(A, MODERATOR, Action.HIDE, (*_NOT_APPROVED, State.APPROVED), State.HIDDEN, Needs.PRESET, _published),
    Transition(A, MODERATOR, Action.REOPEN, (State.REJECTED, State.HIDDEN), State.PENDING),
    Transition(R, CONTRIBUTOR, Action.FILE, [""], State.PENDING),
    Transition(R, CONTRIBUTOR, Action.JOIN, OPEN_STATES, None),
    Transition(R, CONTRIBUTOR, Action.WITHDRAW, OPEN_STATES, None, when=lambda position: position.contributors > 1),
    Transition(
        R, CONTRIBUTOR, Action.WITHDRAW, OPEN_STATES, State.WITHDRAWN, when=lambda position: position.contributors == 1
    ),
    Transition(R, CONTRIBUTOR, Action.APPEAL, [State.DISMISSED], State.APPEALED, Needs.MESSAGE, _first_appeal),
    Transition(R, MODERATOR, Action.DISMISS, OPEN_STATES, State.DISMISSED, Needs.PRESET),
    Transition(R, MODERATOR, Action.RESOLVE, OPEN_STATES, State.RESOLVED, Needs.MESSAGE),
    Transition(R, MODERATOR, Action.DISPUTE, OPEN_STATES, State.DISPUTED, Needs.NOTICE),
    Transition(R, MODERATOR, Action.RETRACT, (*OPEN_STATES, State.DISPUTED), State.RETRACTED, Needs.NOTICE),
    Transition(R, MODERATOR, Action.SUPERSEDE, (*OPEN_STATES, State.DISPUTED), State.SUPERSEDED, Needs.NOTICE),
    # Not back to pending: a newer case may be open for the same reason, and an undo must never be refused.
    Transition(R, MODERATOR, Action.UNDO, CORRECTED_STATES, State.UNDONE, Needs.NOTICE),
    Transition(R, MODERATOR, Action.REOPEN, (State.DISMISSED, State.RESOLVED, State.UNDONE), State.PENDING),
    # Approval is final: published runs are corrected one by one, or withdrawn with their source.
    Transition(S, CONTRIBUTOR, Action.FILE, [""], State.PENDING),
    Transition(S, CONTRIBUTOR, Action.WITHDRAW, (*OPEN_STATES, State.REJECTED), State.WITHDRAWN),
    Transition(S, CONTRIBUTOR, Action.APPEAL, [State.REJECTED], State.APPEALED, Needs.MESSAGE, _first_appeal),
    Transition(S, MODERATOR, Action.APPROVE, OPEN_STATES, State.APPROVED),
    Transition(S, MODERATOR, Action.REJECT, OPEN_STATES, State.REJECTED, Needs.PRESET),
    Transition(S, MODERATOR, Action.REOPEN, [State.REJECTED], State.PENDING),
)

PARTIES = {transition.action: transition.party for transition in TRANSITIONS}
NEEDS = {transition.action: transition.needs for transition in TRANSITIONS}
# These come with new text, so they have their own forms and routes.
WRITING_ACTIONS = (Action.FILE, Action.JOIN, Action.EDIT)


def possible(position: Position) -> dict[Action, Transition]:
    return {
        transition.action: transition
        for transition in TRANSITIONS
        if transition.kind == position.kind and position.state in transition.sources and transition.when(position)
    }
