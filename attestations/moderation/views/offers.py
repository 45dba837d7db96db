"""The buttons for a moderator's actions, each with its label, its keyboard shortcut and the reasons that fit it."""

from collections.abc import Sequence
from typing import NamedTuple

from attestations.moderation.kinds import Buttons
from attestations.vocabulary import Action, Preset

# Actions that change a run have no keyboard shortcut, so that a slip cannot trigger one.
BUTTONS: Buttons = {
    Action.APPROVE: ("Approve", "a"),
    Action.REJECT: ("Reject", "r"),
    Action.REQUEST_CHANGES: ("Ask for changes", "e"),
    Action.HIDE: ("Hide", "h"),
    Action.REOPEN: ("Reopen", "o"),
    Action.DISMISS: ("Dismiss", "d"),
    Action.RESOLVE: ("Resolved another way", None),
    Action.DISPUTE: ("Mark the run disputed", None),
    Action.RETRACT: ("Retract the run", None),
    Action.SUPERSEDE: ("Supersede the run", None),
    Action.UNDO: ("Undo the last decision", "u"),
}


class Offer(NamedTuple):
    action: Action
    label: str
    key: str | None
    reasons: Sequence[Preset] = ()

    @property
    def choices(self) -> list[tuple[int, str, Preset]]:
        """Return (shortcut, form value, preset) for each reason. A reason has one shortcut under every action."""
        return [(list(Preset).index(preset) + 1, f"{self.action}:{preset}", preset) for preset in self.reasons]
