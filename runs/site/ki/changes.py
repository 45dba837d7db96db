"""The kernelindex.com-compatible list of records, and feed of changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import chain, groupby
from typing import Annotated, Any, Literal, NamedTuple

from django.utils import timezone
from pydantic import AwareDatetime, BeforeValidator, Field
from pydantic_core import from_json

from kernelindex.api.paging import PageQuery
from runs.evidence.ranking import Verdict
from runs.manifests import primary_measurement
from runs.manifests.specs.run import RunSpec
from runs.replies.base import ApiModel, Moment
from runs.replies.run import PrimaryMeasurement
from runs.replies.values import Link
from runs.site.browse.details import primary_record
from runs.site.catalog.cautions import cautions_of
from runs.site.catalog.summaries import COLUMNS, ROWS, Listing
from runs.site.ki.resolve import KiInput
from runs.site.ki.rows import RUNS, KiReply, KiRow, operation_of, rows_of
from runs.site.models import ComparisonGroup, Maintainer, Project, Run, Snapshot
from runs.site.models.copies import RunCopy
from runs.text.wording import dotted

FEED_DAYS, FEED_ENTRIES = 30, 300
_RECORDS = ROWS.exclude(record_on=None).values_list(*COLUMNS, "canonical", "published_at", named=True)


class KiRecord(ApiModel):
    at: Moment
    run_id: str
    implementation: Link
    value: PrimaryMeasurement | None
    previous_value: PrimaryMeasurement | None
    improvement_pct: float | None
    caveats: list[str] = Field(description="The cautions of both runs.")


class KiHolder(ApiModel):
    cohort_key: str
    workload_id: str
    workload_summary: str
    hardware: str
    environment_summary: str
    since: Moment
    indexed_at: Moment
    operation: Link
    current: KiRow
    history: list[KiRecord] = Field(description="The newest first.")


class KiRecords(KiReply):
    records: list[KiHolder]
    next_cursor: str | None


class KiRecordsQuery(PageQuery, KiInput):
    pass


class _Step(NamedTuple):
    """A record in its group's history."""

    row: Any  # of `_RECORDS`
    about: RunCopy
    group: ComparisonGroup
    record: KiRecord
    previous: KiRecord | None


def _histories(group_ids: Iterable[int]) -> dict[int, list[_Step]]:
    """Return each group's records, oldest first, by group id."""
    listing, found = Listing(group_ids), defaultdict[int, list[_Step]](list)
    last: dict[int, tuple[KiRecord, list[str]]] = {}  # each group's latest record, with its own run's cautions
    for row in _RECORDS.filter(group__in=list(listing.groups)).order_by("record_on", "pk"):
        group, about = listing.groups[row.group_id], RunCopy.model_validate_json(row.about)
        previous, earlier_cautions = last.get(group.pk, (None, []))
        before = previous.value if previous else None
        cost = group.ranked_by.cost(row.value, before.value) if before else None
        cautions = list(map(str, cautions_of(row, group, listing.advisories)))
        record = KiRecord(
            at=datetime.combine(row.record_on, time(), UTC),
            run_id=str(row.uuid),
            implementation=Link(name=about.implementation_name, slug=about.implementation_slug),
            value=primary_record(primary_measurement(RunSpec.model_validate(from_json(row.canonical)["spec"]))),
            previous_value=before,
            improvement_pct=None if cost is None else 100 * (1 - cost),
            caveats=cautions + [f"The previous record. {text}" for text in earlier_cautions],
        )
        found[group.pk].append(_Step(row, about, group, record, previous))
        last[group.pk] = record, cautions
    return found


def records(query: KiRecordsQuery) -> KiRecords:
    found, cursor = query.page(RUNS.exclude(record_on=None).filter(verdict=Verdict.AHEAD), "-record_on")
    histories = _histories(run.group_id for run in found)
    holders = [
        KiHolder(
            cohort_key=run.group.key,
            workload_id=str(run.group.copy.workload_id),
            workload_summary=row.workload_summary,
            hardware=row.hardware.model,
            environment_summary=dotted([run.group.setup, run.group.timed_pass]),
            since=step.record.at,
            indexed_at=run.published_at,
            operation=row.operation,
            current=row,
            history=[one.record for one in reversed(histories[run.group_id])],
        )
        for run, row in zip(found, rows_of(found), strict=True)
        for step in histories[run.group_id]
        if step.row.id == run.pk
    ]
    return KiRecords(records=holders, next_cursor=cursor)


class KiTopics(ApiModel):
    cohort: str | None = None
    operation: str | None = None
    gpu: str | None = None
    projects: list[str] = []
    models: list[str] = []


class KiEntry(ApiModel):
    at: Moment
    match: KiTopics = KiTopics()


class KiPrevious(ApiModel):
    implementation: Link
    value: PrimaryMeasurement | None


class KiRecordEntry(KiEntry):
    kind: Literal["record"] = "record"
    run_id: str
    workload_id: str
    workload_summary: str
    hardware: str
    cohort_key: str
    operation: Link
    implementation: Link
    project: Link
    value: PrimaryMeasurement | None
    previous: KiPrevious
    improvement_pct: float | None
    caveats: list[str]


class KiImportEntry(KiEntry):
    kind: Literal["import"] = "import"
    source: Link
    runs: int
    first_records: int
    operations: int
    hardware: list[str]


class KiCorrectionEntry(KiEntry):
    kind: Literal["correction"] = "correction"
    run_id: str
    action: Literal["retracted", "superseded"]
    reason: str | None
    operation: Link
    implementation: Link


class KiClaimEntry(KiEntry):
    kind: Literal["claim"] = "claim"
    project: Link
    by: str


Entry = KiRecordEntry | KiImportEntry | KiCorrectionEntry | KiClaimEntry


class KiDay(ApiModel):
    date: date
    entries: list[Entry]


class KiFeed(KiReply):
    illustrative: Literal[False] = False
    days: list[KiDay]


class KiFeedQuery(KiInput):
    since: Annotated[AwareDatetime, BeforeValidator(datetime.fromisoformat)] | None = Field(
        None, description="An instant with its offset. Write a + as %2B."
    )


def feed(query: KiFeedQuery) -> KiFeed:
    start = timezone.now() - timedelta(days=FEED_DAYS)
    since = min(max(query.since or start, start), timezone.now())
    others = _newest([*_imports(since), *_corrections(since), *_claims(since)])
    # Records take the most work, so those that are too old to be shown are not built.
    oldest_shown = others[-1].at if len(others) == FEED_ENTRIES else since
    newest = _newest([*_new_records(oldest_shown), *others])
    return KiFeed(
        days=[KiDay(date=day, entries=list(own)) for day, own in groupby(newest, lambda entry: entry.at.date())]
    )


def _newest(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.at, reverse=True)[:FEED_ENTRIES]


def _topics(group: ComparisonGroup, project_slug: str) -> KiTopics:
    about = group.copy
    return KiTopics(cohort=group.key, operation=about.operation_slug, gpu=about.gpu_name, projects=[project_slug])


def _new_records(since: datetime) -> Iterator[KiRecordEntry]:
    """Yield the records published after `since` that beat an earlier one.

    A group's first record gets no entry of its own. It is only counted in the entry for its import.
    """
    broken = Run.objects.public().filter(broke_record=True, series=None, published_at__gt=since)
    groups = dict(broken.order_by("-published_at", "-pk").values_list("pk", "group")[:FEED_ENTRIES])
    for row, own, group, record, previous in chain.from_iterable(_histories(groups.values()).values()):
        if previous and row.id in groups:
            about = group.copy
            yield KiRecordEntry(
                **dict(record) | {"at": row.published_at},
                match=_topics(group, own.project_slug),
                workload_id=str(about.workload_id),
                workload_summary=about.workload_label,
                hardware=about.gpu_name,
                cohort_key=group.key,
                operation=Link(name=about.operation_name, slug=about.operation_slug),
                project=Link(name=own.project_name, slug=own.project_slug),
                previous=KiPrevious(implementation=previous.implementation, value=previous.value),
            )


def _imports(since: datetime) -> Iterator[KiImportEntry]:
    found = Snapshot.objects.filter(source__may_redistribute=True, imported_at__gt=since, tally__isnull=False)
    for file in found.select_related("source").order_by("-pk")[:FEED_ENTRIES]:
        if file.tally and file.tally["runs"]:
            yield KiImportEntry(
                at=file.imported_at, source=Link(name=file.source.name, slug=file.source.slug), **file.tally
            )


def _corrections(since: datetime) -> Iterator[KiCorrectionEntry]:
    found = RUNS.filter(corrected_at__gt=since).exclude(retracted_at=None, replaced_by=None).order_by("-corrected_at")
    for run in found[:FEED_ENTRIES]:
        assert run.corrected_at
        yield KiCorrectionEntry(
            at=run.corrected_at,
            match=_topics(run.group, run.copy.project_slug),
            run_id=str(run.uuid),
            action="retracted" if run.retracted_at else "superseded",
            reason=run.retraction_reason or run.replacement_reason or None,
            operation=operation_of(run),
            implementation=Link(name=run.copy.implementation_name, slug=run.copy.implementation_slug),
        )


def _claims(since: datetime) -> Iterator[KiClaimEntry]:
    """Yield an entry for each maintainer who joined a public project after `since`."""
    found = Maintainer.objects.filter(since__gt=since, project__in=Project.objects.public())
    for one in found.select_related("project__source").order_by("-pk")[:FEED_ENTRIES]:
        project = Link(name=one.project.source.name, slug=one.project.slug)
        yield KiClaimEntry(at=one.since, match=KiTopics(projects=[project.slug]), project=project, by=one.byline)
