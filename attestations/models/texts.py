"""What people wrote. Unlike decisions, all of it can be erased."""

from django.db import models
from django.utils import timezone

from attestations.models.cases import Case
from attestations.vocabulary import AttestationType
from kernelindex.accounts.members import DELETED_MEMBER
from kernelindex.accounts.models import User
from kernelindex.ids import new_id

SYSTEM = "KernelIndex"


class Contribution(models.Model):
    """One person's attestation or report. A report's case can hold several."""

    uuid = models.UUIDField(unique=True, default=new_id)
    case = models.ForeignKey(Case, models.PROTECT, related_name="contributions")
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="contributions")
    latest = models.ForeignKey("ContributionText", models.SET_NULL, null=True, related_name="+")
    # The only text that the public sees. An edit leaves it up until the edit is approved.
    published = models.ForeignKey("ContributionText", models.SET_NULL, null=True, related_name="+")
    former_author = models.BigIntegerField(null=True)  # a deleted account's number, so that it still counts once
    by_system = models.BooleanField(default=False)
    is_withdrawn = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return str(self.uuid)

    @property
    def author_name(self) -> str:
        if self.author:
            return self.author.name
        return SYSTEM if self.by_system else DELETED_MEMBER

    @property
    def has_unpublished_edit(self) -> bool:
        return self.published_id is not None and self.published_id != self.latest_id


class ContributionText(models.Model):
    """One version of a contribution's text. Each edit adds another."""

    contribution = models.ForeignKey(Contribution, models.CASCADE, related_name="texts")
    created_at = models.DateTimeField(default=timezone.now)
    fingerprint = models.CharField(max_length=71)  # tells a repeated request from a new one
    # The name is public with the text, so it is reviewed with the text: renaming an account changes no page.
    byline = models.CharField(max_length=60, blank=True)
    body = models.TextField()
    body_html = models.TextField()
    evidence_url = models.TextField(blank=True)
    # Only attestations use the fields below.
    type = models.CharField(max_length=24, choices=AttestationType, blank=True)
    observed_ns = models.BigIntegerField(null=True)
    samples_ns = models.JSONField(default=list)
    gpu = models.CharField(max_length=100, blank=True)
    environment_summary = models.CharField(max_length=500, blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Text {self.pk}"


class MessageKind(models.TextChoices):
    NOTE = "note", "Private note"
    APPEAL = "appeal", "Appeal"


class Message(models.Model):
    """A moderator's note or a contributor's appeal. Only moderators read them."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="messages")
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="case_messages")
    kind = models.CharField(max_length=8, choices=MessageKind)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Message {self.pk}"
