"""One case on one screen, for a moderator."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from attestations.drafts import DecisionDraft, NoteDraft
from attestations.forms import DecisionForm, NoteForm
from attestations.kinds import Buttons
from attestations.models import Case
from attestations.moderation import claims
from attestations.moderation.deciding import decide
from attestations.moderation.machine import NEEDS, Needs
from attestations.moderation.priority import track_records
from attestations.moderation.standing import moderator_actions, moderator_refusal
from attestations.moderation.steps import case_numbered
from attestations.views.case_text import changed_fields, record_if_public
from attestations.views.queue import filters_in, moderators_only, query_string, redirect_to_next
from attestations.vocabulary import Action
from kernelindex.accounts.models import User
from kernelindex.api.shapes import parse
from kernelindex.refusals import Conflict
from kernelindex.web.forms import form_page, submit
from kernelindex.web.pages import site_address
from runs.records.run import RunRecord
from runs.rendering.text import dotted

EARLIER_CASES_SHOWN = 3

# Each action's button and its key. What changes a run has no key: it should not be one slip away.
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
    Action.UNDO: ("Undo the correction", None),
}


def _back_to(request: HttpRequest, case_id: int) -> HttpResponse:
    return redirect(reverse("review", args=[case_id]) + query_string(filters_in(request)))


@form_page
@moderators_only
def page(request: HttpRequest, moderator: User, case_id: int) -> HttpResponse:
    form = DecisionForm(request.POST or None)
    filters_in(request)  # a bad filter should stop the request before the decision, not after it

    def act(fields: dict[str, Any]) -> HttpResponse:
        decision = decide(moderator, case_id, parse(DecisionDraft, fields), site_address(request))
        messages.success(request, f"Case {case_id}: {decision.get_action_display().lower()}.")
        if decision.action in (Action.REOPEN, Action.UNDO):
            return _back_to(request, case_id)
        return redirect_to_next(request, moderator, decision.case)

    return submit(form, act) or _render(request, moderator, case_id, form, NoteForm())


@require_POST
@moderators_only
def note(request: HttpRequest, moderator: User, case_id: int) -> HttpResponse:
    form = NoteForm(request.POST)

    def save(fields: dict[str, Any]) -> HttpResponse:
        claims.add_note(moderator, case_id, parse(NoteDraft, fields), site_address(request))
        return _back_to(request, case_id)

    return submit(form, save) or _render(request, moderator, case_id, DecisionForm(), form)


def _claim_view(change: Callable[[User, int], None]) -> Callable[..., Any]:
    @require_POST
    @moderators_only
    def view(request: HttpRequest, moderator: User, case_id: int) -> HttpResponse:
        try:
            change(moderator, case_id)
        except Conflict as conflict:
            messages.warning(request, conflict.message)
        return _back_to(request, case_id)

    return view


claim = _claim_view(claims.claim_case)
release = _claim_view(claims.release_case)


def _software(record: RunRecord) -> str:
    hardware = {"gpu", *record.manifest["environment"]["spec"]["hardware"]}
    return dotted(f"{line.key} {line.value}" for line in record.environment if line.key not in hardware)


def _render(
    request: HttpRequest, moderator: User, case_id: int, form: DecisionForm, note_form: NoteForm
) -> HttpResponse:
    case = case_numbered(case_id)
    record = record_if_public(case)
    contributions = list(case.contributions.all())
    records = track_records(item.author_id for item in contributions if item.author_id)
    actions = moderator_actions(case, moderator)
    history = [*case.decisions.select_related("actor"), *case.messages.select_related("author")]
    earlier = Case.objects.filter(contributions__author__in=list(records)).exclude(pk=case.pk).distinct()
    buttons = BUTTONS | case.rules.buttons(case)
    context = {
        "case": case,
        "record": record,
        "software": _software(record) if record else "",
        "texts": [text for item in contributions for text in case.rules.texts(case, item, record)],
        "changed": [label for item in contributions for label in changed_fields(item)],
        "people": [(item.author, records[item.author.pk]) for item in contributions if item.author],
        "earlier": earlier.for_listing().order_by("-pk")[:EARLIER_CASES_SHOWN],
        "history": sorted(history, key=lambda event: event.created_at),
        "obstacle": moderator_refusal(case, moderator),
        "buttons": [(action, *buttons[action]) for action in actions if NEEDS[action] is not Needs.NOTICE],
        "corrections": [(action, *BUTTONS[action]) for action in actions if NEEDS[action] is Needs.NOTICE],
        "needs_preset": any(NEEDS[action] is Needs.PRESET for action in actions),
        "can_supersede": Action.SUPERSEDE in actions,
        "form": form,
        "note_form": note_form,
        "query": query_string(filters_in(request)),
    }
    return render(request, "attestations/review.html", context, status=max(form.status, note_form.status))
