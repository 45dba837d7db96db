from django.urls import path

from kernelindex.web.caching import public_page
from runs.api import catalogue, reruns
from runs.api.exports import ExportEndpoint
from runs.api.runs import RunEndpoint, RunsEndpoint
from runs.api.score import ScoreEndpoint
from runs.records import addresses  # noqa: F401  (registers <run:…>)

urlpatterns = [
    path("exports/catalog.jsonl.zst", ExportEndpoint.as_view(), name="api_export"),
    path("runs", public_page(RunsEndpoint.as_view()), name="api_runs"),
    path("runs/<run:reference>", public_page(RunEndpoint.as_view()), name="api_run"),
    path("score", public_page(ScoreEndpoint.as_view()), name="api_score"),
    path("runs/<run:reference>/problem", public_page(reruns.ProblemEndpoint.as_view()), name="api_problem"),
    path("runs/<run:reference>/reruns", reruns.RerunsEndpoint.as_view(), name="api_reruns"),
    path("runner/leases", reruns.LeasesEndpoint.as_view(), name="api_leases"),
    path("runner/results", reruns.ResultsEndpoint.as_view(), name="api_results"),
    *catalogue.urlpatterns,
]
