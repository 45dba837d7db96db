"""The lists of operations, implementations, GPUs and sources."""

from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, Q
from django.utils import timezone
from pydantic import Field

from kernelindex.api.paging import PageQuery
from kernelindex.api.shapes import Moment, Shape
from runs.evidence.ranking import Verdict
from runs.manifests.specs.run import UNSTATED_MOMENT
from runs.models import ComparisonGroup, Gpu, Implementation, Operation, Run, Source
from runs.models.runs import RunQuerySet
from runs.records.groups import OperationName
from runs.records.run import Link


class Tally(Shape):
    """Groups, each counted once, by the implementation's best run in it."""

    wins: int = 0
    ties: int = Field(0, description="Too close to call against the best of the others.")
    losses: int = 0
    alone: int = 0


def tallies(runs: RunQuerySet, *by: str) -> dict[tuple[Any, ...], Tally]:
    order = [Verdict.AHEAD, Verdict.TOO_CLOSE, Verdict.BEHIND]
    as_good_as = [Q(verdict__in=order[: number + 1], group__is_contested=True) for number in range(len(order))]
    counts = {
        f"groups_{number}": Count("group", distinct=True, filter=condition)
        for number, condition in enumerate([*as_good_as, Q(rank__isnull=False)])
    }
    return {
        tuple(key): Tally(wins=won, ties=level - won, losses=contested - level, alone=ranked - contested)
        for *key, won, level, contested, ranked in runs.values_list(*by).annotate(**counts).order_by()
    }


class ListedOperation(OperationName):
    family: str
    groups: int
    gpus: int


class OperationList(Shape):
    operations: list[ListedOperation]
    next_cursor: str | None


class ListedImplementation(Link):
    project: str
    tally: Tally


class ImplementationList(Shape):
    implementations: list[ListedImplementation]
    next_cursor: str | None


class ListedHardware(Shape):
    slug: str
    model: str
    vendor: str | None
    architecture: str | None
    kernel_runs: int
    serving_runs: int = Field(0, description="This site holds no serving runs.")
    operations: int
    families: int
    last_observed_at: Moment | None


class HardwareList(Shape):
    hardware: list[ListedHardware]
    generated_at: Moment


class ListedSource(Link):
    kind: str
    license: str | None
    runs: int


class SourceList(Shape):
    sources: list[ListedSource]
    next_cursor: str | None


def operation_list(query: PageQuery) -> OperationList:
    groups = ComparisonGroup.objects.public()
    found, cursor = query.page(Operation.objects.filter(Exists(groups.filter(operation=OuterRef("pk")))), "sort_key")
    counted = (
        groups.filter(operation__in=found).values_list("operation").annotate(Count("pk"), Count("gpu", distinct=True))
    )
    counts = {operation: {"groups": groups, "gpus": gpus} for operation, groups, gpus in counted}
    operations = [
        ListedOperation(name=row.name, slug=row.slug, label=row.label or None, family=row.family, **counts[row.pk])
        for row in found
        if row.pk in counts
    ]
    return OperationList(operations=operations, next_cursor=cursor)


def implementation_list(query: PageQuery) -> ImplementationList:
    runs = Run.objects.public()
    listed = Implementation.objects.filter(Exists(runs.filter(version__implementation=OuterRef("pk"))))
    found, cursor = query.page(listed.select_related("project"), "slug")
    counts = tallies(runs.filter(version__implementation__in=found), "version__implementation")
    implementations = [
        ListedImplementation(
            name=row.name, slug=row.slug, project=row.project.name, tally=counts.get((row.pk,), Tally())
        )
        for row in found
    ]
    return ImplementationList(implementations=implementations, next_cursor=cursor)


def listed_hardware(runs: RunQuerySet) -> list[ListedHardware]:
    counted = runs.values_list("group__gpu").annotate(
        Count("pk"),
        Count("group__operation", distinct=True),
        Count("group__operation__family", distinct=True),
        Max("observed_at"),
    )
    counts = {gpu: figures for gpu, *figures in counted}
    listed = []
    for gpu in sorted(Gpu.objects.filter(pk__in=counts), key=lambda gpu: gpu.slug):
        run_count, operations, families, last = counts[gpu.pk]
        listed.append(
            ListedHardware(
                slug=gpu.slug,
                model=gpu.name,
                vendor=None if gpu.vendor == "unknown" else gpu.vendor,
                architecture=None if gpu.architecture == "unknown" else gpu.architecture,
                kernel_runs=run_count,
                operations=operations,
                families=families,
                last_observed_at=None if last == UNSTATED_MOMENT else last,
            )
        )
    return listed


def hardware_list() -> HardwareList:
    return HardwareList(hardware=listed_hardware(Run.objects.public()), generated_at=timezone.now())


def source_list(query: PageQuery) -> SourceList:
    found, cursor = query.page(Source.objects.filter(may_redistribute=True).select_related("licence"), "slug")
    counts = dict(Run.objects.public().filter(source__in=found).values_list("source").annotate(Count("pk")))
    sources = [
        ListedSource(name=row.name, slug=row.slug, kind=row.kind, license=row.licence_label, runs=counts.get(row.pk, 0))
        for row in found
    ]
    return SourceList(sources=sources, next_cursor=cursor)
