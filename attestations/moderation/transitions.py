"""The types and helpers with which each kind of case declares its transitions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from attestations.vocabulary import Action, Kind, Preset, State


class Party(Enum):
    CONTRIBUTOR = "contributor"
    MODERATOR = "moderator"
    SYSTEM = "system"


class Needs(Enum):
    """The reason that an action has to give."""

    NOTHING = "nothing"
    PRESET = "preset"
    NOTICE = "notice"
    MESSAGE = "message"


@dataclass(frozen=True)
class Position:
    """The facts about a case that decide which transitions are possible. All of them follow from its log."""

    kind: str
    state: str  # empty before it is filed
    is_published: bool = False
    was_appealed: bool = False  # its last decision is under appeal, or answered an appeal
    contributors: int = 1
    is_undoable: bool = False  # its last step that was not undone is a moderator's


@dataclass(frozen=True)
class Transition:
    kind: Kind
    party: Party
    action: Action
    sources: Iterable[str]  # the states that it can start from
    target: State | None  # None leaves the state as it is; for an undo, the log decides
    needs: Needs = Needs.NOTHING
    when: Callable[[Position], bool] = lambda position: True
    reasons: Sequence[Preset] = ()  # the presets that fit, which are those that pages offer


def first_appeal(position: Position) -> bool:
    return not position.was_appealed


def undoable(position: Position) -> bool:
    return position.is_undoable


def presets_except(*left_out: Preset) -> list[Preset]:
    return [preset for preset in Preset if preset not in left_out]


CHANGE_REASONS = (Preset.NOT_ENOUGH_DETAIL, Preset.IMPLAUSIBLE, Preset.PERSONAL_DATA, Preset.OTHER)
CONTRIBUTOR, MODERATOR, SYSTEM = Party.CONTRIBUTOR, Party.MODERATOR, Party.SYSTEM
