"""Builds the summary of a run that every list shows: its figure, together with its cautions."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

from runs.replies.listings import RunSummary
from runs.site.catalog.cautions import Advisories, advisories_of, cautions_of
from runs.site.models import ComparisonGroup, Run
from runs.site.models.copies import RunCopy
from runs.site.models.runs import why_unranked

COLUMNS = (
    *("id", "uuid", "digest", "group_id", "about", "facts", "status", "evidence"),
    *("value", "range_low", "range_high", "peak_memory", "set_aside", "rank", "verdict", "record_on"),
    *("retracted_at", "retraction_reason", "dispute_reason", "hold_reason"),
    *("superseded_by_id", "replaced_by_id", "replacement_reason", "is_outdated"),
)
ROWS = Run.objects.public().values_list(*COLUMNS, named=True)
_AS_STORED = ("digest", "evidence", "value", "peak_memory", "rank", "record_on")
_GROUP = ("key", "about", "setup", "timed_pass", "metric", "size", "run_count", "is_contested", "is_advised")
GROUPS = ComparisonGroup.objects.public().select_related("source").only(*_GROUP, "source__name", "source__slug")


Summary = TypeVar("Summary", bound=RunSummary)


def summarise(kind: type[Summary], run: Any, group: ComparisonGroup, advised: Advisories, /, **more: Any) -> Summary:
    """Return the summary of a `Run`, or of a row of `ROWS`. `more` has the fields that `kind` adds."""
    about = RunCopy.model_validate_json(run.about)
    fields = {
        "id": run.uuid,
        "implementation": about.implementation_name,
        "implementation_slug": about.implementation_slug,
        "short_code_digest": (about.code_digest or "")[7:14],
        **{name: getattr(run, name) for name in _AS_STORED},
        "unit": group.ranked_by.unit,
        "range": None if run.value is None else {"low": run.range_low, "high": run.range_high},
        "efficiency": group.efficiency_of(run.value),
        "verdict": run.verdict or None,
        "ineligible_reasons": why_unranked(run),
        "disputed": bool(run.dispute_reason),
        "cautions": cautions_of(run, group, advised),
    }
    return kind.model_validate(fields | more)


class Listing:
    """Loads those of some groups that are public, with their advisories, to summarise their runs."""

    def __init__(self, group_ids: Iterable[int]) -> None:
        self.groups = {group.pk: group for group in GROUPS.filter(pk__in=set(group_ids))}
        self.advisories = advisories_of(self.groups.values())

    def runs(self, kind: type[Summary], rows: Iterable[Any]) -> list[Summary]:
        """Return summaries of the rows that belong to this listing's groups."""
        return [self.run(kind, row) for row in rows if row.group_id in self.groups]

    def run(self, kind: type[Summary], row: Any, **more: Any) -> Summary:
        return summarise(kind, row, self.groups[row.group_id], self.advisories, **more)

    def ranked(self, rows: Any = ROWS, **ranks: Any) -> defaultdict[int, list[Any]]:
        """Return the rows that match the `ranks` filters by group id, each list in the order of `rank_group`."""
        members = defaultdict(list)
        for row in rows.filter(group__in=list(self.groups), **ranks):
            members[row.group_id].append(row)
        for group_id, own in members.items():
            order = self.groups[group_id].ranked_by.order
            own.sort(key=lambda row: (order(row.value), row.digest))
        return members
