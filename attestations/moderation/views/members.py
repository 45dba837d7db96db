"""The moderators' pages for a member: history, suspension, and resetting two-factor sign-in."""

from contextlib import suppress
from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from attestations.drafts import MAX_NOTICE_LENGTH, Grounds
from attestations.forms import GroundsForm
from attestations.models import Case
from attestations.moderation.priority import track_records
from attestations.moderation.queue import CASES_PER_PAGE
from attestations.moderation.recovery import turn_off_two_factor
from attestations.moderation.suspensions import SUSPENSION_REASONS, member_by_id, reinstate_member, suspend_member
from attestations.moderation.views.offers import Offer
from attestations.moderation.views.queue import filters_in, moderators_only, query_string
from attestations.vocabulary import Action
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, may_suspend, page_needs
from kernelindex.accounts.views import asks_password_again
from kernelindex.api.bodies import parse
from kernelindex.web.forms import Form, form_for, form_page, submit
from kernelindex.web.pages import page_of
from runs.refusals import Conflict


@form_page
@moderators_only
def page(request: HttpRequest, moderator: User, member_id: int) -> HttpResponse:
    person = member_by_id(member_id)
    form = form_for(request, GroundsForm)
    query = query_string(filters_in(request))

    def act(fields: dict[str, Any]) -> HttpResponse:
        with suppress(Conflict):  # already done, as after a double click; the page shows by whom
            if form.chosen_action == Action.REINSTATE:
                reinstate_member(moderator, member_id)
            else:
                suspend_member(moderator, member_id, parse(Grounds, fields))
        return redirect(reverse("member", args=[member_id]) + query)

    if response := submit(form, act):
        return response
    context = {
        "person": person,
        "track_record": track_records([member_id])[member_id],
        "page": page_of(request, Case.objects.of_contributor(person).for_listing().order_by("-pk"), CASES_PER_PAGE),
        "sanctions": person.sanctions.select_related("actor"),
        "has_two_factor": is_mfa_enabled(person),
        "may_suspend": may_suspend(moderator, person),
        "form": form,
        "offer": Offer(Action.SUSPEND, "Suspend", None, SUSPENSION_REASONS),
        "query": query,
    }
    return render(request, "attestations/moderation/member.html", context, status=form.status)


class EvidenceForm(Form):
    message = forms.CharField(
        label="How you know that its owner asks",
        help_text="The member and the moderators will read this. Whoever has their password can then sign in.",
        max_length=MAX_NOTICE_LENGTH,
    )


@form_page
@page_needs(Permission.ADMINISTER)
@asks_password_again  # type: ignore[untyped-decorator]
def reset_two_factor(request: HttpRequest, admin: User, member_id: int) -> HttpResponse:
    person, form = member_by_id(member_id), form_for(request, EvidenceForm)

    def act(fields: dict[str, Any]) -> HttpResponse:
        turn_off_two_factor(person, admin, fields["message"])
        return redirect("member", member_id)

    context = {"person": person, "form": form}
    return submit(form, act) or render(
        request, "attestations/moderation/reset_two_factor.html", context, status=form.status
    )
