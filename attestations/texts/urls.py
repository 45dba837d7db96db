from django.urls import path

from attestations.texts import api, views
from kernelindex.api.endpoints import endpoint

urlpatterns = [
    path("runs/<run:reference>/attest", views.attest, name="attest"),
    path("runs/<run:reference>/report", views.report, name="report"),
    path("cases/<int:case_id>/edit", views.edit, name="edit_attestation"),
    endpoint("runs/<run:reference>/attestations", "api_attestations", api.list_attestations, api.attest),
    endpoint("runs/<run:reference>/reports", "api_reports", api.report),
    endpoint("attestations/<uuid:attestation_id>", "api_attestation", api.edit),
]
