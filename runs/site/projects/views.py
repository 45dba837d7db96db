"""A project's badge."""

from collections import Counter

from django.http import HttpRequest, HttpResponse

from kernelindex.web.twins import catalogue_page
from runs.replies.listings import RunSummary
from runs.site.browse.views.badges import BAD, GOOD, NEUTRAL, badge
from runs.site.catalog.summaries import ROWS, Listing
from runs.site.models import ChangePoint
from runs.site.projects.pages import public_project, revision_records
from runs.text.wording import dotted


@catalogue_page
def project_badge(request: HttpRequest, slug: str) -> HttpResponse:
    """Its newest revision, on every machine that timed it."""
    project = public_project(slug)
    revisions = project.source.revisions.newest_first()
    if (newest := revisions.first()) is None:
        return badge(request, "no runs yet", NEUTRAL, [])
    timed = list(revisions.filter(name=newest.name))
    worst = max(revision_records(project, timed), key=lambda record: (record.slower, record.failing, record.compared))
    compared_with = ChangePoint.objects.filter(revision__in=timed).values_list("old_run_id", flat=True)
    rows = [*ROWS.filter(revision__in=timed), *ROWS.filter(uuid__in=compared_with)]
    cautions = [one for run in Listing(row.group_id for row in rows).runs(RunSummary, rows) for one in run.cautions]
    counted = (f"{count:,} {label.lower()}" for label, count in Counter(one.label for one in cautions).items())
    message = dotted([f"{worst.outcome} at {newest.name[:12]}", *counted])
    colour = BAD if worst.is_worse else GOOD if worst.compared else NEUTRAL
    return badge(request, message, colour, cautions)
