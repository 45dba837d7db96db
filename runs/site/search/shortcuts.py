"""Recognises the queries that name one page, so that search can redirect to it."""

import re
from uuid import UUID

from django.urls import reverse

from runs.importers.kernelbench.index import INDEXED_LEVELS
from runs.manifests.fields import slugify
from runs.manifests.references import reference_in
from runs.site.catalog.addresses import group_path, run_path
from runs.site.models import ComparisonGroup, Run
from runs.site.surveys.rows import timing_at, timings_starting
from runs.site.surveys.timings import id_of

MAX_SHARING = 50
_GROUP_DIGESTS = ("key", "workload__digest", "workload__definition__digest", "runs__version__digest")


def page_named(query: str) -> str | None:
    """Return the path of the page that the query names, or None.

    It may be a run's id, short id or address, a digest or its start, or a KernelBench problem's file name.
    """
    if (reference := reference_in(query)) and (run := Run.objects.addressed(reference).first()):
        return run_path(run.uuid)  # a withdrawn run's page says why
    if reference and (timing := timing_at(reference)):
        return run_path(id_of(timing[2]))
    if len(runs := _runs_starting(query)) == 1:
        return run_path(runs[0][0])
    if match := re.fullmatch(r"(?:sha256:|kernelindex-)?([0-9a-f]{12,64})(?:…|\.\.\.)?", query.lower()):
        return None if match[1].isdecimal() else _digest_page(f"sha256:{match[1]}")
    if match := re.fullmatch(r"(?:.*[/\\])??(?:level([0-9])[/\\])?([0-9]+_[^/\\ ]+)\.py", query):
        levels = [match[1]] if match[1] else INDEXED_LEVELS
        slugs = [slugify(f"kernelbench-l{level}-{match[2]}").rstrip("-") for level in levels]
        groups = ComparisonGroup.objects.public().filter(operation__slug__in=slugs)
        slug = groups.values_list("operation__slug", flat=True).order_by("operation__slug").first()
        return slug and reverse("operation", args=[slug])
    return None


def groups_of_short_id(query: str) -> list[int]:
    """Return the ids of the groups that have a run with this short id.

    There can be several, since runs that 0.1.0 published in one millisecond share a short id.
    """
    return list(dict.fromkeys(group for _, group in _runs_starting(query)))


def _runs_starting(query: str) -> list[tuple[UUID, int]]:
    """Return the id and group id of the runs with this short id. A survey's unstored timing has group 0."""
    if not (match := re.fullmatch(r"(?:run )?([0-9a-f]{8})-([0-9a-f]{4})(?:…|\.\.\.)?", query.lower())):
        return []
    start = match[1] + match[2]
    span = [UUID(start.ljust(32, digit)) for digit in "0f"]
    stored = Run.objects.public().filter(uuid__range=span).order_by("pk").values_list("uuid", "group")[:MAX_SHARING]
    return list(stored) or [(id_of(digest), 0) for *_, digest in timings_starting(start)][:1]


def _digest_page(start: str) -> str | None:
    """Return the path of a run, group or survey timing with a digest that starts so, or None."""
    span = (start, start + "g")
    if run := Run.objects.public().filter(digest__range=span).order_by("digest").first():
        return run_path(run.uuid)
    for path in _GROUP_DIGESTS:
        groups = ComparisonGroup.objects.public().filter(**{f"{path}__range": span})
        if found := list(groups[:1]):
            return group_path(found[0])
    return next((run_path(id_of(digest)) for *_, digest in timings_starting(start[7:])), None)
