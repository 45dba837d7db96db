from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from kernelindex.admin import ReadOnlyAdmin, site
from runs.manifests.references import reference_in
from runs.site.catalog.cautions import advisories_of, cautions_of
from runs.site.models import Run, RunCount, Snapshot


@admin.register(Run, site=site)
class RunAdmin(ReadOnlyAdmin[Run]):
    list_display = ["uuid", "group__operation", "version__implementation", "source", "status", "rank", "retracted_at"]
    list_filter = ["source"]
    list_select_related = ["group__operation", "version__implementation", "source"]
    search_fields = ["digest__exact"]
    show_full_result_count = False
    readonly_fields = ["cautions"]

    def cautions(self, run: Run) -> str:
        return " ".join(map(str, cautions_of(run, run.group, advisories_of([run.group]))))

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        if search_term:
            queryset = queryset.addressed(reference_in(search_term) or "")
        return queryset, False

    def get_paginator(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        paginator = super().get_paginator(request, *args, **kwargs)
        if not request.GET.keys() - {"p", "o"}:  # neither searched nor filtered
            paginator.count = sum(RunCount.objects.totals().values_list("runs", flat=True))
        return paginator

    def view_on_site(self, obj: Run) -> str:
        return obj.get_absolute_url()


@admin.register(Snapshot, site=site)
class SnapshotAdmin(ReadOnlyAdmin[Snapshot]):
    list_display = ["file", "source", "size_bytes", "imported_at"]
    list_filter = ["source"]
