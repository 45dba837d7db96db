from django.urls import path

from attestations.log import public_log
from attestations.views import (
    contribute,
    corrections,
    follows,
    members,
    own_cases,
    projects,
    queue,
    review,
    sets,
    submissions,
)
from runs.records import addresses  # noqa: F401  (registers the converters)
from runs.views.pages import twinned

urlpatterns = [
    path("runs/<run:reference>/attest", contribute.attest, name="attest"),
    path("runs/<run:reference>/report", contribute.report, name="report"),
    path("runs/<run:reference>/correct", corrections.page, name="correct_run"),
    path("submit", submissions.submit_page, name="submit"),
    path("submissions/<uuid:submission_id>", submissions.page, name="submission"),
    path("submissions/<uuid:submission_id>/correct", submissions.correct, name="correct_submission"),
    path("submissions/<uuid:submission_id>/retract", submissions.retract, name="retract_submission"),
    path("submissions/<uuid:submission_id>/changes", submissions.changes, name="submission_changes"),
    path("submissions/<uuid:submission_id>/runs.jsonl", submissions.manifests, name="submission_runs"),
    path("submissions/<uuid:submission_id>/files/<int:upload_id>", submissions.upload, name="submission_file"),
    path("submissions/<uuid:submission_id>/code", submissions.code, name="submission_code"),
    path("sets/new", sets.new, name="new_set"),
    path("sets/review/<slug:token>", sets.review, name="review_set"),
    path("sets/review/<slug:token>/code", sets.review_code, name="review_set_code"),
    path("sets/<set:slug>/<version:number>/case", sets.case, name="set_case"),
    path("cases/<int:case_id>/set", sets.edit, name="edit_set"),
    path("projects/new", projects.new, name="new_project"),
    path("projects/<set:slug>/settings", projects.settings, name="project_settings"),
    path("projects/<set:slug>/keys/new", projects.new_key, name="new_project_key"),
    path("moderation/projects/<slug:slug>", projects.trust_page, name="project_trust"),
    path("follow/<slug:kind>/<slug:slug>", follows.page, name="follow"),
    path("unsubscribe/<str:token>", follows.unsubscribe, name="unsubscribe"),
    path("cases/<int:case_id>", own_cases.page, name="own_case"),
    path("cases/<int:case_id>/edit", contribute.edit, name="edit_attestation"),
    path("moderation", queue.page, name="queue"),
    path("moderation/next", queue.go_to_next, name="next_case"),
    twinned("moderation/log", "moderation_log", public_log, "api_get_log", "attestations/log"),
    path("moderation/cases/<int:case_id>", review.page, name="review"),
    path("moderation/cases/<int:case_id>/claim", review.claim, name="claim"),
    path("moderation/cases/<int:case_id>/release", review.release, name="release"),
    path("moderation/cases/<int:case_id>/notes", review.note, name="note"),
    path("moderation/members/<int:member_id>", members.page, name="member"),
]
