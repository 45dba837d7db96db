"""The queue's filters, counts and order, for its page and the API."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from django.db.models import Count, Min, Q
from django.utils import timezone
from pydantic import Field

from attestations.models import Case
from attestations.models.cases import CaseQuerySet
from attestations.moderation.permissions import moderator_refusal
from attestations.vocabulary import Kind, State
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, roles_with
from runs.replies.base import ApiInput, Filter
from runs.site.models import Source

CASES_PER_PAGE = 25
AGES = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}
# How far to look past cases that this moderator may not decide.
_LOOK_AHEAD = 50

StateFilter = Annotated[str, Field(pattern=f"^({'|'.join(['open', 'all', *State.values])})$")]


class QueueFilters(ApiInput):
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
        if self.source:
            cases = cases.filter(Q(run__source__slug=self.source) | Q(submission__source__slug=self.source))
        filters = {
            "kind": self.kind,
            "waiting_since__lte": now - AGES[self.age] if self.age else None,
        }
        return cases.filter(**{field: value for field, value in filters.items() if value})


def queue_summary() -> dict[str, Any]:
    """Return the number of open cases, in all and by kind, the number of appeals, and when the longest wait began."""
    rows = Case.objects.open().values_list("kind", "state").annotate(Count("kind"), Min("waiting_since"))
    kinds = {kind: sum(count for own, _, count, _ in rows if own == kind) for kind in Kind.values}
    return {
        "waiting": sum(kinds.values()),
        "kinds": [(Kind(kind).label.lower(), count) for kind, count in kinds.items() if count],
        "appeals": sum(count for _, state, count, _ in rows if state == State.APPEALED),
        "oldest": min((row[3] for row in rows), default=None),
    }


def filter_choices() -> dict[str, tuple[str, list[Any]]]:
    """Return each filter's label and choices."""
    moderators = User.objects.filter(role__in=roles_with(Permission.MODERATE)).order_by("name")
    claimants = [("", "Anyone"), ("none", "Nobody"), ("me", "Me"), *((str(user.pk), user.name) for user in moderators)]
    return {
        "kind": ("Kind", [("", "Any"), *Kind.choices]),
        "state": ("State", [("", "Waiting"), ("all", "Any"), *State.choices]),
        "source": ("Source", [("", "Any"), *Source.objects.values_list("slug", "name")]),
        "assignee": ("Claimed by", claimants),
        "age": ("Waiting over", [("", "Any time"), *((age, f"One {age}") for age in AGES)]),
    }


def next_case(filters: QueueFilters, moderator: User, current: Case | None = None) -> Case | None:
    """Return the next case under these filters that the moderator may decide, wrapping round after the last."""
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
