"""Badges for a README. Each names its cautions on its face, and gives them in full as its title."""

from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from kernelindex.web.twins import catalogue_page
from runs.manifests.references import Reference
from runs.replies.listings import RunSummary
from runs.replies.values import Caution
from runs.site.catalog.cautions import advisories_of
from runs.site.catalog.queries import public_run
from runs.site.catalog.summaries import summarise
from runs.text.wording import dotted, spaced

# Each has enough contrast under white text.
GOOD, NEUTRAL, CAUTION, BAD = "#1a7f37", "#0b62c4", "#8a5a00", "#c0262d"
LABEL, LETTER_WIDTH = "KernelIndex", 6.4


def badge(request: HttpRequest, message: str, colour: str, cautions: Sequence[Caution]) -> HttpResponse:
    left, right = (round(len(text) * LETTER_WIDTH) for text in (LABEL, message))
    context = {"label": LABEL, "message": message, "left": left, "right": right, "width": left + right + 24}
    context["colour"] = CAUTION if cautions and colour != BAD else colour
    context["title"] = "".join(
        filter(str.isprintable, " ".join([f"{LABEL}: {message}.", *list(dict.fromkeys(map(str, cautions)))[:20]]))
    )
    return render(request, "browse/badge.svg", context, "image/svg+xml")


@catalogue_page
def run_badge(request: HttpRequest, reference: Reference) -> HttpResponse:
    stored = public_run(reference)
    run = summarise(RunSummary, stored, stored.group, advisories_of([stored.group]))
    place = f"rank {run.rank} of {stored.group.size}, {spaced(run.verdict)}" if run.verdict else "not ranked"
    said = [
        run.shown,
        "unopposed" if run.verdict == "alone" else place,
        spaced(stored.status) * (stored.status != "passed"),
    ]
    said += dict.fromkeys(caution.label.lower() for caution in run.cautions)
    colour = BAD if stored.retracted_at or stored.status != "passed" else GOOD if run.verdict == "ahead" else NEUTRAL
    return badge(request, dotted(said), colour, run.cautions)
