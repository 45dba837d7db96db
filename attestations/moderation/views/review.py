"""The page on which a moderator reviews and decides one case."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.db.models import Prefetch, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from attestations.drafts import DecisionDraft, NoteDraft
from attestations.forms import DecisionForm, NoteForm
from attestations.models import Case, Contribution, Decision
from attestations.moderation import claims
from attestations.moderation.deciding import decide_once
from attestations.moderation.machine import possible
from attestations.moderation.permissions import moderator_actions, moderator_refusal
from attestations.moderation.priority import track_records
from attestations.moderation.steps import case_by_id, position_of
from attestations.moderation.transitions import Needs
from attestations.moderation.views.case_text import changed_fields, record_if_public
from attestations.moderation.views.corrections import successor_comparison
from attestations.moderation.views.offers import BUTTONS, Offer
from attestations.moderation.views.queue import (
    filters_in,
    just_decided,
    moderators_only,
    query_string,
    redirect_to_next,
)
from attestations.vocabulary import CORRECTED_STATES, Action, State
from kernelindex.accounts.models import User
from kernelindex.api.bodies import parse
from kernelindex.web.forms import form_page, submit
from kernelindex.web.pages import site_address
from kernelindex.web.typed import keep_typed, restore_typed
from runs.refusals import Conflict
from runs.replies.comparisons import Comparison
from runs.replies.run import RunRecord
from runs.text.wording import dotted

EARLIER_CASES_SHOWN = 3


def _back_to(request: HttpRequest, case_id: int) -> HttpResponse:
    return redirect(reverse("review", args=[case_id]) + query_string(filters_in(request)))


@form_page
@moderators_only
def page(request: HttpRequest, moderator: User, case_id: int) -> HttpResponse:
    form = DecisionForm(request.POST) if request.method == "POST" else DecisionForm()
    note_form = NoteForm(initial=request.POST.dict())
    restore_typed(request, form, note_form)
    filters_in(request)  # a bad filter should stop the request before the decision

    def act(fields: dict[str, Any]) -> HttpResponse:
        draft = parse(DecisionDraft, fields | {"action": form.chosen_action})
        typed = NoteForm(request.POST)
        note = parse(NoteDraft, typed.cleaned_data) if typed.is_valid() else None
        decision = decide_once(moderator, case_id, draft, site_address(request))
        if note:
            claims.add_note(moderator, case_id, note, site_address(request))
        if decision.action in (Action.REOPEN, Action.UNDO):
            messages.success(request, f"Case {case_id}: {decision.label.lower()}.")
            return _back_to(request, case_id)
        return redirect_to_next(request, moderator, decision.case, decision)

    run = case_by_id(case_id).run if form.is_bound else None
    compared = successor_comparison(request, form, run.uuid if run else None)
    if not compared and (response := submit(form, act)):
        return response
    return _render(request, moderator, case_id, form, note_form, compared)


@require_POST
@moderators_only
def note(request: HttpRequest, moderator: User, case_id: int) -> HttpResponse:
    form = NoteForm(request.POST)

    def save(fields: dict[str, Any]) -> HttpResponse:
        claims.add_note(moderator, case_id, parse(NoteDraft, fields), site_address(request))
        keep_typed(request, reverse("review", args=[case_id]), without=form.fields)
        return _back_to(request, case_id)

    return submit(form, save) or _render(request, moderator, case_id, DecisionForm(initial=request.POST.dict()), form)


def _claim_view(change: Callable[[User, int], None]) -> Callable[..., Any]:
    @require_POST
    @moderators_only
    def view(request: HttpRequest, moderator: User, case_id: int) -> HttpResponse:
        try:
            change(moderator, case_id)
        except Conflict as conflict:
            messages.warning(request, conflict.message)
        keep_typed(request, reverse("review", args=[case_id]))
        return _back_to(request, case_id)

    return view


claim = _claim_view(claims.claim_case)
release = _claim_view(claims.release_case)


def _software(record: RunRecord) -> str:
    """Return the run's environment on one line, without its hardware."""
    hardware = {"gpu", *record.manifest["environment"]["spec"]["hardware"]}
    return dotted(f"{line.key} {line.value}" for line in record.environment if line.key not in hardware)


def _render(
    request: HttpRequest,
    moderator: User,
    case_id: int,
    form: DecisionForm,
    note_form: NoteForm,
    compared: Comparison | None = None,
) -> HttpResponse:
    case = case_by_id(case_id)
    prefetch_related_objects([case], Prefetch("decisions", Decision.objects.select_related("actor")))
    record = record_if_public(case)
    contributions = list(case.contributions.all())
    records = track_records(item.author_id for item in contributions if item.author_id)
    steps = possible(position_of(case))
    history = [*case.decisions.all(), *case.messages.select_related("author")]
    by_its_people = Contribution.objects.filter(author__in=list(records)).exclude(case=case).order_by("-case")
    earlier = list(by_its_people.values_list("case", flat=True).distinct()[:EARLIER_CASES_SHOWN])
    buttons = BUTTONS | case.rules.buttons(case)
    if case.state in CORRECTED_STATES:
        buttons[Action.UNDO] = ("Undo the correction", None)
    offers = [Offer(action, *buttons[action], steps[action].reasons) for action in moderator_actions(case, moderator)]
    context = {
        "case": case,
        "record": record,
        "software": _software(record) if record else "",
        "texts": [text for item in contributions for text in case.rules.texts(case, item, record)],
        "changed": [label for item in contributions for label in changed_fields(item)],
        "people": [(item.author, records[item.author.pk]) for item in contributions if item.author],
        "earlier": Case.objects.filter(pk__in=earlier).for_listing().order_by("-pk"),
        "history": sorted(history, key=lambda event: event.created_at),
        "appeal": case.messages.filter(kind="appeal").order_by("pk").last() if case.state == State.APPEALED else None,
        "obstacle": moderator_refusal(case, moderator),
        "offers": [offer for offer in offers if steps[offer.action].needs is not Needs.NOTICE],
        "corrections": [offer for offer in offers if steps[offer.action].needs is Needs.NOTICE],
        "compared": compared,
        "decided": just_decided(request, moderator),
        "form": form,
        "note_form": note_form,
        "query": query_string(filters_in(request)),
    }
    return render(request, "attestations/moderation/review.html", context, status=max(form.status, note_form.status))
