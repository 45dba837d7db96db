from django.db import models

from runs.site.models.parts import Gpu, Implementation
from runs.site.models.sources import Source


class RunCountQuerySet(models.QuerySet["RunCount"]):
    def public(self) -> "RunCountQuerySet":
        return self.filter(source__may_redistribute=True)

    def totals(self) -> "RunCountQuerySet":
        """Return the rows that sum over all implementations."""
        return self.filter(implementation=None)


class RunCount(models.Model):
    """Counts of one implementation's runs from one source, in one set-up.

    Pages add these rows up instead of counting runs.
    """

    source = models.ForeignKey(Source, models.PROTECT, related_name="counts")
    # Null in the row that sums over all implementations.
    implementation = models.ForeignKey(Implementation, models.PROTECT, null=True, related_name="counts")
    gpu = models.ForeignKey(Gpu, models.PROTECT, related_name="counts")
    setup = models.TextField()
    metric = models.TextField()
    is_native = models.BooleanField()

    last_observed_at = models.DateTimeField()
    runs = models.IntegerField(default=0)
    ranked = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)
    retracted = models.IntegerField(default=0)
    superseded = models.IntegerField(default=0)
    groups = models.IntegerField(default=0)  # each public group is in one row, that of its first public run
    # Groups, by the implementation's best run in each.
    wins = models.IntegerField(default=0)
    ties = models.IntegerField(default=0)
    losses = models.IntegerField(default=0)
    alone = models.IntegerField(default=0)
    # For a source's two rivals: the groups that rank both, those in which this one is clearly better, and the sum of
    # the logarithms of its cost over the other's. That is in billionths, so that it adds up exactly.
    meetings = models.IntegerField(default=0)
    meetings_won = models.IntegerField(default=0)
    log_cost = models.BigIntegerField(default=0)

    objects = RunCountQuerySet.as_manager()

    class Meta:
        # A covering index: a source's standings are summed without reading the table.
        indexes = [
            models.Index(
                fields=["source", "implementation", "wins", "ties", "losses", "alone"], name="tallies_by_source"
            )
        ]

    def __str__(self) -> str:
        return f"{self.implementation} from {self.source} on {self.gpu}"


class OutdatedCount(models.Model):
    """A group's outdated runs of one source and implementation, added up: a series can have thousands."""

    group = models.ForeignKey("ComparisonGroup", models.PROTECT, related_name="+")
    source = models.ForeignKey("Source", models.PROTECT, related_name="+", db_index=False)
    implementation = models.ForeignKey("Implementation", models.PROTECT, related_name="+", db_index=False)
    runs = models.PositiveIntegerField()
    failed = models.PositiveIntegerField()
    retracted = models.PositiveIntegerField()
    superseded = models.PositiveIntegerField()
    last_observed_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.runs} outdated runs"

    @property
    def whose(self) -> tuple[int, int, int]:
        return self.group_id, self.source_id, self.implementation_id


class OperationFamilyCount(models.Model):
    """The public ranked runs of the operations that state one `family`, on one GPU or, with none, on all."""

    family = models.CharField(max_length=100, db_index=True)
    gpu = models.ForeignKey(Gpu, models.PROTECT, null=True, related_name="+", db_index=False)
    ranked = models.IntegerField()

    class Meta:
        indexes = [models.Index(fields=["-ranked", "family"], condition=models.Q(gpu=None), name="fullest_families")]

    def __str__(self) -> str:
        return self.family
