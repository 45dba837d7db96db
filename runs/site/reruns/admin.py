from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from kernelindex.accounts.permissions import Permission
from kernelindex.admin import ReadOnlyAdmin, RoleAdmin, site
from kernelindex.web.versions import VersionedForm
from runs.harness.envelopes import normalised_key
from runs.site.models import Rerun, Runner, RunnerRefusal
from runs.site.reruns.runners import revoke_runner

_IDENTITY = ["operator", "hardware", "public_key"]


class RunnerForm(VersionedForm[Runner]):
    def clean_public_key(self) -> str:
        try:
            return normalised_key(self.cleaned_data["public_key"])
        except ValueError:
            raise forms.ValidationError("This is not an Ed25519 public key: 32 bytes in base64.") from None


@admin.register(Runner, site=site)
class RunnerAdmin(RoleAdmin[Runner]):
    permission = Permission.ADMINISTER
    form = RunnerForm
    list_display = [*_IDENTITY, "revoked_at"]

    def get_fields(self, request: HttpRequest, obj: Runner | None = None) -> list[Any]:
        return [*_IDENTITY, "registered_at", "revoked_at", "revocation_reason"] if obj else _IDENTITY

    def get_readonly_fields(self, request: HttpRequest, obj: Runner | None = None) -> list[str]:
        if not obj:
            return []
        fields = [*_IDENTITY, "registered_at", "revoked_at"]
        if obj.revoked_at:
            fields.append("revocation_reason")
        return fields

    def save_model(self, request: HttpRequest, obj: Runner, form: Any, change: bool) -> None:
        if not change:
            obj.save()
        elif obj.revocation_reason:
            revoke_runner(obj, obj.revocation_reason)


@admin.register(Rerun, site=site)
class RerunAdmin(ReadOnlyAdmin[Rerun]):
    permission = Permission.ADMINISTER
    exclude = ["lease"]
    list_display = ["requested_at", "hardware", "state", "runner", "attempts", "outcome", "failure"]
    list_filter = ["state"]
    search_fields = ["hardware", "outcome"]
    list_select_related = ["runner"]


@admin.register(RunnerRefusal, site=site)
class RunnerRefusalAdmin(ReadOnlyAdmin[RunnerRefusal]):
    permission = Permission.ADMINISTER
    list_display = ["at", "runner", "code", "detail"]
    list_select_related = ["runner"]
