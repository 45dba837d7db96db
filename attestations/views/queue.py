"""The moderators' queue, with decisions on many cases at once."""

import re
from collections import defaultdict
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from attestations.drafts import DecisionDraft, Grounds
from attestations.forms import GroundsForm
from attestations.models import Case
from attestations.moderation.deciding import check_grounds, decide
from attestations.moderation.machine import NEEDS
from attestations.moderation.steps import case_numbered, transition_for
from attestations.queue import CASES_PER_PAGE, QueueFilters, filter_choices, next_case, queue_summary
from attestations.vocabulary import Action
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, page_needs
from kernelindex.api.shapes import parse
from kernelindex.refusals import Refusal
from kernelindex.web.forms import form_page, submit
from kernelindex.web.pages import page_of, query_of, site_address

# Correcting a run takes a notice of its own, so it is never done in bulk.
BULK_ACTIONS = {Action.APPROVE: "Approve", Action.REJECT: "Reject", Action.DISMISS: "Dismiss"}

moderators_only = page_needs(Permission.MODERATE)


def filters_in(request: HttpRequest) -> QueueFilters:
    return query_of(request, QueueFilters)


def query_string(filters: QueueFilters) -> str:
    """The filters as a query, which goes along from case to case."""
    query = urlencode(filters.model_dump(mode="json", exclude_none=True))
    return query and f"?{query}"


def redirect_to_next(request: HttpRequest, moderator: User, current: Case | None) -> HttpResponse:
    filters = filters_in(request)
    if following := next_case(filters, moderator, current):
        return redirect(reverse("review", args=[following.pk]) + query_string(filters))
    messages.info(request, "No other case here is waiting for you.")
    return redirect(reverse("queue") + query_string(filters))


@require_safe
@moderators_only
def go_to_next(request: HttpRequest, moderator: User) -> HttpResponse:
    after = request.GET.get("after", "")
    current = Case.objects.filter(pk=after).first() if re.fullmatch(r"[0-9]{1,18}", after) else None
    return redirect_to_next(request, moderator, current)


@form_page
@moderators_only
def page(request: HttpRequest, moderator: User) -> HttpResponse:
    filters = filters_in(request)
    form = GroundsForm(request.POST or None)
    ticked = request.POST.getlist("cases")

    def decide_ticked(fields: dict[str, Any]) -> HttpResponse:
        _decide_all(request, moderator, ticked, parse(Grounds, fields))
        return redirect(reverse("queue") + query_string(filters))

    if response := submit(form, decide_ticked):
        return response
    summary, query = queue_summary(), query_string(filters)
    cases = filters.apply(Case.objects.all(), moderator).in_queue_order().for_listing()
    context = {
        "page": page_of(request, cases, CASES_PER_PAGE, count=None if query else summary["waiting"]),
        "ticked": {int(match[1]): int(match[2]) for match in _chosen(ticked)},
        "summary": summary,
        "filters": [(name, getattr(filters, name), *choices) for name, choices in filter_choices().items()],
        "query": query,
        "form": form,
        "bulk_actions": BULK_ACTIONS.items(),
    }
    return render(request, "attestations/queue.html", context, status=form.status)


def _chosen(ticked: list[str]) -> list[re.Match[str]]:
    """Each case's number and version."""
    return [match for text in ticked if (match := re.fullmatch(r"([0-9]{1,18}):([0-9]{1,9})", text))]


def _decide_all(request: HttpRequest, moderator: User, ticked: list[str], grounds: Grounds) -> None:
    """Each case stands alone: one that cannot be decided is named, and the rest go through."""
    chosen = _chosen(ticked)
    action = next((action for action in BULK_ACTIONS if action == request.POST.get("action")), None)
    if not chosen or action is None:
        raise Refusal("Tick at least one case, then choose what to do with it.")
    check_grounds(NEEDS[action], grounds)
    left: defaultdict[str, list[str]] = defaultdict(list)  # by the cause
    for match in chosen:
        draft = DecisionDraft(action=action, version=int(match[2]), preset=grounds.preset, message=grounds.message)
        try:
            case = case_numbered(int(match[1]))
            if action == Action.APPROVE and not case.rules.is_approved_in_bulk and transition_for(case, action):
                raise Refusal(f"A {case.kind} is approved on its own page, which shows what it would publish.")
            decide(moderator, int(match[1]), draft, site_address(request))
        except Refusal as refusal:
            left[refusal.message].append(match[1])
    messages.success(request, f"{action.label}: {len(chosen) - sum(map(len, left.values()))} of {len(chosen)}.")
    for cause, numbers in left.items():
        which = f"Case {numbers[0]} was left as it is" if len(numbers) == 1 else f"Cases {', '.join(numbers)} were left"
        messages.warning(request, f"{which}. {cause}")
