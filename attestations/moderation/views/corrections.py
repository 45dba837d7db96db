"""A moderator's correction of a run that nobody reported, and the comparison shown before a run is superseded."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from attestations.drafts import CorrectionDraft
from attestations.forms import NoticeForm
from attestations.models import Case
from attestations.moderation.views.offers import BUTTONS, Offer
from attestations.moderation.views.queue import moderators_only
from attestations.texts.filing import correct_run
from attestations.texts.report_kind import successor_named
from attestations.vocabulary import CORRECTED_STATES, Action
from kernelindex.accounts.models import User
from kernelindex.api.bodies import parse
from kernelindex.web.forms import form_for, form_page, submit
from kernelindex.web.pages import site_address
from runs.manifests.references import Reference
from runs.refusals import InvalidFields, Refusal
from runs.replies.comparisons import Comparison
from runs.site.browse.comparisons import comparison
from runs.site.browse.run_records import run_record
from runs.site.catalog.queries import public_runs


def successor_comparison(request: HttpRequest, form: NoticeForm, run: Reference | None) -> Comparison | None:
    """Return a comparison of the run with its proposed successor, if one has to be shown before deciding.

    It is shown when the moderator asks for it, or has changed the successor since the last one. If the successor is
    invalid, add an error to the form and return None.
    """
    named = request.POST.get("successor", "")
    is_other = request.POST.get("action") == Action.SUPERSEDE and request.POST.get("compared", named) != named
    if not (run and ("propose" in request.POST or is_other) and form.is_valid()):
        return None
    try:
        runs = public_runs([run, successor_named(form.cleaned_data["successor"]).uuid])
        if len(runs) < 2:
            raise InvalidFields({"successor": "A run cannot be its own successor."})
    except Refusal as refusal:
        form.add_error(
            "successor", refusal.errors["successor"] if isinstance(refusal, InvalidFields) else refusal.message
        )
        return None
    return comparison(runs, timezone.now().date())


@form_page
@moderators_only
def page(request: HttpRequest, moderator: User, reference: Reference) -> HttpResponse:
    record = run_record(reference, timezone.now().date(), with_attestations=False)
    form = form_for(request, NoticeForm)

    def act(fields: dict[str, Any]) -> HttpResponse:
        draft = parse(CorrectionDraft, fields | {"action": request.POST.get("action")})
        decision = correct_run(moderator, reference, draft, site_address(request))
        messages.success(request, f"{decision.label}. It can be undone here.")
        return redirect("review", decision.case_id)

    compared = successor_comparison(request, form, reference)
    if not compared and (response := submit(form, act)):
        return response
    offers = [Offer(action, *BUTTONS[action]) for action in (Action.DISPUTE, Action.RETRACT, Action.SUPERSEDE)]
    context = {"form": form, "record": record, "corrections": offers, "compared": compared}
    context["standing"] = Case.objects.filter(run=record.row_id, state__in=CORRECTED_STATES).for_listing()
    return render(request, "attestations/moderation/correct_run.html", context, status=form.status)
