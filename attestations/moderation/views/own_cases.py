"""A case as its contributor sees it: their own text, and what was decided."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from attestations.drafts import DecisionDraft
from attestations.forms import ContributorDecisionForm
from attestations.moderation.deciding import decide_once
from attestations.moderation.permissions import contributor_actions
from attestations.moderation.steps import case_by_id, contribution_of, no_such_case, outcomes_for
from attestations.moderation.views.case_text import record_if_public
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, page_needs
from kernelindex.api.bodies import parse
from kernelindex.web.forms import form_for, form_page, submit
from kernelindex.web.pages import site_address


@form_page
@page_needs(Permission.OWN_ACCOUNT)
def page(request: HttpRequest, user: User, case_id: int) -> HttpResponse:
    case = case_by_id(case_id)
    own = contribution_of(case, user)
    if own is None:
        raise no_such_case()
    form = form_for(request, ContributorDecisionForm)

    def act(fields: dict[str, Any]) -> HttpResponse:
        decide_once(user, case_id, parse(DecisionDraft, fields), site_address(request))
        return redirect(case)

    if response := submit(form, act):
        return response
    context = {
        "case": case,
        "own": own,
        "edit_path": case.rules.edit_path(case),
        "site": site_address(request),
        "texts": case.rules.texts(case, own, record_if_public(case)),
        "outcomes": outcomes_for(case, user),
        "appeals": user.case_messages.filter(case=case, kind="appeal").order_by("pk"),
        "actions": contributor_actions(case, user),
        "form": form,
    }
    return render(request, "attestations/moderation/own_case.html", context, status=form.status)
