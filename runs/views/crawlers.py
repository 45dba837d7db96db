"""What crawlers and language models read first."""

from typing import Any

from django.db.models import Exists, Max, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from kernelindex.refusals import NotFound
from kernelindex.web.pages import page_of, site_address
from runs.models import (
    ComparisonGroup,
    Gpu,
    Implementation,
    LanguageModel,
    Operation,
    ProjectSource,
    ResultSet,
    Run,
    RunCount,
    Source,
)
from runs.overview import EXAMPLES, examples
from runs.records.leaders import standing_records
from runs.views.pages import catalogue_page

IDS_PER_SITEMAP = 1000  # a range of ids, so that none takes a count or an offset
_PAGES: tuple[str, ...] = ("home", "operations", "implementations", "gpus", "sources", "records", "surveys", "models")
_PAGES += ("sets", "leaderboard", "projects", "methodology")
_ANY_NAME = "00000000-0000-0000-0000-000000000000"


def _slugs(model: Any, having: Any) -> Any:
    is_public = Exists(having.objects.public().filter(**{model.__name__.lower(): OuterRef("pk")}))
    return model.objects.filter(is_public).values_list("slug", flat=True)


# Each section's route, and the names that it takes.
_SECTIONS = {
    "operations": ("operation", _slugs(Operation, ComparisonGroup)),
    "gpus": ("gpu", _slugs(Gpu, RunCount)),
    "implementations": ("implementation", _slugs(Implementation, RunCount)),
    "sources": ("source", _slugs(Source, RunCount)),
    "models": ("model", LanguageModel.objects.filter(source__may_redistribute=True).values_list("slug", flat=True)),
    "sets": ("set", ResultSet.objects.filter(versions__is_newest=True).values_list("slug", flat=True)),
    "projects": ("project", ProjectSource.objects.public().values_list("slug", flat=True)),
    "runs": ("run", Run.objects.public().values_list("uuid", flat=True)),
}


def _starts(names: Any) -> range:
    return range(0, names.model.objects.aggregate(last=Max("pk"))["last"] or 1, IDS_PER_SITEMAP)


@catalogue_page
def sitemaps(request: HttpRequest) -> HttpResponse:
    counts = {"pages": 1} | {section: len(_starts(names)) for section, (_, names) in _SECTIONS.items()}
    site = site_address(request)
    maps = [(site + reverse("sitemap", args=[name]), map(str, range(1, n + 1))) for name, n in counts.items()]
    return render(request, "runs/sitemaps.xml", {"maps": maps}, "application/xml")


@catalogue_page
def sitemap(request: HttpRequest, section: str) -> HttpResponse:
    if section == "pages":
        paths = [reverse(name) for name in _PAGES]
    elif section in _SECTIONS:
        route, names = _SECTIONS[section]
        [start] = page_of(request, _starts(names), 1, parameter="p")
        pattern = reverse(route, args=[_ANY_NAME])  # once: a thousand times would take longer than all the rest
        names = names.filter(pk__gt=start, pk__lte=start + IDS_PER_SITEMAP).order_by("pk")
        paths = [pattern.replace(_ANY_NAME, str(name)) for name in names]
    else:
        raise NotFound("There is no such sitemap.")
    return render(request, "runs/sitemap.xml", {"site": site_address(request), "paths": paths}, "application/xml")


@catalogue_page
def robots(request: HttpRequest) -> HttpResponse:
    return render(request, "runs/robots.txt", {"site": site_address(request)}, "text/plain")


@catalogue_page
def llms(request: HttpRequest) -> HttpResponse:
    groups = [record.group for record in standing_records(EXAMPLES)]
    context = {"site": site_address(request), "examples": examples(groups)}
    return render(request, "runs/llms.txt", context, "text/plain; charset=utf-8")
