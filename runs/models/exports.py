from django.db import models
from django.utils import timezone


class Export(models.Model):
    """The row is made before the file, so that a withdrawal during the build retires it too."""

    built_at = models.DateTimeField(default=timezone.now)
    revision = models.BigIntegerField()
    file = models.FileField(max_length=200, blank=True)  # empty until it is whole
    is_retired = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Export {self.pk}"
