"""Badges for a README. Each names its cautions on its face, and gives them in full as its title."""

from collections import Counter
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.models import ChangePoint
from runs.projects.pages import public_project, revision_records
from runs.records.addresses import Reference
from runs.records.cautions import advisories_of
from runs.records.queries import public_run
from runs.records.summaries import ROWS, Listing, RunSummary
from runs.records.values import Caution
from runs.rendering.text import dotted, spaced
from runs.views.pages import catalogue_page

# Each has enough contrast under white text.
GOOD, NEUTRAL, CAUTION, BAD = "#1a7f37", "#0b62c4", "#8a5a00", "#c0262d"
LABEL, LETTER_WIDTH = "KernelIndex", 6.4


def _badge(request: HttpRequest, message: str, colour: str, cautions: Sequence[Caution]) -> HttpResponse:
    left, right = (round(len(text) * LETTER_WIDTH) for text in (LABEL, message))
    context = {"label": LABEL, "message": message, "left": left, "right": right, "width": left + right + 24}
    context["colour"] = CAUTION if cautions and colour != BAD else colour
    context["title"] = "".join(
        filter(str.isprintable, " ".join([f"{LABEL}: {message}.", *list(dict.fromkeys(map(str, cautions)))[:20]]))
    )
    return render(request, "runs/badge.svg", context, "image/svg+xml")


@catalogue_page
def of_run(request: HttpRequest, reference: Reference) -> HttpResponse:
    stored = public_run(reference)
    run = RunSummary.of(stored, stored.group, advisories_of([stored.group]))
    place = f"rank {run.rank} of {stored.group.size}, {spaced(run.verdict)}" if run.verdict else "not ranked"
    said = [
        run.shown,
        "unopposed" if run.verdict == "alone" else place,
        spaced(stored.status) * (stored.status != "passed"),
    ]
    said += dict.fromkeys(caution.label.lower() for caution in run.cautions)
    colour = BAD if stored.retracted_at or stored.status != "passed" else GOOD if run.verdict == "ahead" else NEUTRAL
    return _badge(request, dotted(said), colour, run.cautions)


@catalogue_page
def of_project(request: HttpRequest, slug: str) -> HttpResponse:
    """Its newest revision, on every machine that timed it."""
    project = public_project(slug)
    revisions = project.source.revisions.newest_first()
    if (newest := revisions.first()) is None:
        return _badge(request, "no runs yet", NEUTRAL, [])
    timed = list(revisions.filter(name=newest.name))
    worst = max(revision_records(project, timed), key=lambda record: (record.slower, record.failing, record.compared))
    compared_with = ChangePoint.objects.filter(revision__in=timed).values_list("old_run_id", flat=True)
    rows = [*ROWS.filter(revision__in=timed), *ROWS.filter(uuid__in=compared_with)]
    cautions = [one for run in Listing(row.group_id for row in rows).runs(RunSummary, rows) for one in run.cautions]
    counted = (f"{count:,} {label.lower()}" for label, count in Counter(one.label for one in cautions).items())
    message = dotted([f"{worst.outcome} at {newest.name[:12]}", *counted])
    colour = BAD if worst.is_worse else GOOD if worst.compared else NEUTRAL
    return _badge(request, message, colour, cautions)
