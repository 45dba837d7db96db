from django.db import models

from runs.site.models.runs import Run
from runs.site.models.sources import Source


class FamilyLeader(models.Model):
    """A source's sound run with the highest share of the limit, for one kernel family, GPU and kind.

    The state of the art is picked from these few rows, however many runs there are.
    """

    source = models.ForeignKey(Source, models.PROTECT, related_name="+", db_index=False)
    # As in the run's group.
    family = models.TextField()
    gpu = models.TextField()
    kind = models.TextField()
    run = models.ForeignKey(Run, models.PROTECT, related_name="+")
    share = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["family", "gpu", "kind", "source"], name="one_leader_a_kind")]

    def __str__(self) -> str:
        return f"{self.family} on {self.gpu}"


class StoredOverview(models.Model):
    """The state of the art, as a job last built it. A write that could change it deletes it."""

    release = models.CharField(max_length=40)  # whose code built it
    content = models.TextField()  # as JSON

    def __str__(self) -> str:
        return self.release
