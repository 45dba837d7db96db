from django.urls import path

from kernelindex.caching import public_page
from runs import addresses  # noqa: F401  (registers <run:…>)
from runs.api import catalogue
from runs.api.exports import ExportEndpoint
from runs.api.runs import RunEndpoint, RunsEndpoint
from runs.api.score import ScoreEndpoint

urlpatterns = [
    path("exports/catalog.jsonl.zst", ExportEndpoint.as_view(), name="api_export"),
    path("runs", public_page(RunsEndpoint.as_view()), name="api_runs"),
    path("runs/<run:reference>", public_page(RunEndpoint.as_view()), name="api_run"),
    path("score", public_page(ScoreEndpoint.as_view()), name="api_score"),
    *catalogue.urlpatterns,
]
