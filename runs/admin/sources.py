from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from kernelindex.accounts.models import User
from kernelindex.admin import ReadOnlyAdmin, RoleAdmin, site
from runs.catalog.jobs import queue_sync, schedule_sync
from runs.catalog.sources import save_licence, save_source
from runs.catalog.sync import summary_of
from runs.importers.sources import CURATED_SOURCES
from runs.models import Licence, Source, Sync


class SourceForm(forms.ModelForm[Source]):
    """A form left open must not undo a withdrawal that someone made meanwhile."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["may_redistribute"].show_hidden_initial = True

    def clean_may_redistribute(self) -> bool:
        wanted: bool = self.cleaned_data["may_redistribute"]
        if wanted != self.instance.may_redistribute and "may_redistribute" not in self.changed_data:
            raise forms.ValidationError("Someone changed this after you opened the form. Reload it to see why.")
        return wanted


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
        return ["slug", "kind"] if obj else ["kind"]

    def view_on_site(self, obj: Source) -> str:
        return obj.get_absolute_url()

    def save_model(self, request: HttpRequest, obj: Source, form: Any, change: bool) -> None:
        assert isinstance(request.user, User)
        save_source(obj, request.user)
        if change and "may_redistribute" in form.changed_data:
            now = "public again" if obj.may_redistribute else "hidden"
            count = sum(obj.counts.totals().values_list("runs", flat=True))
            self.message_user(request, f"Its {count:,} runs are {now}, and the public log says so.")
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
