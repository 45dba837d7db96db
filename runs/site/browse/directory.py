"""The lists of operations, implementations and sources."""

from django.db.models import Count, Exists, F, OuterRef, Sum
from pydantic import Field

from kernelindex.api.paging import ListQuery
from runs.replies.base import ApiModel
from runs.replies.listings import OperationName
from runs.replies.values import Link, MissingSource
from runs.site.browse.queries import OperationsQuery
from runs.site.models import ComparisonGroup, Implementation, Operation, RunCount, Source, Survey
from runs.site.models.counts import RunCountQuerySet
from runs.site.sources.missing import missing_sources


class Tally(ApiModel):
    """Groups, each counted once, by the implementation's best run in it."""

    wins: int = 0
    ties: int = Field(0, description="Too close to call against the best of the others.")
    losses: int = 0
    alone: int = 0

    @property
    def contested(self) -> int:
        return self.wins + self.ties + self.losses


def tallies(counts: RunCountQuerySet, by: str, limit: int) -> dict[int, Tally]:
    """Return up to `limit` tallies by the id in the field `by`, those with the most contested groups first.

    They are not ordered by wins, because a count across groups is not a ranking.
    """
    rows = counts.exclude(implementation=None).values_list(by).annotate(*(Sum(name) for name in Tally.model_fields))
    most = rows.order_by(-(F("wins__sum") + F("ties__sum") + F("losses__sum")), by)[:limit]
    return {key: Tally(**dict(zip(Tally.model_fields, sums, strict=True))) for key, *sums in most}


class ListedOperation(OperationName):
    family: str
    groups: int
    gpus: int


class OperationList(ApiModel):
    operations: list[ListedOperation]
    next_cursor: str | None


class ListedImplementation(Link):
    project: str
    tally: Tally


class ImplementationList(ApiModel):
    implementations: list[ListedImplementation]
    next_cursor: str | None


class ListedSource(Link):
    kind: str
    license: str | None
    runs: int
    timings: int = Field(description="In its surveys.")


class SourceList(ApiModel):
    sources: list[ListedSource]
    missing_sources: list[MissingSource] = Field(description="The curated sources that this site lacks.")
    next_cursor: str | None


def operation_list(query: OperationsQuery) -> OperationList:
    groups = ComparisonGroup.objects.public()
    listed = Operation.objects.filter(Exists(groups.filter(operation=OuterRef("pk"))))
    found, cursor = query.listed(listed, "sort_key", "name", "label", "family")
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


def implementation_list(query: ListQuery) -> ImplementationList:
    counts = RunCount.objects.public()
    listed = Implementation.objects.filter(Exists(counts.filter(implementation=OuterRef("pk"))))
    found, cursor = query.listed(listed.select_related("library"), "name__lower", "name", "library__name")
    tally = tallies(counts.filter(implementation__in=found), "implementation", len(found))
    implementations = [
        ListedImplementation(name=row.name, slug=row.slug, project=row.library.name, tally=tally.get(row.pk, Tally()))
        for row in found
    ]
    return ImplementationList(implementations=implementations, next_cursor=cursor)


def source_list(query: ListQuery) -> SourceList:
    public = Source.objects.filter(may_redistribute=True).select_related("licence")
    found, cursor = query.listed(public, "name__lower", "name", "slug", "kind")
    runs = dict(RunCount.objects.totals().filter(source__in=found).values_list("source").annotate(Sum("runs")))
    timings = Survey.objects.rows_by_source()
    sources = [
        ListedSource(
            name=row.name,
            slug=row.slug,
            kind=row.kind,
            license=row.licence_label,
            runs=runs.get(row.pk, 0),
            timings=timings.get(row.pk, 0),
        )
        for row in found
    ]
    return SourceList(sources=sources, missing_sources=missing_sources(), next_cursor=cursor)
