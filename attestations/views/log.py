"""The public log. It names nobody: on an admin's own report, the moderator's name would be the reporter's."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from attestations.models import Decision
from kernelindex.caching import public_page
from kernelindex.pages import page_of

DECISIONS_PER_PAGE = 100


@require_safe
@public_page
def page(request: HttpRequest) -> HttpResponse:
    run_parts = ("source", "group__operation", "group__gpu", "version__implementation")
    decisions = Decision.objects.by_moderators().select_related(*(f"case__run__{part}" for part in run_parts))
    shown = page_of(request, decisions.order_by("-pk"), DECISIONS_PER_PAGE)
    return render(request, "attestations/log.html", {"page": shown})
