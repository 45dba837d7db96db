from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from runs.catalog.data_files import data_files
from runs.views.pages import show


@require_safe
@never_cache  # a build changes no revision
def page(request: HttpRequest) -> HttpResponse:
    return show(request, "runs/data", "api_exports", page=data_files())
