from typing import Any, NoReturn

from django.db import models
from django.utils import timezone

from attestations.models.cases import Case
from attestations.models.texts import ContributionText
from attestations.vocabulary import Action, Preset, State
from kernelindex.accounts.models import User
from runs.site.models import Source


class AppendOnly(TypeError):
    def __init__(self) -> None:
        super().__init__("The log of decisions is append-only.")


class DecisionQuerySet(models.QuerySet["Decision"]):
    def by_moderators(self) -> "DecisionQuerySet":
        return self.filter(is_moderation=True)

    def update(self, **fields: Any) -> NoReturn:
        raise AppendOnly

    def delete(self) -> NoReturn:
        raise AppendOnly


class Decision(models.Model):
    """One step of a case, or one action on an account or a source. Deleting an account only clears its references."""

    case = models.ForeignKey(Case, models.PROTECT, null=True, related_name="decisions")
    version = models.PositiveIntegerField(null=True)  # the case's version after this step
    member = models.ForeignKey(User, models.SET_NULL, null=True, related_name="sanctions")
    source = models.ForeignKey(Source, models.PROTECT, null=True, related_name="+")
    actor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    action = models.CharField(max_length=24, choices=Action)
    to_state = models.CharField(max_length=24, choices=State, blank=True)
    wording = models.ForeignKey(ContributionText, models.SET_NULL, null=True, related_name="+")  # the text it was about
    undoes = models.OneToOneField("self", models.PROTECT, null=True, related_name="undone_by")
    is_moderation = models.BooleanField(default=False)
    by_system = models.BooleanField(default=False)
    on_edit = models.BooleanField(default=False)  # approved text was public, and this judged a change to it
    on_own_case = models.BooleanField(default=False)
    preset = models.CharField(max_length=24, choices=Preset, blank=True)  # public
    notice = models.TextField(blank=True)  # public
    message = models.TextField(blank=True)  # from the moderator, for the contributor alone
    created_at = models.DateTimeField(default=timezone.now)

    objects = DecisionQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["case", "version"], name="one_decision_a_version")]

    def __str__(self) -> str:
        return f"Decision {self.pk}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.pk is not None:
            raise AppendOnly
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    @property
    def label(self) -> str:
        return f"Undone ({self.undoes.label.lower()})" if self.undoes else self.get_action_display()

    @property
    def public_reason(self) -> str:
        return _sentences(self.get_preset_display(), self.notice)

    @property
    def reason_for_contributor(self) -> str:
        return _sentences("" if self.preset == Preset.OTHER else self.get_preset_display(), self.notice, self.message)


def _sentences(*parts: str) -> str:
    return " ".join(part if part[-1] in ".!?" else f"{part}." for part in parts if part)
