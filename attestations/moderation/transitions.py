"""What a kind of case builds its table of transitions from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum

from attestations.vocabulary import Action, Kind, State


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


def first_appeal(position: Position) -> bool:
    return not position.was_appealed


CONTRIBUTOR, MODERATOR = Party.CONTRIBUTOR, Party.MODERATOR
