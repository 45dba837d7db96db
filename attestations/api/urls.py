from django.urls import path

from attestations.api import cases, contributions, submissions
from attestations.log import public_log
from kernelindex.api.twins import twin
from kernelindex.web.caching import public_page

urlpatterns = [
    path(
        "runs/<run:reference>/attestations",
        public_page(contributions.AttestationsEndpoint.as_view()),
        name="api_attestations",
    ),
    path("runs/<run:reference>/reports", contributions.ReportsEndpoint.as_view(), name="api_reports"),
    path("attestations/<uuid:attestation_id>", contributions.AttestationEndpoint.as_view(), name="api_attestation"),
    path("submissions", submissions.SubmissionsEndpoint.as_view(), name="api_submissions"),
    path("submissions/<uuid:submission_id>", submissions.SubmissionEndpoint.as_view(), name="api_submission"),
    twin("moderation/log", "getLog", public_log, "The public log of moderators' decisions, newest first"),
    path("cases", cases.CasesEndpoint.as_view(), name="api_cases"),
    path("cases/<int:case_id>", cases.CaseEndpoint.as_view(), name="api_case"),
    path("cases/<int:case_id>/decisions", cases.DecisionsEndpoint.as_view(), name="api_decisions"),
    path("cases/<int:case_id>/claim", cases.ClaimEndpoint.as_view(), name="api_claim"),
    path("cases/<int:case_id>/notes", cases.NotesEndpoint.as_view(), name="api_notes"),
    path("members/<int:member_id>/suspension", cases.SuspensionEndpoint.as_view(), name="api_suspension"),
]
