"""The sections that this app adds to a run's page and to the account page."""

from typing import Any

from django.http import HttpRequest
from django.template import Context, Library

from attestations.account_data import own_cases
from attestations.models.submissions import Stage
from attestations.moderation.limits import daily_allowance
from attestations.moderation.steps import contribution_of, outcomes_for
from attestations.texts.published import attestation_text, published_on, records_of, summary
from attestations.vocabulary import Kind
from kernelindex.accounts.models import User
from kernelindex.api.paging import PageQuery
from kernelindex.web.pages import page_of, query_of
from runs.replies.run import AttestationRecord, RunRecord
from runs.site.browse.charts import Mark, range_chart
from runs.site.models import Project
from runs.text.wording import dotted

register = Library()

CASES_PER_PAGE = 25
ATTESTATIONS_PER_PAGE = 20
PLOTTED = 12  # the newest; the list below the chart has them all
PLOTTED_RATIO = 10  # a time further out would squeeze all the others into one spot


def _plot(record: RunRecord, attestations: list[AttestationRecord]) -> dict[str, Any]:
    """Return a chart of the attested times against the published one, and how many times it leaves out."""
    published = record.published_ns
    timed = [(item, item.observed_ns) for item in attestations if item.observed_ns]
    if not (timed and published):
        return {}
    near = [(item, ns) for item, ns in timed if ns <= published * PLOTTED_RATIO][:PLOTTED]
    marks = [Mark(f"Published, on {record.hardware.name}", published, published, published, is_subject=True)]
    marks += [Mark(dotted([item.author, item.gpu or "GPU not stated"]), ns, ns, ns) for item, ns in near]
    description = "Attested times against the published one. The list below has the figures."
    return {
        "chart": range_chart(marks, "ns", "time", description) if near else None,
        "left_out": len(timed) - len(near),
    }


@register.inclusion_tag("attestations/texts/run_section.html")
def attestations_on(request: HttpRequest, record: RunRecord) -> dict[str, Any]:
    if not record.is_attested:
        return {"record": record}
    query = PageQuery(cursor=query_of(request, PageQuery).cursor, limit=ATTESTATIONS_PER_PAGE)
    found, cursor = query.page(published_on(record.row_id), "-pk")
    attestations = records_of(found, record)
    context: dict[str, Any] = {
        "request": request,
        "record": record,
        "attestations": list(map(attestation_text, attestations)),
        "attestation_page": {"next_cursor": cursor},
        "attestation_summary": summary(record),
        "attestation_plot": _plot(record, attestations),
    }
    if request.user.is_authenticated:
        own = request.user.contributions.filter(
            case__run=record.row_id, case__kind=Kind.ATTESTATION, is_withdrawn=False
        )
        context["own_attestations"] = own.select_related("case", "latest").order_by("-pk")[:ATTESTATIONS_PER_PAGE]
    return context


@register.inclusion_tag("attestations/account_section.html", takes_context=True)
def own_contributions(context: Context) -> dict[str, Any]:
    request, user = context["request"], context["member"]
    page = page_of(request, own_cases(user), CASES_PER_PAGE)
    rows = [(case, contribution_of(case, user), next(reversed(outcomes_for(case, user)), None)) for case in page]
    unfiled = (
        user.submissions.filter(case=None)
        .exclude(stage__in=(Stage.REPLACED, Stage.COMPARED))
        .order_by("-pk")[:CASES_PER_PAGE]
    )
    return {
        "request": request,
        "page": page,
        "contributions": rows,
        "allowance": daily_allowance(user),
        "unfiled": unfiled,
    }


@register.inclusion_tag("attestations/follows/follows_section.html", takes_context=True)
def own_projects_and_follows(context: Context, member: User) -> dict[str, Any]:
    projects = Project.objects.filter(maintainers__user=member).select_related("source")
    return {"projects": projects, "follows": member.follows.all(), "csrf_token": context["csrf_token"]}
