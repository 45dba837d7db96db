"""Uploaded result files. The files, and everything read from them, are private until a moderator approves."""

import secrets

from django.db import models
from django.urls import reverse
from django.utils import timezone

from attestations.models.cases import Case
from kernelindex.accounts.models import User
from kernelindex.ids import new_id
from runs.importers.sources import MEMBER_PREFIX


def opaque_slug() -> str:
    return MEMBER_PREFIX + secrets.token_hex(6)


class MemberSource(models.Model):
    """Whose a source is. The slug is inside digests and says nothing, so the account can be deleted.

    A source has one licence, so a member has one for each licence they use. The catalogue's own row is made at the
    first approval.
    """

    owner = models.ForeignKey(User, models.SET_NULL, null=True, related_name="sources")
    licence = models.CharField(max_length=200)
    slug = models.CharField(max_length=100, unique=True, default=opaque_slug)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "licence"], name="one_source_a_licence")]

    def __str__(self) -> str:
        return self.slug


class Stage(models.TextChoices):
    READING = "reading", "Being read"
    FAILED = "failed", "Could not be read"
    FILED = "filed", "Sent for review"
    PUBLISHED = "published", "Published"


class Submission(models.Model):
    uuid = models.UUIDField(unique=True, default=new_id)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="submissions")
    source = models.ForeignKey(MemberSource, models.PROTECT, related_name="submissions")
    byline = models.CharField(max_length=60, blank=True)  # the credit that the moderator sees
    options = models.JSONField()
    note = models.TextField(blank=True)
    fingerprint = models.CharField(max_length=71)
    created_at = models.DateTimeField(default=timezone.now)

    stage = models.CharField(max_length=12, choices=Stage, default=Stage.READING)
    entries_read = models.PositiveIntegerField(default=0)
    faults = models.JSONField(default=list)
    preview = models.JSONField(null=True)
    # The entries exactly as they were previewed. Approval publishes these, and reads no upload again.
    spool = models.FileField(max_length=200, blank=True)
    case = models.OneToOneField(Case, models.PROTECT, null=True, related_name="submission")
    report = models.JSONField(null=True)  # of publishing

    def __str__(self) -> str:
        return str(self.uuid)

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.uuid])


class Upload(models.Model):
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=200)  # as its owner called it; the stored file has a name of ours
    file = models.FileField(max_length=200)
    digest = models.CharField(max_length=71)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name
