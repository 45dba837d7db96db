"""What crawlers and language models read first."""

from typing import Any

from django.conf import settings
from django.contrib.sitemaps import Sitemap
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from kernelindex.web.pages import site_address
from runs.models import ComparisonGroup, Gpu, Implementation, Operation, Run, Source
from runs.search.overview import overview
from runs.views.pages import catalogue_page


class Addresses(Sitemap):  # type: ignore[type-arg]
    limit = 10_000

    def __init__(self, prefix: str, names: Any) -> None:
        self.prefix, self.names = prefix, names

    def items(self) -> Any:
        return self.names()

    def location(self, item: object) -> str:
        return f"{self.prefix}{item}"

    def get_protocol(self, protocol: str | None = None) -> str:
        return settings.SITE_URL.partition(":")[0] or protocol or "http"


def _slugs(model: Any, having: Any, field: str) -> Any:
    return (
        model.objects.filter(Exists(having.public().filter(**{field: OuterRef("pk")})))
        .order_by("pk")
        .values_list("slug", flat=True)
    )


SITEMAPS = {
    "pages": Addresses("/", lambda: ["", "operations", "implementations", "gpus", "sources", "records", "methodology"]),
    "operations": Addresses("/operations/", lambda: _slugs(Operation, ComparisonGroup.objects, "operation")),
    "gpus": Addresses("/gpus/", lambda: _slugs(Gpu, ComparisonGroup.objects, "gpu")),
    "implementations": Addresses(
        "/implementations/", lambda: _slugs(Implementation, Run.objects, "version__implementation")
    ),
    "sources": Addresses("/sources/", lambda: _slugs(Source, Run.objects, "source")),
    "runs": Addresses("/runs/", lambda: Run.objects.public().order_by("pk").values_list("uuid", flat=True)),
}


@catalogue_page
def robots(request: HttpRequest) -> HttpResponse:
    endless = "".join(f"Disallow: {path}\n" for path in ("/search", "/compare", "/accounts/"))
    return HttpResponse(f"User-agent: *\n{endless}Sitemap: {site_address(request)}/sitemap.xml\n", "text/plain")


@catalogue_page
def llms(request: HttpRequest) -> HttpResponse:
    context = {"site": site_address(request), "examples": overview().examples}
    return render(request, "runs/llms.txt", context, "text/plain; charset=utf-8")
