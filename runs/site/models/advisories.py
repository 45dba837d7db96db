from django.db import models
from django.utils import timezone

from runs.site.models.parts import Operation
from runs.site.models.sources import WEB_ADDRESS


class Advisory(models.Model):
    """A curator's warning about a problem.

    It names a definition by digest, so it can exist before any run of that definition is stored.
    """

    definition_digest = models.CharField("problem", max_length=71, db_index=True)
    # If set, it applies to every version of this operation, later ones too.
    operation = models.ForeignKey(Operation, models.PROTECT, null=True, editable=False, related_name="advisories")
    text = models.CharField(
        max_length=400, help_text="What a reader should know, in a sentence or two. Citations carry it."
    )
    evidence = models.TextField(help_text="What was seen, and how.")
    evidence_url = models.CharField("evidence link", max_length=500, blank=True, validators=[WEB_ADDRESS])
    is_shown = models.BooleanField("shown", default=True, help_text="Untick this to take it back.")
    # The digest that a shipped advisory came with, so that it is not added again after a curator edits it.
    shipped_as = models.CharField(max_length=71, blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name_plural = "advisories"

    def __str__(self) -> str:
        return self.text
