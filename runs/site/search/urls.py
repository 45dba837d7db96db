from kernelindex.web.twins import Twin
from runs.site.search import views
from runs.site.search.find import search

urlpatterns = Twin(
    route="search",
    name="search",
    build=search,
    view=views.results,
    operation_id="search",
    summary="Comparison groups, by words and filters",
).urls()
