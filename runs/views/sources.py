from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kernelindex.caching import public_page
from kernelindex.pages import page_of
from kernelindex.refusals import NotFound, Withdrawn
from runs.models import Run, Source

SOURCES_PER_PAGE = 100
FILES_SHOWN = 50


@require_safe
@public_page
def index(request: HttpRequest) -> HttpResponse:
    listed = Source.objects.filter(may_redistribute=True).select_related("licence")
    sources = page_of(request, listed.annotate(run_count=Count("runs")).order_by("slug"), SOURCES_PER_PAGE)
    return render(request, "runs/sources.html", {"page": sources})


@require_safe
@public_page
def page(request: HttpRequest, slug: str) -> HttpResponse:
    source = Source.objects.select_related("licence").filter(slug=slug).first()
    if source is None:
        raise NotFound("No source here has this name.")
    if not source.may_redistribute:
        raise Withdrawn(source.withdrawal_reason)
    counts = (
        Run.objects.public()
        .filter(source=source)
        .aggregate(
            runs=Count("pk"),
            ranked=Count("rank"),
            retracted=Count("retracted_at"),
            failed=Count("pk", filter=~Q(status="passed")),
            operations=Count("group__operation", distinct=True),
            gpus=Count("group__gpu", distinct=True),
        )
    )
    context = {
        "source": source,
        "counts": {name: f"{count:,}" for name, count in counts.items()},
        "snapshots": source.snapshots.order_by("-pk")[:FILES_SHOWN],
    }
    return render(request, "runs/source.html", context)
