"""A member's history, and suspension."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from attestations.drafts import Grounds
from attestations.forms import GroundsForm
from attestations.models import Case
from attestations.moderation.priority import track_records
from attestations.moderation.suspensions import member_numbered, reinstate_member, suspend_member
from attestations.queue import CASES_PER_PAGE
from attestations.views.queue import moderators_only
from attestations.vocabulary import Action
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import may_suspend
from kernelindex.api.shapes import parse
from kernelindex.web.forms import form_page, submit
from kernelindex.web.pages import page_of


@form_page
@moderators_only
def page(request: HttpRequest, moderator: User, member_id: int) -> HttpResponse:
    person = member_numbered(member_id)
    form = GroundsForm(request.POST or None)

    def act(fields: dict[str, Any]) -> HttpResponse:
        if request.POST.get("action") == Action.REINSTATE:
            reinstate_member(moderator, member_id)
        else:
            suspend_member(moderator, member_id, parse(Grounds, fields))
        return redirect("member", member_id)

    if response := submit(form, act):
        return response
    context = {
        "person": person,
        "track_record": track_records([member_id])[member_id],
        "page": page_of(request, Case.objects.of_contributor(person).for_listing().order_by("-pk"), CASES_PER_PAGE),
        "sanctions": person.sanctions.select_related("actor"),
        "may_suspend": may_suspend(moderator, person),
        "form": form,
    }
    return render(request, "attestations/member.html", context, status=form.status)
