from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest

from kernelindex.accounts.models import User
from kernelindex.admin import RoleAdmin, site
from runs.catalog.advisories import save_advisory
from runs.models import Advisory, Definition, Run
from runs.records.addresses import reference_in


class AdvisoryForm(forms.ModelForm[Advisory]):
    definition_digest = forms.CharField(
        label="Problem",
        help_text="The address of one of its runs, or the digest under Definition on its operation's page.",
        widget=forms.TextInput({"size": 75}),
    )

    def clean_definition_digest(self) -> str:
        reference = reference_in(self.cleaned_data["definition_digest"]) or ""
        of_run = Run.objects.addressed(reference).values_list("group__workload__definition__digest", flat=True).first()
        if not (
            of_run or reference == self.instance.definition_digest != "" or Definition.objects.filter(digest=reference)
        ):
            raise forms.ValidationError("No run or version of an operation here has this address or digest.")
        return of_run or str(reference)


@admin.register(Advisory, site=site)
class AdvisoryAdmin(RoleAdmin[Advisory]):
    form = AdvisoryForm
    list_display = ["text", "operation", "is_shown"]
    search_fields = ["text", "definition_digest"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Advisory]:
        names = Definition.objects.filter(digest=OuterRef("definition_digest")).values("operation__slug")
        return super().get_queryset(request).annotate(operation_slug=Subquery(names))

    def operation(self, advisory: Any) -> str:
        return advisory.operation_slug or "no run of it is here yet"

    def save_model(self, request: HttpRequest, obj: Advisory, form: Any, change: bool) -> None:
        assert isinstance(request.user, User)
        save_advisory(obj, request.user)
