"""Surveys, whose timings are in Parquet files, and the models that came with them."""

from collections.abc import Mapping
from functools import cached_property

from django.db import models
from django.urls import reverse

from runs.importers.base import Origin
from runs.replies.surveys import Value
from runs.site.models.sources import Snapshot, Source
from runs.site.surveys.tables import TABLES, Table, Workload
from runs.site.surveys.timings import Grid, key_of


class HeldFile(models.Model):
    """A file in storage, with its digest."""

    file = models.FileField(max_length=200)
    digest = models.CharField(max_length=71)

    class Meta:
        abstract = True


class SurveySnapshot(HeldFile):
    """One imported archive of a survey source.

    Its file is an index of timings by digest. Earlier snapshots are kept, so that their URLs keep working.
    """

    snapshot = models.OneToOneField(Snapshot, models.PROTECT, related_name="+")
    version = models.CharField(max_length=100)
    is_current = models.BooleanField(default=False)
    reading = models.PositiveSmallIntegerField(default=1)  # its source's `reading` when it was taken in
    skipped = models.JSONField(default=list)  # rows that could not be used: where, and why

    def __str__(self) -> str:
        return self.version


class SurveyQuerySet(models.QuerySet["Survey"]):
    def whole(self) -> "SurveyQuerySet":
        """Also select each survey's snapshot, source and licence, and leave out what few pages read."""
        return self.select_related("archive__snapshot__source__licence").defer("archive__skipped", "leaders", "best")

    def with_leaders(self) -> "SurveyQuerySet":
        """The same for many surveys, which share their few snapshots, and with their `leaders`."""
        archives = SurveySnapshot.objects.select_related("snapshot__source__licence").defer("skipped")
        return self.prefetch_related(models.Prefetch("archive", archives))

    def current(self) -> "SurveyQuerySet":
        return self.filter(archive__is_current=True).order_by("archive__snapshot__source__slug", "number")

    def public(self) -> "SurveyQuerySet":
        return self.filter(archive__snapshot__source__may_redistribute=True)

    def rows_by_source(self) -> dict[int, int]:
        """Return the total rows of the current surveys, by source id."""
        current = self.filter(archive__is_current=True)
        return dict(current.values_list("archive__snapshot__source").annotate(models.Sum("rows")))


class Survey(HeldFile):
    """The timings of one table on one GPU, in a Parquet file."""

    archive = models.ForeignKey(SurveySnapshot, models.PROTECT, related_name="surveys")
    number = models.PositiveSmallIntegerField()  # identifies it in its snapshot's index file
    table_name = models.CharField(max_length=40)
    system = models.CharField(max_length=100)  # the source's short name for the GPU
    device = models.CharField(max_length=100)  # and its long one
    gpu_slug = models.CharField(max_length=200)
    rows = models.PositiveIntegerField()  # rows in the source's files, repeats included
    values = models.JSONField()  # the values that were measured, by column
    releases = models.JSONField()  # each framework and version, by the workloads' first column
    leaders = models.JSONField(default=list)  # derived: each implementation's rows with the highest share of the limit
    best = models.JSONField(default=list)  # derived: the best of those for each type and bound, sound and doubted
    margin_percent = models.FloatField(null=True)
    margin_pairs = models.PositiveIntegerField(default=0)  # without any, the margin is that of all GPUs together

    objects = SurveyQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["archive", "table_name", "system"], name="one_survey_a_gpu")]

    def __str__(self) -> str:
        return f"{self.table_name} on {self.system}"

    @property
    def table(self) -> Table:
        return TABLES[self.table_name]

    @property
    def source(self) -> Source:
        return self.archive.snapshot.source

    @cached_property
    def grid(self) -> Grid:
        file = self.archive.snapshot
        origin = Origin(self.source.slug, file.file, file.digest, file.size_bytes, file.parser_version)
        return Grid(origin, self.table_name, self.system, self.device, file.imported_at, self.margin_percent)

    @cached_property
    def _points_path(self) -> str:
        return reverse("point", args=[*self.grid.address.split("/"), "0"]).removesuffix("0")

    def page_path(self, stated: Mapping[str, Value]) -> str:
        return reverse("survey", args=[self.table_name], query={"gpu": self.gpu_slug, **stated})

    def point_path(self, workload: Workload) -> str:
        return self._points_path + key_of(workload)


class SurveyLookups(HeldFile):
    """What models' estimates are made from: a file derived from a snapshot's surveys, and how wrong those are."""

    archive = models.OneToOneField(SurveySnapshot, models.PROTECT, related_name="lookups")
    accuracy = models.JSONField(default=dict)  # derived from the snapshot's serving runs, by kind of model

    def __str__(self) -> str:
        return f"lookups of {self.archive}"


class ServingRun(models.Model):
    """A whole model, measured while it served requests."""

    archive = models.ForeignKey(SurveySnapshot, models.PROTECT, related_name="serving_runs")
    line = models.PositiveIntegerField()  # in the source's file
    model_name = models.CharField(max_length=200)
    base_name = models.CharField(max_length=200, db_index=True)  # derived: the same for all of a model's checkpoints
    framework = models.CharField(max_length=20)
    version = models.CharField(max_length=50, blank=True)
    system = models.CharField(max_length=100)
    dtype = models.CharField(max_length=20)
    prompt = models.PositiveIntegerField()
    output = models.PositiveIntegerField()
    first_token_ns = models.BigIntegerField()
    token_ns = models.BigIntegerField()
    # Null unless one tensor-parallel group of GPUs does all the work, which is what an estimate is of.
    batch = models.PositiveIntegerField(null=True)
    tp = models.PositiveIntegerField(null=True)
    split = models.CharField(max_length=10)
    layout = models.TextField()  # how the GPUs share the work, in words
    estimate_ns = models.BigIntegerField(null=True)  # derived: this site's estimate of `token_ns`

    def __str__(self) -> str:
        return f"{self.model_name}, line {self.line}"


class LanguageModel(models.Model):
    source = models.ForeignKey(Source, models.PROTECT, related_name="language_models")
    slug = models.CharField(max_length=200, unique=True)
    name = models.CharField(max_length=200)  # as on Hugging Face
    configuration = models.TextField()
    summary = models.JSONField(default=dict)  # derived: its line in the list of models

    def __str__(self) -> str:
        return self.name
