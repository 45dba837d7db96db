from datetime import datetime
from typing import TYPE_CHECKING

from django.apps import apps
from django.db import models
from django.urls import reverse
from django.utils import timezone

from attestations.moderation.kinds import KINDS, CaseKind
from attestations.vocabulary import Kind, ReportReason, State
from kernelindex.accounts.models import User
from runs.site.models import Run

if TYPE_CHECKING:
    from attestations.models.texts import Contribution


# The related columns that are needed to name what a case is about.
_SUBJECTS = (
    *("run__uuid", "run__about", "run__group__about", "run__group__timed_pass", "run__source__may_redistribute"),
    *("submission__uuid", "submission__entries_read", "submission__options", "submission__source__slug"),
    *("submission__corrects", "submission__is_retraction", "set_proposal__details", "set_proposal__version"),
    *("submission__project__slug", "project_request__slug"),
)


class CaseQuerySet(models.QuerySet["Case"]):
    def open(self) -> "CaseQuerySet":
        return self.filter(is_open=True)

    def of_contributor(self, user: User) -> "CaseQuerySet":
        """Filter to the cases that the user has contributed to.

        The join repeats no case, since a member has one contribution to each. It is not a subquery because, past eight
        tables, PostgreSQL would apply that last.
        """
        return self.filter(contributions__author=user)

    def unclaimed(self, now: datetime) -> "CaseQuerySet":
        return self.filter(models.Q(assignee=None) | models.Q(claim_expires_at__lte=now))

    def claimed_by(self, user_id: int, now: datetime) -> "CaseQuerySet":
        return self.filter(assignee=user_id, claim_expires_at__gt=now)

    def in_queue_order(self) -> "CaseQuerySet":
        return self.order_by("-priority", "waiting_since", "pk")

    def with_subjects(self) -> "CaseQuerySet":
        """Join the run, submission, set or project request that each case is about, with the columns that name it."""
        own = (field.name for field in self.model._meta.concrete_fields)
        related = ("submission__source", "submission__project", "set_proposal", "project_request")
        return self.select_related(*related, "run__source", "run__group").only(*own, *_SUBJECTS)

    def for_listing(self) -> "CaseQuerySet":
        """Load all that a list of cases shows, in a fixed number of queries."""
        texts = apps.get_model("attestations", "Contribution").objects.select_related("author", "latest", "published")
        return self.with_subjects().prefetch_related("assignee", models.Prefetch("contributions", texts))


class Case(models.Model):
    """One item in the moderation queue: an attestation, a report, a submission, a result set or a project request."""

    kind = models.CharField(max_length=16, choices=Kind)
    state = models.CharField(max_length=24, choices=State)
    is_open = models.BooleanField(default=False)  # follows from the state, and is a column for the queue's index
    version = models.PositiveIntegerField(default=0)  # the number of its decisions
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="cases")  # for attestations and reports
    reason = models.CharField(max_length=24, choices=ReportReason, blank=True)  # only a report has one
    priority = models.PositiveSmallIntegerField(default=0)
    opened_at = models.DateTimeField(default=timezone.now)
    waiting_since = models.DateTimeField(default=timezone.now)
    assignee = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    claim_expires_at = models.DateTimeField(null=True)
    hold_reason = models.TextField(blank=True)  # its run is held, for this reason, while the case is open
    was_appealed = models.BooleanField(default=False)  # at any time; the log shows which decision
    appealed_against = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    objects = CaseQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                fields=["-priority", "waiting_since", "id"],
                condition=models.Q(is_open=True),
                name="cases_in_queue_order",
            ),
            # With the id first, it also serves the API's pages.
            models.Index(
                fields=["id", "kind", "state", "waiting_since"], condition=models.Q(is_open=True), name="cases_to_count"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["run", "reason"],
                condition=models.Q(kind="report", state__in=["pending", "appealed"]),
                name="one_open_case_a_reason",
            )
        ]

    def __str__(self) -> str:
        return f"Case {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("own_case", args=[self.pk])

    @property
    def claimant(self) -> User | None:
        """Return the assignee, or None if there is none or the claim has expired."""
        return self.assignee if self.claim_expires_at and self.claim_expires_at > timezone.now() else None

    @property
    def rules(self) -> CaseKind:
        """Return the object that implements this kind of case."""
        return KINDS[self.kind]

    @property
    def lead(self) -> "Contribution":
        """Return the first contribution that is not withdrawn, or the first of all if every one is."""
        return min(self.contributions.all(), key=lambda item: item.is_withdrawn)

    @property
    def holds_run(self) -> bool:
        return bool(self.hold_reason and self.is_open)

    @property
    def about(self) -> str:
        return self.rules.about(self)

    @property
    def topic(self) -> str:
        return self.rules.topic_label(self)
