from django.urls import path

from kernelindex.api.endpoints import endpoint
from runs.site.reruns import api, views

urlpatterns = [
    path("runs/<run:reference>/rerun", views.page, name="request_rerun"),
    endpoint("runs/<run:reference>/problem", "api_problem", api.problem),
    endpoint("runs/<run:reference>/reruns", "api_reruns", api.ask),
    endpoint("runner/leases", "api_leases", api.lease),
    endpoint("runner/results", "api_results", api.result),
]
