"""The addresses to time. They come from the URL configuration, so that no page is left out."""

import random
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from django.db.models import Max, Sum
from django.urls import reverse

from kernelindex.accounts.models import User
from kernelindex.admin import site
from runs.evidence.families import FAMILIES
from runs.site.exports.data_files import ROUTES
from runs.site.models import BoardEntry, LanguageModel, ProjectRevision, Run, RunCount, Series
from tests.benchmark import cases, history
from tests.benchmark.surveyed import survey_paths
from tests.benchmark.synthetic import broad_questions, questions
from tests.support.pages import routes

# In multiples of the floor.
TARGETS = {"run": 15, "api_run": 10, "search": 15, "api_search": 15}
ANY_PAGE, CACHED_PAGE, SURVEY_PAGE = 60, 2, 150
TARGETS |= dict.fromkeys(("kernels", "api_kernels", "family", "api_family"), SURVEY_PAGE)
TARGETS |= {"model_choices": 500, "api_model_choices": 500, "model_measured": ANY_PAGE, "api_model_measured": ANY_PAGE}
# The floor, downloads, and their list, which would start building them.
NOT_PAGES = {
    "healthz",
    "set_archive",
    "data",
    "api_data",
    "api_survey_file",
    "ki_export",
    *(route for route, *_ in ROUTES.values()),
}


@dataclass(frozen=True)
class Page:
    name: str
    paths: list[str]  # taken in turn
    target: float | None = ANY_PAGE
    is_visitors: bool = False  # not signed in, and with no write before it

    @property
    def is_hot(self) -> bool:
        return (self.target or 0) < ANY_PAGE


def pages(size: int, count: int, user: User) -> list[Page]:
    last = Run.objects.aggregate(last=Max("pk"))["last"]
    # Picked evenly, so that large groups and popular operations weigh as they should.
    picked = Run.objects.filter(pk__in=random.Random("pages").sample(range(1, last + 1), count)).order_by("digest")
    runs, operations = zip(*picked.values_list("uuid", "group__operation__slug"), strict=True)
    curated = Run.objects.filter(source__kind="curated").values_list("uuid", flat=True)
    series = Series.objects.values_list("pk", flat=True)
    values = {"reference": runs, "extension": ["bib"], "section": ["runs"], "app_label": ["runs"]}
    values["family"] = list(FAMILIES)
    values |= cases.sample_parameters(user)
    # For the routes that start so. Of each kind of profile, it is the largest.
    others: dict[str, dict[str, Any]] = {
        "/operations": {"slug": operations},
        "/sets/": {"slug": values["set_slug"]},
        "/projects/": {"slug": [history.SLUG], "number": series},
        "/moderation/projects/": {"slug": [history.SLUG]},
        "/follow/": {"kind": ["project"], "slug": [history.SLUG]},
        "/cases/{case_id}/set": {"case_id": values["set_case_id"]},
        "/models/{slug}/news": {"slug": LanguageModel.objects.values_list("slug", flat=True) or ["none"]},
        "/runs/{reference}/problem": {"reference": curated},
        **{f"/{start}": {"slug": [_largest(part)]} for start, part in _PROFILES.items()},
        **{
            f"/admin/{model._meta.app_label}/{model._meta.model_name}/": {
                "object_id": model._base_manager.values_list("pk", flat=True)[:1] or [1]
            }
            for model in site._registry
        },
    }
    eight = "&".join(f"run={run}" for run in runs[:8])
    queries = {"/search": [f"?q={text}" for text in questions(size, count)], "/compare": [f"?{eight}"]}
    two = BoardEntry.objects.filter(level=1).order_by("-pk").values_list("key", flat=True)[:2]
    queries["/leaderboard/compare"] = ["?" + "&".join(f"entry={key}" for key in two)]
    revisions = random.Random("revisions").choices(ProjectRevision.objects.values_list("name", flat=True), k=count + 1)
    queries["/projects/{slug}/compare"] = [f"?old={old}&new={new}" for old, new in pairwise(revisions)]
    surveyed = survey_paths(count)
    found = [
        Page("Floor: /healthz", ["/healthz"], None, True),
        Page("A cached page", [reverse("run", args=runs[:1])], CACHED_PAGE, True),
    ]
    for name, template in routes():
        bare = template.removeprefix("/api/v1").removeprefix("/api/ki/v1")
        given = values | next((more for start, more in others.items() if bare.startswith(start)), {})
        asked = next((texts for start, texts in queries.items() if bare.startswith(start)), [""])
        paths = [_filled(template, given, n) + asked[n % len(asked)].replace(" ", "+") for n in range(count)]
        if name.removeprefix("api_") in surveyed:
            start = template.removesuffix(bare)
            for label, own in surveyed[name.removeprefix("api_")].items():
                found.append(Page(template + label, [start + path for path in own], TARGETS.get(name, SURVEY_PAGE)))
        elif name not in NOT_PAGES:
            found.append(Page(template, paths, TARGETS.get(name, ANY_PAGE)))
    broad = [reverse("search", query={"q": text}) for text in broad_questions(count)]
    last_page = reverse("api_runs", query={"cursor": last - 50})
    found += [Page(label, paths, SURVEY_PAGE) for label, paths in surveyed.get("", {}).items()]
    return [*found, Page("/search, broad", broad), Page("/api/v1/runs, last page", [last_page])]


_PROFILES = {"implementations": "implementation", "gpus": "gpu", "hardware": "gpu", "sources": "source"}


def _largest(part: str) -> str:
    slugs = RunCount.objects.exclude(implementation=None).values_list(f"{part}__slug")
    return str(slugs.annotate(total=Sum("runs")).order_by("-total")[0][0])


def _filled(template: str, values: dict[str, Any], number: int) -> str:
    """A parameter with no sample, such as a secret token, gets a 1."""
    return re.sub(r"{(\w+)}", lambda name: str((given := values.get(name[1], [1]))[number % len(given)]), template)
