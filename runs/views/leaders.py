"""The records page and its feeds."""

from datetime import UTC, datetime, time

from django.http import HttpRequest, HttpResponse
from django.utils.feedgenerator import Atom1Feed
from django.utils.html import escape

from kernelindex.refusals import NotFound
from kernelindex.web.pages import query_of, site_address
from runs.evidence.quantities import quantity
from runs.models import ComparisonGroup
from runs.records.addresses import run_path
from runs.records.leaders import RecordsQuery, recent_records, record_list
from runs.rendering.text import dotted
from runs.views import group_text
from runs.views.group_cards import group_card
from runs.views.pages import catalogue_page, show

FEED_LENGTH = 50


@catalogue_page
def page(request: HttpRequest) -> HttpResponse:
    query = query_of(request, RecordsQuery)
    found = record_list(query)
    rows = [
        (group_card(item.group), [(record, quantity(record.value, item.group.unit)) for record in item.history])
        for item in found.records
    ]
    return show(
        request, "records", "records", query, page=found, rows=rows, is_filtered=query.operation or query.hardware
    )


@catalogue_page
def feed(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    site, title = site_address(request), "KernelIndex records"
    if slug:
        groups = ComparisonGroup.objects.public().filter(operation__slug=slug)
        if (name := groups.values_list("operation__name", flat=True).first()) is None:
            raise NotFound("No operation here has this name, or its runs are withdrawn.")
        title += f": {name}"
    link = f"{site}/records" + (f"?operation={slug}" if slug else "")
    atom = Atom1Feed(
        _xml(title),
        link,
        "Clear new leaders of their comparison groups.",
        feed_url=site + request.path,
        author_name="KernelIndex",
    )
    for record in recent_records(FEED_LENGTH, slug):
        group = record.group
        figure = f"{record.implementation} at {quantity(record.value, group.unit)}"
        atom.add_item(
            title=_xml(f"{dotted([group.operation.name, group.place])}: {figure}"),
            link=site + run_path(record.id),
            description=escape(_xml(f"{group.workload}. Now: {' '.join(group_text.outcome(group))}")),  # it is HTML
            unique_id=record.id.urn,
            updateddate=max(record.published_at, datetime.combine(record.record_on, time(), UTC)),
        )
    return HttpResponse(atom.writeString("utf-8"), content_type=atom.content_type)


def _xml(text: str) -> str:
    """XML cannot hold control characters, and a manifest's title can."""
    return "".join(char if char.isprintable() else " " for char in text)
