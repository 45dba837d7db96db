"""The kernelindex.com-compatible list of records, and feed of changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from typing import Annotated, Literal

from django.db.models import Exists, OuterRef
from django.utils import timezone
from pydantic import AwareDatetime, BeforeValidator, Field

from kernelindex.api.paging import PageQuery
from runs.evidence.ranking import Verdict
from runs.replies.base import ApiModel, Moment
from runs.replies.run import PrimaryMeasurement
from runs.replies.values import Link
from runs.site.ki.resolve import KiInput
from runs.site.ki.rows import RUNS, KiReply, KiRow, operation_of, rows_of
from runs.site.models import Maintainer, Project, Run, Snapshot
from runs.text.wording import dotted

FEED_DAYS, FEED_ENTRIES = 30, 300
MAX_RECORDS_SCANNED = 5000  # the feed looks among this many of the newest records for those that beat an earlier one
_RECORDS = RUNS.exclude(record_on=None)
Step = tuple[Run, KiRow, KiRow | None]  # a record's run, its row, and that of the record before it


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


def _day(run: Run) -> datetime:
    """Return midnight UTC of the day when the run set its record, or else when it was published."""
    return datetime.combine(run.record_on or run.published_at, time(), UTC)


def _histories(group_ids: Iterable[int]) -> dict[int, list[Step]]:
    """Return each group's records, oldest first, by group id."""
    runs = list(_RECORDS.filter(group__in=group_ids).order_by("record_on", "pk"))
    found = defaultdict[int, list[Step]](list)
    for run, row in zip(runs, rows_of(runs), strict=True):
        row.tied_with_previous = False
        own = found[run.group_id]
        own.append((run, row, own[-1][1] if own else None))
    return found


def _record(run: Run, row: KiRow, before: KiRow | None) -> KiRecord:
    cost = run.group.ranked_by.cost(run.value or 0, before.primary.value) if before and before.primary else None
    return KiRecord(
        at=_day(run),
        run_id=row.run_id,
        implementation=row.implementation,
        value=row.primary,
        previous_value=before.primary if before else None,
        improvement_pct=None if cost is None else 100 * (1 - cost),
        caveats=row.caveats + [f"The previous record. {text}" for text in (before.caveats if before else ())],
    )


def records(query: KiRecordsQuery) -> KiRecords:
    standing = Run.objects.public().exclude(record_on=None).filter(verdict=Verdict.AHEAD).only("group")
    found, cursor = query.page(standing, "-record_on")
    histories = _histories([run.group_id for run in found])
    holders = [
        KiHolder(
            cohort_key=run.group.key,
            workload_id=str(run.group.copy.workload_id),
            workload_summary=row.workload_summary,
            hardware=row.hardware.model,
            environment_summary=dotted([run.group.setup, run.group.timed_pass]),
            since=_day(run),
            indexed_at=run.published_at,
            operation=row.operation,
            current=row,
            history=[_record(*step) for step in reversed(histories[holder.group_id])],
        )
        for holder in found
        for run, row, _ in histories[holder.group_id]
        if run == holder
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
    entries: list[Entry] = [*_new_records(since), *_imports(since), *_corrections(since), *_claims(since)]
    newest = sorted(entries, key=lambda entry: entry.at, reverse=True)[:FEED_ENTRIES]
    return KiFeed(
        days=[KiDay(date=day, entries=list(own)) for day, own in groupby(newest, lambda entry: entry.at.date())]
    )


def _topics(run: Run) -> KiTopics:
    about = run.group.copy
    return KiTopics(
        cohort=run.group.key, operation=about.operation_slug, gpu=about.gpu_name, projects=[run.copy.project_slug]
    )


def _new_records(since: datetime) -> Iterator[KiRecordEntry]:
    """Yield the records published after `since` that beat an earlier one.

    A group's first record gets no entry of its own. It is only counted in the entry for its import.
    """
    every = Run.objects.public().exclude(record_on=None)
    recent = every.filter(series=None).order_by("-record_on", "-pk").values("pk")[:MAX_RECORDS_SCANNED]
    beaten = Exists(every.filter(group=OuterRef("group"), record_on__lt=OuterRef("record_on")))
    found = Run.objects.filter(beaten, pk__in=recent, published_at__gt=since).order_by("-pk")
    groups = dict(found.values_list("pk", "group")[:FEED_ENTRIES])
    for run, row, before in (step for own in _histories(groups.values()).values() for step in own):
        if before and run.pk in groups:
            yield KiRecordEntry(
                **_record(run, row, before).model_dump(by_alias=False) | {"at": run.published_at},
                match=_topics(run),
                workload_id=str(run.group.copy.workload_id),
                workload_summary=row.workload_summary,
                hardware=row.hardware.model,
                cohort_key=run.group.key,
                operation=row.operation,
                project=row.project,
                previous=KiPrevious(implementation=before.implementation, value=before.primary),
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
            match=_topics(run),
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
