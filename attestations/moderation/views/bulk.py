"""Previews, applies and undoes one decision on many cases. Each case succeeds or fails by itself."""

import re
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone

from attestations.drafts import DecisionDraft, Grounds
from attestations.models import Case, Decision
from attestations.moderation.deciding import check_decision, check_grounds, decide_once
from attestations.moderation.machine import NEEDS, TRANSITIONS
from attestations.moderation.steps import case_by_id, transition_for
from attestations.moderation.views.offers import BUTTONS, Offer
from attestations.vocabulary import Action, Preset
from kernelindex.accounts.models import User
from kernelindex.web.pages import site_address
from runs.refusals import Refusal

UNDO_OFFERED_FOR = timedelta(minutes=30)  # later, each is undone on its own page


def _offer(action: Action) -> Offer:
    fitting = {reason for step in TRANSITIONS if step.action == action for reason in step.reasons}
    return Offer(action, f"{BUTTONS[action][0]} ticked", BUTTONS[action][1], [p for p in Preset if p in fitting])


# Correcting a run takes a notice of its own, so it is never done in bulk.
OFFERS = {action.value: _offer(action) for action in (Action.APPROVE, Action.REJECT, Action.DISMISS)}


def ticked_versions(request: HttpRequest) -> dict[int, int]:
    """Return the ticked cases in the posted form, as {case id: version}."""
    found = (re.fullmatch(r"([0-9]{1,18}):([0-9]{1,9})", text) for text in request.POST.getlist("cases"))
    return {int(match[1]): int(match[2]) for match in found if match}


def proposal(request: HttpRequest, moderator: User, action: str, grounds: Grounds) -> dict[str, Any]:
    """Return the confirmation page's context: the cases that the action would apply to, and why others are skipped."""
    fit: list[Case] = []
    left = _for_each_ticked(
        request, action, grounds, lambda pk, draft: fit.append(check_decision(moderator, pk, draft)[0])
    )
    reason = grounds.preset if OFFERS[action].reasons else None
    return {"cases": fit, "left": left, "action": action, "verb": BUTTONS[Action(action)][0], "reason": reason}


def decide_ticked(request: HttpRequest, moderator: User, action: str, grounds: Grounds) -> None:
    """Decide each ticked case, and keep the decisions' ids in the session so that they can be undone."""
    made: list[Decision] = []
    address = site_address(request)
    left = _for_each_ticked(
        request, action, grounds, lambda pk, draft: made.append(decide_once(moderator, pk, draft, address))
    )
    messages.success(request, f"{Action(action).label}: {len(made)} of {len(ticked_versions(request))}.")
    for sentence in left:
        messages.warning(request, sentence)
    request.session["bulk"] = [decision.pk for decision in made if action != Action.UNDO]


def last_decided(request: HttpRequest) -> list[Decision]:
    """Return the last bulk decisions made in this browser that are recent, and whose cases are unchanged."""
    made = Decision.objects.filter(pk__in=request.session.get("bulk", []), case__version=F("version"))
    return list(made.filter(created_at__gt=timezone.now() - UNDO_OFFERED_FOR).order_by("pk"))


def _for_each_ticked(
    request: HttpRequest, name: str, grounds: Grounds, act: Callable[[int, DecisionDraft], None]
) -> list[str]:
    """Call `act` for each ticked case. Return messages that say which cases were refused, and why."""
    ticked = ticked_versions(request)
    if not ticked or not (name in OFFERS or name == request.POST.get("action") == Action.UNDO):
        raise Refusal("Tick at least one case, then choose what to do with it.")
    action = Action(name)
    if name in OFFERS:
        check_grounds(NEEDS[action], grounds)
    left: defaultdict[str, list[str]] = defaultdict(list)  # by the cause
    for number, version in ticked.items():
        try:
            case = case_by_id(number)
            if action == Action.APPROVE and not case.rules.is_approved_in_bulk and transition_for(case, action):
                raise Refusal(f"A {case.kind} is approved on its own page, which shows what it would publish.")
            if case.holds_run and action != Action.UNDO:
                raise Refusal("Closing a held run’s case ranks the run, so it is decided on its own page.")
            act(number, DecisionDraft(action=action, version=version, preset=grounds.preset, message=grounds.message))
        except Refusal as refusal:
            left[refusal.message].append(str(number))
    return [
        f"Case {numbers[0]} is left as it is. {cause}"
        if len(numbers) == 1
        else f"Cases {', '.join(numbers)} are left. {cause}"
        for cause, numbers in left.items()
    ]
