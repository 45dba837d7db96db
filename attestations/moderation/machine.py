"""The state machine of cases: one table of the transitions of every kind."""

import attestations.projects.case_kind
import attestations.sets.case_kind
import attestations.submissions.case_kind
import attestations.texts.attestation_kind
import attestations.texts.report_kind  # noqa: F401 - each registers its kind
from attestations.moderation import kinds
from attestations.moderation.transitions import Needs, Position, Transition
from attestations.vocabulary import Action

TRANSITIONS = tuple(transition for rules in kinds.KINDS.values() for transition in rules.transitions)
PARTIES = {transition.action: transition.party for transition in TRANSITIONS}
NEEDS = {transition.action: transition.needs for transition in TRANSITIONS} | {Action.UNDO: Needs.NOTICE}
# These come with new text, so they have their own forms and routes.
WRITING_ACTIONS = (Action.FILE, Action.JOIN, Action.EDIT)


def possible(position: Position) -> dict[Action, Transition]:
    """Return the transitions that can be taken from this position, by action."""
    return {
        transition.action: transition
        for transition in TRANSITIONS
        if transition.kind == position.kind and position.state in transition.sources and transition.when(position)
    }
