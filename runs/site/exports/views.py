from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from kernelindex.web.twins import render_twin
from runs.site.exports.data_files import data_files


@require_safe
@never_cache  # a finished build does not expire cached pages
def page(request: HttpRequest) -> HttpResponse:
    return render_twin(request, "exports/data.html", page=data_files())
