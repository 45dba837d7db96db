import re
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery, Sum
from django.http import HttpRequest
from django.template.defaultfilters import pluralize

from kernelindex.accounts.models import User
from kernelindex.admin import RoleAdmin, site
from kernelindex.web.versions import VersionedForm
from runs.manifests.references import reference_in
from runs.site.catalog.advisories import save_advisory
from runs.site.models import Advisory, ComparisonGroup, Definition, Run


def _run_count_label(**filters: Any) -> str:
    """Return how many runs the matching public groups have, as text such as "3 runs"."""
    count = ComparisonGroup.objects.public().filter(**filters).aggregate(runs=Sum("run_count", default=0))["runs"]
    return f"{count:,} run{pluralize(count)}"


def _definition_digest_in(text: str) -> str:
    """Return the digest of the definition that the text names, or "".

    The text is a definition's digest, a run's id, digest or URL, or an operation's URL (for its newest definition).
    """
    reference, slug = reference_in(text) or "", re.split("[?#]", text)[0].rstrip("/").rpartition("/")[2]
    of_run = Run.objects.addressed(reference).values_list("group__workload__definition__digest", flat=True)
    versions = Definition.objects.filter(Q(digest=reference) | Q(operation__slug=slug)).order_by("-pk")
    return of_run.first() or versions.values_list("digest", flat=True).first() or ""


class AdvisoryForm(VersionedForm[Advisory]):
    definition_digest = forms.CharField(
        label="Problem",
        help_text="The address of its operation or of one of its runs, or the digest of a version.",
        widget=forms.TextInput({"size": 75}),
    )
    # Each choice's value contains the digest, so a choice is valid only for the problem whose runs were counted.
    reach = forms.ChoiceField(
        widget=forms.RadioSelect({"class": "radiolist"}),
        help_text="Saving a new problem first counts its runs here. Of those, only baselines stay ranked.",
        error_messages=dict.fromkeys(("required", "invalid_choice"), "Choose which runs it is shown on, and save."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        stored, typed = self.instance.definition_digest, self.data.get("definition_digest", "").replace("\0", "")
        self.digest = stored if typed.strip() == stored or not self.is_bound else _definition_digest_in(typed.strip())
        self.definition = Definition.objects.filter(digest=self.digest).select_related("operation").first()
        one = f"This version only ({self.digest[:19]}…): {_run_count_label(workload__definition__digest=self.digest)}"
        choices = []
        if self.digest:
            choices.append((f"one:{self.digest}", one))
        if self.definition:
            operation = self.definition.operation
            versions = f"Every version of {operation.name}, now {operation.definitions.count():,}, and later ones"
            choices.append((f"all:{self.digest}", f"{versions}: {_run_count_label(operation=operation)}"))
        reach: Any = self.fields["reach"]
        reach.choices, reach.required = choices, bool(choices)
        self.initial["reach"] = stored and f"{'all' if self.instance.operation_id else 'one'}:{stored}"

    def clean_definition_digest(self) -> str:
        if not self.digest:
            raise forms.ValidationError("No run, operation or version of one here has this address or digest.")
        return self.digest

    def save(self, commit: bool = True) -> Advisory:
        is_all = self.definition and self.cleaned_data["reach"].startswith("all:")
        self.instance.operation = self.definition.operation if self.definition and is_all else None
        return super().save(commit)


@admin.register(Advisory, site=site)
class AdvisoryAdmin(RoleAdmin[Advisory]):
    form = AdvisoryForm
    fields = ["definition_digest", "reach", "text", "evidence", "evidence_url", "is_shown"]
    list_display = ["text", "problem", "is_shown"]
    search_fields = ["text", "definition_digest"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Advisory]:
        names = Definition.objects.filter(digest=OuterRef("definition_digest")).values("operation__slug")
        return super().get_queryset(request).annotate(operation_slug=Subquery(names))

    def problem(self, advisory: Any) -> str:
        reach = "every version" if advisory.operation_id else "one version"
        return f"{advisory.operation_slug}, {reach}" if advisory.operation_slug else "no run of it is here yet"

    def save_model(self, request: HttpRequest, obj: Advisory, form: Any, change: bool) -> None:
        assert isinstance(request.user, User)
        save_advisory(obj, request.user)
