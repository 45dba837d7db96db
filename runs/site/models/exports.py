from django.db import models
from django.utils import timezone

CATALOGUE = "catalog.jsonl.zst"
SET_ARCHIVE, SET_RUNS, SET_TABLE = "archive.zip", "runs.json", "table.csv"


class ExportQuerySet(models.QuerySet["Export"]):
    def retire(self) -> None:
        """Mark these exports as no longer fit to serve."""
        self.filter(is_retired=False).update(is_retired=True)

    def of_sets(self) -> "ExportQuerySet":
        """Return the files of result sets that are not retired."""
        return self.filter(is_retired=False, version__isnull=False)


class Export(models.Model):
    """A downloadable file of the catalogue, or of one version of a result set.

    The row is created before the file, so that a withdrawal during the build retires it too.
    """

    name = models.CharField(max_length=40, default=CATALOGUE)
    version = models.ForeignKey("runs.SetVersion", models.PROTECT, null=True, related_name="exports")  # for set files
    built_at = models.DateTimeField(default=timezone.now)
    generation = models.BigIntegerField()  # the site's generation when the build began
    file = models.FileField(max_length=200, blank=True)  # empty until the build ends
    digest = models.CharField(max_length=71, blank=True)
    size_bytes = models.BigIntegerField(default=0)
    runs = models.BigIntegerField(default=0)
    is_retired = models.BooleanField(default=False)

    objects = ExportQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Export {self.pk}"
