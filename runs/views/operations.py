"""The home page, which lists operations, and an operation's page, which lists its comparison groups."""

from collections import defaultdict
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kernelindex.caching import public_page
from kernelindex.pages import page_of
from kernelindex.refusals import NotFound
from runs.addresses import run_path
from runs.display import dotted, plain, quantity, unranked_because
from runs.importers.facts import RunFacts, WorkloadFacts
from runs.models import Artifact, ComparisonGroup, Operation, Run
from runs.models.sources import SourceKind
from runs.records.build import ranked_run
from runs.views import group_text

OPERATIONS_PER_PAGE = 100
GROUPS_PER_PAGE = 25
RUNS_PER_GROUP = 50
# Runs with these in common are shown together: a failed run has a group of its own, beside the ranked one.
_SETUP = ("workload", "protocol", "environment")


@require_safe
@public_page
def home(request: HttpRequest) -> HttpResponse:
    runs = Run.objects.public()
    listed = Operation.objects.filter(Exists(runs.filter(group__operation=OuterRef("pk")))).order_by("sort_key", "pk")
    operations = page_of(request, listed, OPERATIONS_PER_PAGE)
    shown = runs.filter(group__operation__in=[operation.pk for operation in operations])
    counts = shown.values("group__operation").annotate(runs=Count("pk"), gpus=Count("group__gpu", distinct=True))
    by_operation = {row["group__operation"]: row for row in counts}
    context = {
        "page": operations,
        "rows": [(operation, by_operation.get(operation.pk)) for operation in operations],
        "run_count": f"{runs.count():,}",
    }
    return render(request, "runs/home.html", context)


@require_safe
@public_page
def page(request: HttpRequest, slug: str) -> HttpResponse:
    runs = Run.objects.public().filter(group__operation__slug=slug)
    groups = ComparisonGroup.objects.filter(Exists(runs.filter(group=OuterRef("pk"))), operation__slug=slug)
    setups = page_of(request, groups.values_list(*_SETUP).distinct().order_by(*_SETUP), GROUPS_PER_PAGE)
    if not setups:
        raise NotFound("No operation here has this name, or its runs are withdrawn.")
    wanted = {f"group__{name}__in": {setup[index] for setup in setups} for index, name in enumerate(_SETUP)}
    order = [F("rank").asc(nulls_last=True), F("value").asc(), F("digest").asc()]
    members = (
        runs.filter(**wanted)
        .select_related("group__workload", "group__gpu", "source")
        .annotate(implementation_name=F("version__implementation__name"), code_digest=F("version__code_digest"))
        .annotate(position=Window(RowNumber(), partition_by="group", order_by=order))
        .filter(position__lte=RUNS_PER_GROUP)
        .order_by(*order)
    )
    by_setup = defaultdict(list)
    for run in members:
        by_setup[run.group.workload_id, run.group.protocol_id, run.group.environment_id].append(run)
    sections = [section for setup in setups for section in _sections(by_setup[setup])]
    context = {"operation": Operation.objects.get(slug=slug), "page": setups, "sections": sections}
    context["code"] = _reference_code([run for runs in by_setup.values() for run in runs])
    return render(request, "runs/operation.html", context)


def _reference_code(runs: list[Any]) -> list[str]:
    """Held only for curated sources, whose licences allow showing it."""
    digests = {run.code_digest for run in runs if run.source.kind == SourceKind.CURATED} - {""}
    return [held.text() for held in Artifact.objects.filter(digest__in=digests).order_by("pk")]


def _sections(runs: list[Any]) -> list[dict[str, Any]]:
    """One for each group with ranked runs. The unranked runs of the same set-up go beside the first."""
    by_group = defaultdict(list)
    for run in runs:
        if run.rank:
            by_group[run.group_id].append(run)
    sections = [_heading(members[0]) | _ranking(members) for members in by_group.values()]
    if unranked := [run for run in runs if not run.rank]:
        sections = sections or [_heading(unranked[0])]
        sections[0]["unranked"] = [
            {
                "name": run.implementation_name,
                "url": run_path(run.uuid),
                "value": None if run.value is None else quantity(run.value, _unit(run)),
                "reason": unranked_because(run.ineligible_reasons),
            }
            for run in unranked
        ]
    return sections


def _unit(run: Run) -> str:
    return run.group.metric.rpartition(":")[2]


def _heading(run: Run) -> dict[str, Any]:
    group = run.group
    arguments = WorkloadFacts.model_validate_json(group.workload.facts).arguments
    machine = RunFacts.model_validate_json(run.facts).machine_title if group.source_id else None
    return {
        "title": dotted([group.gpu.name, machine, group.timed_pass]),
        "workload": group.workload.label,
        "arguments": dotted(f"{item.name} = {plain(item.value)}" for item in arguments if not item.is_default),
        "source": run.source if group.source_id else None,
    }


def _ranking(runs: list[Any]) -> dict[str, Any]:
    ranked = [ranked_run(run) for run in runs]
    leader = ranked[0]
    return {
        "verdict": leader.verdict.value,
        "label": f"{leader.implementation}: {group_text.VERDICT_LABELS[leader.verdict].lower()}",
        "margin": group_text.margin(leader, ranked),
        "rows": group_text.table_rows(ranked, _unit(runs[0])),
        "not_shown": runs[0].group.size - len(ranked),
    }
