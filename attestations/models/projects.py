"""A member's request to maintain a project, and what members follow."""

from django.db import models
from django.utils import timezone

from attestations.models.cases import Case
from kernelindex.accounts.models import User


class ProjectRequest(models.Model):
    """A request to create a project, claim a source, or join or change a project. It is private until approved."""

    case = models.OneToOneField(Case, models.PROTECT, related_name="project_request")
    slug = models.CharField(max_length=100, db_index=True)
    name = models.CharField(max_length=200)
    repository = models.CharField(max_length=500)
    licence = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.slug

    def record(self) -> dict[str, str]:
        return {"slug": self.slug, "name": self.name, "repository": self.repository, "license": self.licence}


class Follow(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="follows")
    kind = models.CharField(max_length=16)  # a key of `runs.site.news.topics.TOPICS`
    name = models.CharField(max_length=200)  # a slug, or a run's id
    site = models.CharField(max_length=300)  # the address for its mail's links, where `SITE_URL` is not set
    told_until = models.DateTimeField(default=timezone.now)  # news up to this time has been mailed
    mailed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["user", "kind", "name"], name="one_follow_a_topic")]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"
