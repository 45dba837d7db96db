"""Computes a case's priority in the queue."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q

from attestations.models import Case, Contribution, Decision
from attestations.vocabulary import CORRECTED_STATES, AttestationType, ReportReason, State

# By the harm of waiting: a licence complaint is a legal matter, and a wrong figure is being cited meanwhile.
TOPIC_POINTS: dict[str, int] = {
    ReportReason.LICENSE_ISSUE: 50,
    ReportReason.INCORRECT_RESULT: 40,
    ReportReason.WRONG_ATTRIBUTION: 30,
    ReportReason.COMPARABILITY: 20,
    AttestationType.COULD_NOT_REPRODUCE: 20,
    AttestationType.REGRESSION_OBSERVED: 20,
}
OTHER_TOPIC_POINTS = 10
APPEAL_POINTS = 10
# For a contributor who has always been right. A newcomer gets half.
CONTRIBUTOR_POINTS = 20
# So that a crowd of new accounts cannot bury everything else.
MAX_CROWD_POINTS = 50

_UPHELD = (State.APPROVED, State.RESOLVED, *CORRECTED_STATES)
_TURNED_DOWN = (State.REJECTED, State.HIDDEN, State.DISMISSED)


@dataclass(frozen=True)
class TrackRecord:
    upheld: int = 0
    turned_down: int = 0

    @property
    def reliability(self) -> float:
        """Estimate the share upheld by Laplace's rule of succession: 0.5 with no history, and never 0 or 1."""
        return (self.upheld + 1) / (self.upheld + self.turned_down + 2)


def track_records(user_ids: Iterable[int]) -> dict[int, TrackRecord]:
    """Return how many of each user's contributions were upheld and turned down, by user id."""
    records = dict.fromkeys(user_ids, TrackRecord())
    refusals = Decision.objects.filter(case=OuterRef("case"), to_state__in=_TURNED_DOWN, undone_by=None, undoes=None)
    withdrawn_after_that = Q(Exists(refusals), case__state=State.WITHDRAWN)  # withdrawing clears no record
    counted = (
        Contribution.objects.filter(author__in=records)
        .values_list("author")
        .annotate(
            upheld=Count("pk", filter=Q(case__state__in=_UPHELD, is_withdrawn=False)),
            turned_down=Count("pk", filter=Q(case__state__in=_TURNED_DOWN, is_withdrawn=False) | withdrawn_after_that),
        )
        .order_by()
    )
    return records | {author: TrackRecord(upheld, turned_down) for author, upheld, turned_down in counted}


def priority_of(case: Case) -> int:
    live = list(Contribution.objects.filter(case=case, is_withdrawn=False).select_related("latest"))
    topic = case.rules.topic(case, live[0].latest)
    records = track_records(item.author_id for item in live if item.author_id)
    crowd = min(MAX_CROWD_POINTS, sum(CONTRIBUTOR_POINTS * record.reliability for record in records.values()))
    points = TOPIC_POINTS.get(topic, OTHER_TOPIC_POINTS) + round(crowd)
    if case.state == State.APPEALED:
        points += APPEAL_POINTS
    return points
