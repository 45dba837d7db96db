"""Looks up cases, and takes and logs their transitions."""

from typing import Any

from django.utils import timezone

from attestations.models import Case, Contribution, Decision
from attestations.moderation.history import effective_steps
from attestations.moderation.machine import TRANSITIONS, possible
from attestations.moderation.priority import priority_of
from attestations.moderation.transitions import Party, Position, Transition
from attestations.vocabulary import OPEN_STATES, Action, State
from kernelindex.accounts.models import User
from runs.refusals import Conflict, NotFound
from runs.site.catalog.corrections import set_hold


def case_by_id(case_id: int) -> Case:
    case = Case.objects.for_listing().filter(pk=case_id).first()
    if case is None:
        raise no_such_case()
    return case


def no_such_case() -> NotFound:
    """Return the error for a case that is missing or someone else's. It is one error, so that ids reveal nothing."""
    return NotFound("There is no such case, or it is not yours.")


def live_contributions(case: Case) -> list[Contribution]:
    return [item for item in case.contributions.all() if not item.is_withdrawn]


def contribution_of(case: Case, user: User) -> Contribution | None:
    return next((item for item in case.contributions.all() if item.author_id == user.pk), None)


def outcomes_for(case: Case, user: User) -> list[Decision]:
    """Return the moderators' decisions made while the user was in the case. The rest were for other reporters."""
    outcomes, is_in = [], False
    for decision in case.decisions.all():
        if decision.is_moderation:
            if is_in:
                outcomes.append(decision)
        elif decision.actor_id == user.pk:
            is_in = decision.action != Action.WITHDRAW
    return outcomes


def position_of(case: Case) -> Position:
    live = live_contributions(case)
    steps = effective_steps(case) if case.state else []
    last, before = steps[-1] if steps else (Decision(), "")
    return Position(
        case.kind,
        case.state,
        is_published=any(item.published_id for item in live),
        # The answer to an appeal is final, unless it takes down text that the appeal was not about.
        was_appealed=State.APPEALED in (case.state, before) and last.action != Action.HIDE,
        contributors=len(live),
        is_undoable=last.is_moderation and last.action != Action.UNDO,
    )


def transition_for(case: Case, action: Action) -> Transition:
    """Return the transition that the action takes now, or raise Conflict if it is not possible."""
    position = position_of(case)
    if transition := possible(position).get(action):
        return transition
    if action == Action.APPEAL and position.was_appealed:
        raise Conflict("A decision can be appealed only once.", code="already_appealed")
    if all((step.kind, step.action) != (case.kind, action) for step in TRANSITIONS):
        raise Conflict(f"“{action.label}” is not an outcome that {case.kind}s can have.", code="wrong_kind")
    raise Conflict(f"That is not possible now: this case is marked “{case.get_state_display()}”.", code="wrong_state")


def take_step(case: Case, transition: Transition, actor: User | None, **details: Any) -> Decision:
    """Move the case along the transition, and log it. `actor` is None for the system.

    Call this under the write lock, after changing the case's contributions.
    """
    now = timezone.now()
    if transition.target in OPEN_STATES and not case.is_open:
        case.rules.check_opening(case)
        if "undoes" not in details:  # an undo has already restored the case's place in the queue
            case.waiting_since = now
    case.state = transition.target or case.state
    case.is_open = case.state in OPEN_STATES
    case.version += 1
    if case.is_open:
        case.priority = priority_of(case)
    else:
        case.assignee = case.claim_expires_at = case.appealed_against = None
    case.save()
    if case.hold_reason and case.run_id and actor:
        holding = Case.objects.open().filter(run=case.run_id).exclude(hold_reason="")
        set_hold(case.run_id, holding.values_list("hold_reason", flat=True).first() or "")
    decision = Decision.objects.create(
        case=case,
        version=case.version,
        actor=actor,
        by_system=actor is None,
        action=transition.action,
        to_state=case.state,
        is_moderation=transition.party is Party.MODERATOR or transition.action == Action.PUBLISH_TRUSTED,
        created_at=now,
        **details,
    )
    case.rules.moved(case)
    return decision
