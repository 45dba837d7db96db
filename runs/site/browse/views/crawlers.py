"""The sitemaps, `robots.txt` and `llms.txt`.

The sitemaps do not use `django.contrib.sitemaps`, which pages with COUNT and OFFSET. At a million runs that scans the
table for each file, and moves a run to another file when an earlier one is withdrawn. Here a file is a range of ids.
"""

from typing import Any

from django.db.models import Exists, Max, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from kernelindex.web.pages import page_of, site_address
from kernelindex.web.twins import catalogue_page
from runs.evidence.families import FAMILIES
from runs.refusals import NotFound
from runs.site.browse.hardware import listed_hardware
from runs.site.browse.leaders import standing_records
from runs.site.browse.overview import EXAMPLES, examples
from runs.site.models import (
    ComparisonGroup,
    Gpu,
    Implementation,
    LanguageModel,
    Operation,
    Project,
    ResultSet,
    Run,
    RunCount,
    Source,
)

IDS_PER_SITEMAP = 1000
_PAGES: tuple[str, ...] = ("home", "operations", "implementations", "gpus", "sources", "records", "surveys", "models")
_PAGES += ("kernels", "sets", "leaderboard", "projects", "methodology")
_PLACEHOLDER = "00000000-0000-0000-0000-000000000000"


def _public_slugs(model: Any, having: Any) -> Any:
    """Return the slugs of the rows of `model` that some public row of the model `having` points to."""
    is_public = Exists(having.objects.public().filter(**{model.__name__.lower(): OuterRef("pk")}))
    return model.objects.filter(is_public).values_list("slug", flat=True)


# For each section: its URL name, and a queryset of the slugs or ids that go in that URL.
_SECTIONS = {
    "operations": ("operation", _public_slugs(Operation, ComparisonGroup)),
    "gpus": ("gpu", _public_slugs(Gpu, RunCount)),
    "implementations": ("implementation", _public_slugs(Implementation, RunCount)),
    "sources": ("source", _public_slugs(Source, RunCount)),
    "models": ("model", LanguageModel.objects.filter(source__may_redistribute=True).values_list("slug", flat=True)),
    "sets": ("set", ResultSet.objects.filter(versions__is_newest=True).values_list("slug", flat=True)),
    "projects": ("project", Project.objects.public().values_list("slug", flat=True)),
    "runs": ("run", Run.objects.public().values_list("uuid", flat=True)),
}


def _starts(names: Any) -> range:
    """Return, for each of a section's sitemap files, the id after which its range begins."""
    return range(0, names.model.objects.aggregate(last=Max("pk"))["last"] or 1, IDS_PER_SITEMAP)


@catalogue_page
def sitemaps(request: HttpRequest) -> HttpResponse:
    """Render the sitemap index."""
    counts = {"pages": 1} | {section: len(_starts(names)) for section, (_, names) in _SECTIONS.items()}
    site = site_address(request)
    maps = [(site + reverse("sitemap", args=[name]), map(str, range(1, n + 1))) for name, n in counts.items()]
    return render(request, "browse/sitemaps.xml", {"maps": maps}, "application/xml")


@catalogue_page
def sitemap(request: HttpRequest, section: str) -> HttpResponse:
    if section == "pages":
        paths = [reverse(name) for name in _PAGES] + [reverse("family", args=[slug]) for slug in FAMILIES]
        paths += [reverse("gpu", args=[gpu.slug]) for gpu in listed_hardware() if not gpu.kernel_runs]  # surveys only
    elif section in _SECTIONS:
        route, names = _SECTIONS[section]
        [start] = page_of(request, _starts(names), 1, parameter="p")
        # Reverse once: a thousand calls would take longer than the rest of the view.
        pattern = reverse(route, args=[_PLACEHOLDER])
        names = names.filter(pk__gt=start, pk__lte=start + IDS_PER_SITEMAP).order_by("pk")
        paths = [pattern.replace(_PLACEHOLDER, str(name)) for name in names]
    else:
        raise NotFound("There is no such sitemap.")
    return render(request, "browse/sitemap.xml", {"site": site_address(request), "paths": paths}, "application/xml")


@catalogue_page
def robots(request: HttpRequest) -> HttpResponse:
    return render(request, "browse/robots.txt", {"site": site_address(request)}, "text/plain")


@catalogue_page
def llms(request: HttpRequest) -> HttpResponse:
    groups = [record.group for record in standing_records(EXAMPLES)]
    context = {"site": site_address(request), "examples": examples(groups)}
    return render(request, "browse/llms.txt", context, "text/plain; charset=utf-8")
