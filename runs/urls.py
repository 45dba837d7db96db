from django.urls import path

from runs import addresses  # noqa: F401  (registers <run:…>)
from runs.views import operations, run, sources

urlpatterns = [
    path("runs/<run:reference>", run.page, name="run"),
    path("runs/<run:reference>/cite.<slug:extension>", run.citation, name="run_citation"),
    path("runs/<run:reference>/manifest.json", run.manifest, name="run_manifest"),
    path("runs/<run:reference>/artifacts/<slug:role>", run.artifact, name="run_artifact"),
    path("", operations.home, name="home"),
    path("operations/<slug:slug>", operations.page, name="operation"),
    path("sources", sources.index, name="sources"),
    path("sources/<slug:slug>", sources.page, name="source"),
]
