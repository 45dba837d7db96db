"""The queue's filters, counts and order, for its page and the API."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from django.db.models import Count, Min, Q
from django.utils import timezone
from pydantic import Field

from attestations.models import Case
from attestations.models.cases import CaseQuerySet
from attestations.moderation.standing import moderator_refusal
from attestations.vocabulary import Kind, State
from kernelindex.accounts.models import User
from kernelindex.api.paging import Filter
from kernelindex.api.shapes import Input
from kernelindex.queries import PreparedQuery

CASES_PER_PAGE = 50
AGES = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}
# How far to look past cases that this moderator may not decide.
_LOOK_AHEAD = 50

StateFilter = Annotated[str, Field(pattern=f"^({'|'.join(['open', 'all', *State.values])})$")]


class QueueFilters(Input):
    kind: Kind | None = None
    state: StateFilter | None = Field(None, description="A state, `open` or `all`. The queue's default is `open`.")
    source: Filter | None = Field(None, description="A source's slug.")
    assignee: Annotated[str, Field(pattern=r"^(me|none|[0-9]{1,18})$")] | None = Field(
        None, description="`me`, `none`, or a moderator's number."
    )
    age: Literal["hour", "day", "week"] | None = Field(None, description="Waiting for longer than one of these.")

    def apply(self, cases: CaseQuerySet, viewer: User, default_state: str = "open") -> CaseQuerySet:
        now, state = timezone.now(), self.state or default_state
        if state != "all":
            cases = cases.open() if state == "open" else cases.filter(state=state)
        if self.assignee == "none":
            cases = cases.unclaimed(now)
        elif self.assignee:
            cases = cases.claimed_by(viewer.pk if self.assignee == "me" else int(self.assignee), now)
        filters = {
            "kind": self.kind,
            "run__source__slug": self.source,
            "waiting_since__lte": now - AGES[self.age] if self.age else None,
        }
        return cases.filter(**{field: value for field, value in filters.items() if value})


_OPEN_COUNTS = PreparedQuery(
    lambda: Case.objects.open().values("kind", "state").annotate(cases=Count("*"), oldest=Min("waiting_since")),
    {name: name for name in ("kind", "state", "cases", "oldest")},
)


_FIRST = PreparedQuery(lambda: Case.objects.open().in_queue_order()[:CASES_PER_PAGE], {"id": "pk"})


def first_in_queue() -> list[int]:
    return [row.id for row in _FIRST.rows()]


def queue_summary() -> dict[str, Any]:
    rows = _OPEN_COUNTS.rows()
    return {
        "waiting": sum(row.cases for row in rows),
        **{f"{kind}s": sum(row.cases for row in rows if row.kind == kind) for kind in Kind.values},
        "appeals": sum(row.cases for row in rows if row.state == State.APPEALED),
        "oldest": min((row.oldest for row in rows), default=None),
    }


def next_case(filters: QueueFilters, moderator: User, current: Case | None = None) -> Case | None:
    """The next one under these filters that the moderator may decide, going round to the top after the last."""
    cases = filters.apply(Case.objects.all(), moderator).for_listing().in_queue_order()
    stretches = [cases]
    if current:
        cases = cases.exclude(pk=current.pk)
        later = Q(waiting_since__gt=current.waiting_since) | Q(waiting_since=current.waiting_since, pk__gt=current.pk)
        stretches = [cases.filter(Q(priority__lt=current.priority) | Q(later, priority=current.priority)), cases]
    for stretch in stretches:
        for size in (1, _LOOK_AHEAD):
            if found := next((case for case in stretch[:size] if not moderator_refusal(case, moderator)), None):
                return found
    return None
