"""Decisions on a case, by a moderator or by its contributor."""

from dataclasses import replace

from attestations.drafts import DecisionDraft, Grounds
from attestations.models import Case, Decision, Message
from attestations.models.texts import MessageKind
from attestations.moderation.history import effective_steps
from attestations.moderation.machine import PARTIES, WRITING_ACTIONS
from attestations.moderation.permissions import contributor_refusal, moderator_refusal
from attestations.moderation.signals import case_decided
from attestations.moderation.steps import case_by_id, contribution_of, take_step, transition_for
from attestations.moderation.transitions import Needs, Party, Transition
from attestations.vocabulary import OPEN_STATES, Action, Preset, State
from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, require
from kernelindex.writes import exclusive_write, invalidate_page_cache
from runs.refusals import Conflict, InvalidFields


def decide(actor: User, case_id: int, draft: DecisionDraft, site_address: str) -> Decision:
    """Validate, apply and log a moderator's or a contributor's decision.

    The case, its run, its group's ranks, the log and the mail's job change in one transaction.
    """
    if draft.action == Action.APPROVE:
        case, _ = check_decision(actor, case_id, draft)
        case.rules.recheck(case)
    with exclusive_write():
        case, transition = check_decision(actor, case_id, draft)
        if transition.party is Party.CONTRIBUTOR:
            return contributor_step(case, transition, actor, draft.message)
        decision = _moderator_step(case, transition, actor, draft)
        case_decided.send(type(case.rules), case=case, decision=decision, site_address=site_address)
        return decision


def decide_once(actor: User, case_id: int, draft: DecisionDraft, site_address: str) -> Decision:
    """Call `decide`, but answer a repeated request, such as a double click, with the decision already made."""
    try:
        return decide(actor, case_id, draft, site_address)
    except Conflict:
        logged = Decision.objects.filter(case=case_id, version=draft.version + 1, case__version=draft.version + 1)
        made = logged.filter(actor=actor, action=draft.action).first()
        is_same = made and made.preset in ("", draft.preset) and made.notice in ("", draft.notice)
        if made and is_same and (made.message == draft.message or not made.is_moderation):
            return made
        raise


def check_decision(actor: User, case_id: int, draft: DecisionDraft) -> tuple[Case, Transition]:
    """Return the case and the transition that the decision would take, or raise a Refusal. It writes nothing."""
    actor, party = reload_user(actor), PARTIES.get(draft.action)
    if party in (None, Party.SYSTEM) or draft.action in WRITING_ACTIONS:
        raise InvalidFields({"action": f"“{draft.action}” is not a decision on a case; it has its own address."})
    if party is Party.MODERATOR:
        require(actor, Permission.MODERATE)
    case = case_by_id(case_id)
    if party is Party.CONTRIBUTOR and (refusal := contributor_refusal(case, actor, draft.action)):
        raise refusal
    if draft.version != case.version:
        raise _version_conflict(case, names_actor=party is Party.MODERATOR)
    if party is Party.MODERATOR and (refusal := moderator_refusal(case, actor)):
        raise refusal
    transition = transition_for(case, draft.action)
    check_grounds(transition.needs, draft)
    return case, transition


def _version_conflict(case: Case, *, names_actor: bool) -> Conflict:
    """Return the error for a decision on an outdated version of the case."""
    last = case.decisions.select_related("actor").latest("pk")
    who = f" by {last.actor}" if names_actor and last.actor else ""
    happened = f"{last.label.lower()}{who} at {last.created_at:%H:%M:%S} UTC"
    message = f"This case changed after you opened it ({happened}), so your decision was not recorded."
    return Conflict(message, code="version_conflict")


def check_grounds(needs: Needs, grounds: Grounds) -> None:
    """Raise InvalidFields unless the preset, message or notice that the action needs is given."""
    if needs is Needs.PRESET and grounds.preset is None:
        raise InvalidFields({"preset": "Choose a reason."})
    if not grounds.message and (needs is Needs.MESSAGE or (needs is Needs.PRESET and grounds.preset == Preset.OTHER)):
        raise InvalidFields({"message": "Say why, in a sentence or two."})
    if needs is Needs.NOTICE and not getattr(grounds, "notice", ""):
        raise InvalidFields({"notice": "Write the reason that readers will see."})


def contributor_step(case: Case, transition: Transition, author: User, appeal: str = "") -> Decision:
    """Apply and log a contributor's withdrawal, discarded edit or appeal."""
    own = contribution_of(case, author)
    assert own, "the caller has checked whose case this is"
    match transition.action:
        case Action.WITHDRAW:
            if own.published_id:
                invalidate_page_cache()
            own.is_withdrawn, own.published = True, None
        case Action.DISCARD_EDIT:
            own.latest = own.published
        case Action.APPEAL:
            Message.objects.create(case=case, author=author, kind=MessageKind.APPEAL, text=appeal)
            case.was_appealed, case.appealed_against = True, effective_steps(case)[-1].decision.actor
    own.save()
    return take_step(case, transition, author)


def _moderator_step(case: Case, transition: Transition, moderator: User, draft: DecisionDraft) -> Decision:
    if draft.action == Action.UNDO:
        undone, state = _undo(case)
        transition, logged = replace(transition, target=state), {"undoes": undone, "on_edit": undone.on_edit}
    else:
        logged = case.rules.apply(case, draft)
    invalidate_page_cache()  # the public log shows it
    return take_step(
        case,
        transition,
        moderator,
        **logged,
        on_own_case=contribution_of(case, moderator) is not None,
        # A reason left in the form from another action must not reach the public log.
        preset=draft.preset if transition.needs is Needs.PRESET else "",
        notice=draft.notice if transition.needs is Needs.NOTICE else "",
        message=draft.message,
    )


def _undo(case: Case) -> tuple[Decision, State]:
    """Revert the last decision and restore the case's place in the queue.

    Return that decision, and the state that the case goes back to.
    """
    *earlier, last = effective_steps(case)
    last_actor_id = None
    for decision, before in earlier:
        if decision.to_state in OPEN_STATES and before not in OPEN_STATES:
            case.waiting_since = decision.created_at
            case.appealed_against_id = last_actor_id if decision.action == Action.APPEAL else None
        last_actor_id = decision.actor_id
    return last.decision, case.rules.undo(case, last, earlier)
