from rest_framework.parsers import MultiPartParser

from attestations.api import cases, contributions, projects, sets, submissions
from attestations.log import public_log
from kernelindex.api.endpoints import endpoint, twin

urlpatterns = [
    endpoint(
        "runs/<run:reference>/attestations", "api_attestations", contributions.list_attestations, contributions.attest
    ),
    endpoint("runs/<run:reference>/reports", "api_reports", contributions.report),
    endpoint("attestations/<uuid:attestation_id>", "api_attestation", contributions.edit),
    endpoint("submissions", "api_submissions", submissions.submit, parser_classes=[MultiPartParser]),
    endpoint("submissions/<uuid:submission_id>", "api_submission", submissions.get_submission),
    endpoint(
        "submissions/<uuid:submission_id>/corrections",
        "api_corrections",
        submissions.correct,
        parser_classes=[MultiPartParser],
    ),
    endpoint("submissions/<uuid:submission_id>/retraction", "api_retraction", submissions.retract),
    endpoint("submissions/<uuid:submission_id>/changes", "api_changes", submissions.list_changes),
    endpoint("runs/<run:reference>/corrections", "api_correct_run", cases.correct),
    twin("moderation/log", "getLog", public_log, "The public log of moderators' decisions, newest first"),
    endpoint("sets", "api_sets", sets.list_sets, sets.create),
    endpoint("cases/<int:case_id>/set", "api_edit_set", sets.edit),
    endpoint("submissions/<uuid:submission_id>/comparison", "api_compare_submission", submissions.compare),
    endpoint("projects", "api_projects", projects.list_projects, projects.create),
    endpoint("projects/<slug:slug>/trust", "api_trust", projects.give_trust),
    endpoint("projects/<slug:slug>/distrust", "api_distrust", projects.take_trust),
    endpoint("cases", "api_cases", cases.list_cases),
    endpoint("cases/<int:case_id>", "api_case", cases.get_case),
    endpoint("cases/<int:case_id>/decisions", "api_decisions", cases.decide_case),
    endpoint("cases/<int:case_id>/claim", "api_claim", cases.claim, cases.release),
    endpoint("cases/<int:case_id>/notes", "api_notes", cases.add_note),
    endpoint("members/<int:member_id>/suspension", "api_suspension", cases.suspend, cases.reinstate),
]
