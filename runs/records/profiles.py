"""What an implementation's, a GPU's or a source's page says."""

from datetime import date

from django.db.models import Count, Q
from pydantic import Field

from kernelindex.api.paging import PageQuery
from kernelindex.api.shapes import Moment, Shape
from kernelindex.refusals import NotFound, Withdrawn
from runs.models import Implementation, Run, Source
from runs.models.runs import RunQuerySet
from runs.records.directory import ListedHardware, Tally, listed_hardware, tallies
from runs.records.groups import TOP_RUNS, GroupRun, GroupSummary, group_run, group_summaries
from runs.records.head_to_head import HeadToHead, head_to_head
from runs.records.run import Link

IMPLEMENTATIONS_SHOWN = 50
FILES_SHOWN = 50


class Standing(Link):
    tally: Tally


class Coverage(Shape):
    runs: int
    ranked: int
    failed: int
    retracted: int
    superseded: int
    operations: int
    gpus: int


class GroupResult(Shape):
    run: GroupRun
    group: GroupSummary


class ImplementationProfile(Link):
    project: str
    coverage: Coverage
    by_hardware: list[Standing]
    results: list[GroupResult] = Field(description="Its ranked runs, as they were published.")
    next_cursor: str | None


class HardwareProfile(ListedHardware):
    coverage: Coverage
    implementations: list[Standing] = Field(description=f"The {IMPLEMENTATIONS_SHOWN} in the most groups.")


class SourceFile(Shape):
    file: str
    digest: str
    url: str | None
    imported_at: Moment


class SourceProfile(Link):
    kind: str
    url: str | None
    attribution: str | None
    license: str | None
    license_url: str | None
    license_notice: str | None
    terms: str | None
    reviewed_on: date | None
    pinned_version: str | None
    coverage: Coverage
    implementations: list[Standing] = Field(description=f"The {IMPLEMENTATIONS_SHOWN} in the most groups.")
    head_to_head: HeadToHead | None
    files: list[SourceFile]


def _coverage(runs: RunQuerySet) -> Coverage:
    counts = runs.aggregate(
        runs=Count("pk"),
        ranked=Count("rank"),
        retracted=Count("retracted_at"),
        superseded=Count("pk", filter=~Q(superseded_by=None, replaced_by=None)),
        failed=Count("pk", filter=~Q(status="passed")),
        operations=Count("group__operation", distinct=True),
        gpus=Count("group__gpu", distinct=True),
    )
    return Coverage(**counts)


def _standings(runs: RunQuerySet, part: str = "version__implementation") -> list[Standing]:
    """By how much each was tested, not by wins: a count across groups is no ranking."""
    counted = tallies(runs, f"{part}__slug", f"{part}__name").items()
    most = sorted(counted, key=lambda item: (-(item[1].wins + item[1].ties + item[1].losses), item[0]))
    return [Standing(slug=slug, name=name, tally=tally) for (slug, name), tally in most[:IMPLEMENTATIONS_SHOWN]]


def implementation_profile(slug: str, query: PageQuery) -> ImplementationProfile:
    found = Implementation.objects.select_related("project").filter(slug=slug).first()
    runs = Run.objects.public().filter(version__implementation__slug=slug)
    if found is None or not (coverage := _coverage(runs)).runs:
        raise NotFound("No implementation here has this name, or its runs are withdrawn.")
    page, cursor = query.page(runs.exclude(rank=None).only("pk"))
    rows = TOP_RUNS.rows_of(runs.filter(pk__in=[run.pk for run in page]).exclude(rank=None).order_by("pk"))
    groups = group_summaries(list({row.group_id for row in rows}))
    return ImplementationProfile(
        name=found.name,
        slug=slug,
        project=found.project.name,
        coverage=coverage,
        by_hardware=_standings(runs, "group__gpu"),
        results=[GroupResult(run=group_run(row), group=groups[row.group_id]) for row in rows if row.group_id in groups],
        next_cursor=cursor,
    )


def hardware_profile(slug: str) -> HardwareProfile:
    runs = Run.objects.public().filter(group__gpu__slug=slug)
    for listed in listed_hardware(runs):
        return HardwareProfile(**dict(listed), coverage=_coverage(runs), implementations=_standings(runs))
    raise NotFound("No GPU here has this name, or its runs are withdrawn.")


def source_profile(slug: str) -> SourceProfile:
    source = Source.objects.select_related("licence").filter(slug=slug).first()
    if source is None:
        raise NotFound("No source here has this name.")
    if not source.may_redistribute:
        raise Withdrawn(source.withdrawal_reason)
    runs, licence = Run.objects.public().filter(source=source), source.licence
    standings = _standings(runs)
    return SourceProfile(
        **{
            name: getattr(source, name) or None
            for name in ("url", "attribution", "terms", "reviewed_on", "pinned_version")
        },
        name=source.name,
        slug=slug,
        kind=source.kind,
        license=source.licence_label,
        license_url=(licence and licence.url) or None,
        license_notice=(licence and licence.notice) or None,
        coverage=_coverage(runs),
        implementations=standings,
        head_to_head=head_to_head(runs, standings[0], standings[1]) if len(standings) > 1 else None,
        files=[
            SourceFile(file=row.file, digest=row.digest, url=row.url or None, imported_at=row.imported_at)
            for row in source.snapshots.order_by("-pk")[:FILES_SHOWN]
        ],
    )
