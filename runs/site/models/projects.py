"""Projects, and the history of what they time."""

import re
from datetime import datetime
from urllib.parse import quote

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from runs.site.models.sources import Source


class ProjectQuerySet(models.QuerySet["Project"]):
    def listed(self) -> "ProjectQuerySet":
        """Return the projects that have a maintainer or have sent a revision."""
        has_maintainer = models.Exists(Maintainer.objects.filter(project=models.OuterRef("pk")))
        return self.filter(
            has_maintainer | models.Exists(ProjectRevision.objects.filter(source=models.OuterRef("source")))
        )

    def public(self) -> "ProjectQuerySet":
        return self.listed().filter(source__may_redistribute=True)


def usual_main_branches() -> list[str]:
    return ["main", "master"]


class Project(models.Model):
    """A project: a source with maintainers. Its name, repository and licence are its source's."""

    slug = models.CharField(max_length=100, unique=True)
    source = models.OneToOneField(Source, models.PROTECT, related_name="project")
    # An existing source that the project has claimed. Uploads never go into it, so a claim has no power over its runs.
    claimed = models.OneToOneField(Source, models.PROTECT, null=True, related_name="claimed_by")
    is_trusted = models.BooleanField(default=False)
    main_branches = models.JSONField(default=usual_main_branches)  # its main branch's names, past and present
    columns = models.JSONField(default=list)  # each as HEADING=ROLE, from its earlier uploads
    layouts = models.JSONField(default=list)  # of the tables whose reading a maintainer has confirmed

    objects = ProjectQuerySet.as_manager()

    def __str__(self) -> str:
        return self.source.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.slug])

    def commit_url(self, revision: str) -> str:
        """Return the URL of a commit, in the form that GitHub, GitLab and Forgejo use. A label may follow its hash."""
        revision = re.sub(r"^([0-9a-f]{7,40})-v?\d.*", r"\1", revision)
        return f"{self.source.url.rstrip('/').removesuffix('.git')}/commit/{quote(revision)}"


class Maintainer(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="maintainers")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="maintains")
    byline = models.CharField(max_length=60)  # the name that a moderator saw
    since = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_maintainer_a_member")]

    def __str__(self) -> str:
        return self.byline


class Series(models.Model):
    """One implementation on one workload and machine, from revision to revision."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="series")
    machine = models.TextField()
    work = models.CharField(max_length=16)  # see `runs.scoring.differences.work_key`
    operation = models.TextField()
    implementation = models.TextField()
    workload = models.TextField()
    gpu = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "machine", "work"], name="one_series_a_work")]

    def __str__(self) -> str:
        return self.work


class RevisionQuerySet(models.QuerySet["ProjectRevision"]):
    def newest_first(self) -> "RevisionQuerySet":
        return self.order_by("-dated_at", "-pk")

    def standing(self) -> "RevisionQuerySet":
        """Return the revisions that have at least one standing run."""
        return self.filter(timed__gt=0)

    def main(self) -> "RevisionQuerySet":
        return self.filter(is_main=True)

    def before(self, dated_at: datetime, pk: int | None) -> "RevisionQuerySet":
        """Return the revisions that precede the one with this date and id.

        Equal dates are ordered by arrival. Pass no `pk` for a revision that is not stored yet.
        """
        arrived_later = models.Q(dated_at=dated_at, pk__gte=pk) if pk else models.Q()
        return self.filter(dated_at__lte=dated_at).exclude(arrived_later)


class ProjectRevision(models.Model):
    """One revision of a project on one machine. Its runs are judged together, as one suite."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="revisions", db_index=False)
    machine = models.TextField()
    name = models.CharField(max_length=100)
    dated_at = models.DateTimeField()  # its place in the series
    branch = models.CharField(max_length=200, blank=True, default="")
    branched_at = models.DateTimeField(null=True)  # off the main branch, it is held against main as it was then
    allows_missing = models.BooleanField(default=False, db_default=False)
    accepted_at = models.DateTimeField(null=True)  # when a maintainer made it the baseline
    awaits_verdict = models.BooleanField(default=False, db_default=False)  # its runs are still being stored

    # Derived.
    is_main = models.BooleanField(default=True, db_default=True)
    is_accepted = models.BooleanField(default=False, db_default=False)  # and no rerun since is worse than that
    timed = models.PositiveIntegerField(default=0)  # the series that have a standing run at it
    compared = models.PositiveIntegerField(default=0)
    slower = models.PositiveIntegerField(default=0)
    faster = models.PositiveIntegerField(default=0)
    failing = models.PositiveIntegerField(default=0)
    missing = models.PositiveIntegerField(default=0, db_default=0)
    still_slower = models.PositiveIntegerField(default=0, db_default=0)
    unclear = models.PositiveIntegerField(default=0, db_default=0)
    other_setup = models.PositiveIntegerField(default=0)
    found_at = models.DateTimeField(null=True)  # when it was first found worse, or faster

    objects = RevisionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "name", "machine"], name="one_revision_a_machine")]
        indexes = [models.Index(fields=["source", "dated_at", "id"], name="revisions_in_order")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_worse(self) -> bool:
        return bool(self.slower or self.still_slower or self.failing or self.missing) and not self.is_accepted

    @property
    def on_its_machine(self) -> RevisionQuerySet:
        """Return all revisions of the same source on the same machine, this one included."""
        return ProjectRevision.objects.filter(source=self.source_id, machine=self.machine)


class Baseline(models.Model):
    """What the revision after this one is held against. It is derived from the runs."""

    revision = models.OneToOneField(ProjectRevision, models.PROTECT, primary_key=True, related_name="+")
    levels = models.JSONField()  # each series' `Level`, by its work key

    def __str__(self) -> str:
        return f"after {self.revision}"


class ChangePoint(models.Model):
    """Where a series got slower or faster on the main branch, or lost its figure. It is derived from the runs."""

    revision = models.ForeignKey(ProjectRevision, models.PROTECT, related_name="change_points")
    series = models.ForeignKey(Series, models.PROTECT, related_name="change_points")
    ratio = models.FloatField(null=True)  # how many times as long the work takes from there on
    confidence = models.FloatField(null=True)
    status = models.CharField(max_length=32, blank=True, default="")  # without a ratio: how it failed, or "missing"
    old_run_id = models.UUIDField(null=True)  # the two runs compared, whose cautions are shown with it
    new_run_id = models.UUIDField(null=True)

    def __str__(self) -> str:
        return f"{self.series} at {self.revision}"

    @property
    def is_worse(self) -> bool:
        return self.ratio is None or self.ratio > 1
