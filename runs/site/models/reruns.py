"""Controlled reruns, and the machines that make them."""

from datetime import datetime

from django.conf import settings
from django.db import models
from django.utils import timezone

from kernelindex.ids import new_id
from runs.evidence.levels import Agreement
from runs.site.models.runs import Run


class Runner(models.Model):
    """A machine that performs reruns. Its operator, hardware and key never change: evidence levels rest on them."""

    operator = models.CharField(
        max_length=100, help_text="Public. Give one operator's runners one name: two names count as independent."
    )
    hardware = models.CharField(max_length=200, help_text="As `kernelindex runner --show-key` prints it.")
    public_key = models.CharField(max_length=44, unique=True, help_text="From the same command.")
    registered_at = models.DateTimeField(default=timezone.now)
    # The time of its last lease request, in microseconds by its own clock. It stops a request from being replayed.
    last_request = models.BigIntegerField(default=0)
    revoked_at = models.DateTimeField(null=True)
    revocation_reason = models.TextField(
        blank=True, help_text="Public. Filling this in revokes the runner for good, and retracts all of its results."
    )

    def __str__(self) -> str:
        return f"{self.operator}: {self.hardware}"


class RerunState(models.TextChoices):
    OPEN = "open"  # waiting, or leased until `lease_expires_at`
    DONE = "done"
    FAILED = "failed"


class RerunQuerySet(models.QuerySet["Rerun"]):
    def on_offer(self, now: datetime) -> "RerunQuerySet":
        """Return the open reruns that have no unexpired lease."""
        return self.filter(state=RerunState.OPEN).exclude(lease_expires_at__gt=now)

    def standing(self) -> "RerunQuerySet":
        """Return the finished reruns whose result is public and not retracted, and whose runner is not revoked."""
        public = {"result__retracted_at": None, "result__source__may_redistribute": True}
        return self.filter(state=RerunState.DONE, runner__revoked_at=None, **public)

    def agreeing(self) -> "RerunQuerySet":
        return self.standing().filter(outcome=Agreement.AGREES)


class Rerun(models.Model):
    uuid = models.UUIDField(unique=True, default=new_id)
    original = models.ForeignKey(Run, models.PROTECT, related_name="reruns")
    hardware = models.CharField(max_length=300)
    requested_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    requested_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=8, choices=RerunState, default=RerunState.OPEN, db_index=True)

    runner = models.ForeignKey(Runner, models.PROTECT, null=True, related_name="reruns")
    lease = models.CharField(max_length=32, blank=True)
    lease_expires_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    finished_at = models.DateTimeField(null=True)
    failure = models.TextField(blank=True)
    result = models.OneToOneField(Run, models.PROTECT, null=True, related_name="rerun")
    outcome = models.CharField(max_length=16, blank=True)
    envelope = models.TextField(blank=True)

    objects = RerunQuerySet.as_manager()

    def __str__(self) -> str:
        return str(self.uuid)


class RunnerRefusal(models.Model):
    """A log entry for a runner's request that was refused."""

    at = models.DateTimeField(default=timezone.now)
    runner = models.ForeignKey(Runner, models.PROTECT, null=True, related_name="refusals")
    code = models.CharField(max_length=40)
    detail = models.TextField()

    def __str__(self) -> str:
        return self.code
