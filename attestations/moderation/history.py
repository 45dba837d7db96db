"""Reads a case's log without the decisions that were undone."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from attestations.models import Case, Decision


class Step(NamedTuple):
    decision: "Decision"
    before: str  # the case's state before the decision


def effective_steps(case: "Case") -> list[Step]:
    """Return the case's steps, oldest first, leaving out each undo and the step that it undid."""
    steps: list[Step] = []
    state = ""
    for decision in case.decisions.all():
        if decision.undoes_id:
            steps.pop()
        else:
            steps.append(Step(decision, state))
        state = decision.to_state
    return steps
