"""SVG badges for a README. Each names its cautions in its visible text, and gives them in full in its title."""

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
    """Render an SVG badge. Any caution turns it to the `CAUTION` colour, unless it is already `BAD`."""
    left, right = (round(len(text) * LETTER_WIDTH) for text in (LABEL, message))
    context = {"label": LABEL, "message": message, "left": left, "right": right, "width": left + right + 24}
    context["colour"] = CAUTION if cautions and colour != BAD else colour
    distinct_cautions = list(dict.fromkeys(map(str, cautions)))
    title = " ".join([f"{LABEL}: {message}.", *distinct_cautions[:20]])
    context["title"] = "".join(filter(str.isprintable, title))
    return render(request, "browse/badge.svg", context, "image/svg+xml")


@catalogue_page
def run_badge(request: HttpRequest, reference: Reference) -> HttpResponse:
    stored = public_run(reference)
    run = summarise(RunSummary, stored, stored.group, advisories_of([stored.group]))
    place = f"rank {run.rank} of {stored.group.size}, {spaced(run.verdict)}" if run.verdict else "not ranked"
    parts = [run.shown, "unopposed" if run.verdict == "alone" else place]
    if stored.status != "passed":
        parts.append(spaced(stored.status))
    parts += dict.fromkeys(caution.label.lower() for caution in run.cautions)
    if stored.retracted_at or stored.status != "passed":
        colour = BAD
    elif run.verdict == "ahead":
        colour = GOOD
    else:
        colour = NEUTRAL
    return badge(request, dotted(parts), colour, run.cautions)
