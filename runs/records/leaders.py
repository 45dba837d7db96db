"""The leader of each contested group, and the records that were set in it."""

from collections import defaultdict
from datetime import date
from typing import Any
from uuid import UUID

from pydantic import Field

from kernelindex.api.paging import MAX_LIMIT, Filter, PageQuery
from kernelindex.api.shapes import Moment, Shape
from runs.models import ComparisonGroup, Run
from runs.records.groups import GroupSummary, group_summaries
from runs.records.run import Number


class RecordsQuery(PageQuery):
    operation: Filter | None = Field(None, description="An operation's slug.")
    hardware: Filter | None = Field(None, description="A GPU's slug.")
    limit: int = Field(25, ge=1, le=MAX_LIMIT)


class RecordSet(Shape):
    id: UUID
    implementation: str
    value: Number
    record_on: date = Field(description="When it was observed to lead clearly; where no date is stated, published.")
    published_at: Moment


class GroupRecords(Shape):
    group: GroupSummary
    history: list[RecordSet] = Field(description="Newest first. A lead that is too close to call is not in it.")


class RecordList(Shape):
    records: list[GroupRecords]
    next_cursor: str | None


class RecentRecord(RecordSet):
    group: GroupSummary


_COLUMNS = ("group", "uuid", "version__implementation__name", "value", "record_on", "published_at")


def _records(**filters: object) -> Any:
    runs = Run.objects.public().filter(record_on__isnull=False, **filters).order_by("-record_on", "-pk")
    return runs.values_list(*_COLUMNS)


def _record_set(row: tuple[object, ...]) -> RecordSet:
    return RecordSet.model_validate(dict(zip(RecordSet.model_fields, row[1:], strict=True)))


def record_list(query: RecordsQuery) -> RecordList:
    filters = {"operation__slug": query.operation, "gpu__slug": query.hardware}
    contested = ComparisonGroup.objects.public().filter(size__gt=1, **{key: v for key, v in filters.items() if v})
    page, cursor = query.page(contested.only("pk"), "-pk")
    groups, history = group_summaries([group.pk for group in page]), defaultdict(list)
    for row in _records(group__in=list(groups)):
        history[row[0]].append(_record_set(row))
    records = [GroupRecords(group=group, history=history[key]) for key, group in groups.items() if group.leaders]
    return RecordList(records=records, next_cursor=cursor)


def recent_records(count: int, operation: str | None = None) -> list[RecentRecord]:
    rows = list(_records(**{"group__operation__slug": operation} if operation else {})[:count])
    groups = group_summaries(list({row[0] for row in rows}))
    return [RecentRecord(**dict(_record_set(row)), group=groups[row[0]]) for row in rows if row[0] in groups]
