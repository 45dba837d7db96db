"""Feeds of records."""

from datetime import UTC, datetime, time

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.feedgenerator import Atom1Feed
from django.utils.html import escape

from kernelindex.refusals import NotFound
from kernelindex.web.pages import site_address
from runs.models import ComparisonGroup
from runs.records.addresses import run_path
from runs.records.leaders import recent_records
from runs.rendering.text import dotted
from runs.rendering.verdicts import outcome
from runs.views.pages import catalogue_page

FEED_LENGTH = 50


@catalogue_page
def feed(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    site, title = site_address(request), "KernelIndex records"
    if slug:
        groups = ComparisonGroup.objects.public().filter(operation__slug=slug)
        if (name := groups.values_list("operation__name", flat=True).first()) is None:
            raise NotFound("No operation here has this name, or its runs are withdrawn.")
        title += f": {name}"
    link = site + reverse("records", query={"operation": slug} if slug else None)
    about = "Clear new leaders of their comparison groups."
    atom = Atom1Feed(_xml(title), link, about, feed_url=site + request.path, author_name="KernelIndex")
    for record in recent_records(FEED_LENGTH, slug):
        group = record.group
        flags = "".join(f"[{label}] " for label in dict.fromkeys(caution.label for caution in record.cautions))
        rivals = (
            f"{run.implementation}. {item}"
            for run in group.leaders[:2]
            for item in run.cautions
            if item not in record.cautions
        )
        lines = [*map(str, record.cautions), f"{group.workload}. Now:", *outcome(group), *rivals]
        name = f"{flags}{dotted([group.operation.name, group.place])}: {record.implementation} at {record.shown}"
        atom.add_item(
            title=_xml(name),
            link=site + run_path(record.id),
            description=escape(_xml(" ".join(lines))),  # readers take it for HTML
            unique_id=record.id.urn,
            updateddate=max(record.published_at, datetime.combine(record.record_on, time(), UTC)),
        )
    return HttpResponse(atom.writeString("utf-8"), content_type=atom.content_type)


def _xml(text: str) -> str:
    """XML cannot hold control characters, and a manifest's title can."""
    return "".join(char if char.isprintable() else " " for char in text)
