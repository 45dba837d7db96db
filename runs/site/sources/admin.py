from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from kernelindex.accounts.models import User
from kernelindex.admin import ReadOnlyAdmin, RoleAdmin, site
from kernelindex.web.forms import Form, form_for, form_page, submit
from kernelindex.web.versions import VersionedForm
from kernelindex.writes import exclusive_write
from runs.refusals import Conflict
from runs.site.models import Licence, Source, Survey, Sync
from runs.site.sources.base import Pin
from runs.site.sources.curated import CURATED_SOURCES
from runs.site.sources.editing import save_licence, save_source
from runs.site.sources.fetching import FetchFailed
from runs.site.sources.jobs import queue_sync, schedule_sync
from runs.site.sources.sync import summary_of


class SwitchForm(Form):
    withdraws = forms.BooleanField(required=False, widget=forms.HiddenInput)
    reason = forms.CharField(label="Reason (public)", max_length=500, widget=forms.Textarea({"rows": 3}))


class SourceForm(VersionedForm[Source]):
    def clean_pinned_version(self) -> str:
        version: str = self.cleaned_data["pinned_version"]
        curated = CURATED_SOURCES.get(self.instance.slug)
        if curated and version != self.instance.pinned_version:
            try:
                Pin(self.instance.url, version).check_is_like(curated.pinned_version)
            except FetchFailed as error:
                raise forms.ValidationError(f"No sync could use this: {error}.") from None
        return version


@admin.register(Source, site=site)
class SourceAdmin(RoleAdmin[Source]):
    form = SourceForm
    actions = ["sync_now"]
    list_display = ["name", "slug", "kind", "licence", "may_redistribute", "reviewed_on"]
    list_filter = ["may_redistribute", "kind"]
    list_select_related = ["licence"]
    search_fields = ["name", "slug"]
    fieldsets = [
        (None, {"fields": ["slug", "kind", "name", "url", "attribution", "pinned_version", "sync_daily"]}),
        ("Terms", {"fields": ["licence", "terms", "reviewed_on", "may_redistribute", "withdrawal_reason"]}),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Source | None = None) -> list[str]:
        return ["slug", "kind", "may_redistribute", "withdrawal_reason"] if obj else ["kind"]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field: Any = super().formfield_for_dbfield(db_field, request, **kwargs)
        if db_field.name == "licence":
            field.widget.can_change_related = field.widget.can_view_related = False
            field.help_text = "Sources share licences. To change this source's, choose or add another."
        return field

    def get_urls(self) -> list[Any]:
        switch = path("<int:object_id>/switch/", site.admin_view(form_page(self.switch)), name="runs_source_switch")
        return [switch, *super().get_urls()]

    def switch(self, request: HttpRequest, object_id: int) -> HttpResponse:
        """Show and handle the form that withdraws or restores a source. The page says how many runs that affects."""
        source = get_object_or_404(Source, pk=object_id)
        timings = Survey.objects.rows_by_source().get(source.pk)
        also = f" and {timings:,} timings in surveys" if timings else ""
        form = form_for(request, SwitchForm, initial={"withdraws": source.may_redistribute})

        @exclusive_write()
        def act(fields: dict[str, Any]) -> HttpResponse:
            assert isinstance(request.user, User)
            source.refresh_from_db()
            now, reason = "hidden" if fields["withdraws"] else "public again", " ".join(fields["reason"].split())
            if source.may_redistribute == fields["withdraws"]:
                source.may_redistribute, source.withdrawal_reason = not fields["withdraws"], reason
                save_source(source, request.user, restored_because=reason)
            elif source.withdrawal_reason not in ("", reason):
                raise Conflict(f"Someone withdrew it after you opened this page: {source.withdrawal_reason}")
            self.message_user(request, f"Its {source.run_count:,} runs{also} are {now}, and the public log says so.")
            return redirect("admin:runs_source_change", object_id)

        context = {"source": source, "form": form, "also": also}
        return submit(form, act) or render(request, "admin/runs/source/switch.html", context, status=form.status)

    def view_on_site(self, obj: Source) -> str:
        return obj.get_absolute_url()

    def save_model(self, request: HttpRequest, obj: Source, form: Any, change: bool) -> None:
        assert isinstance(request.user, User)
        save_source(obj, request.user)
        schedule_sync(obj)

    def response_change(self, request: HttpRequest, obj: Source) -> HttpResponse:
        if "_sync" in request.POST:
            self.sync_now(request, Source.objects.filter(pk=obj.pk))
        return super().response_change(request, obj)

    @admin.action(description="Sync the selected curated sources now")
    def sync_now(self, request: HttpRequest, queryset: QuerySet[Source]) -> None:
        slugs = [source.slug for source in queryset if source.slug in CURATED_SOURCES]
        for slug in slugs:
            queue_sync(slug)
        done = f"Syncing {', '.join(slugs)}. The report will be under Syncs."
        self.message_user(request, done if slugs else "Only curated sources can be synced.")


@admin.register(Sync, site=site)
class SyncAdmin(ReadOnlyAdmin[Sync]):
    list_display = ["finished_at", "source", "outcome"]

    def outcome(self, sync: Sync) -> str:
        return sync.error or summary_of(sync)


@admin.register(Licence, site=site)
class LicenceAdmin(RoleAdmin[Licence]):
    list_display = ["__str__", "name", "url"]
    search_fields = ["spdx", "name"]

    def save_model(self, request: HttpRequest, obj: Licence, form: Any, change: bool) -> None:
        assert isinstance(request.user, User)
        save_licence(obj, request.user)
