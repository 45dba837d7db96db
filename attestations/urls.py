from django.urls import path

from attestations.views import contribute, log, members, own_cases, queue, review
from runs import addresses  # noqa: F401  (registers <run:…>)

urlpatterns = [
    path("runs/<run:reference>/attest", contribute.attest, name="attest"),
    path("runs/<run:reference>/report", contribute.report, name="report"),
    path("cases/<int:case_id>", own_cases.page, name="own_case"),
    path("cases/<int:case_id>/edit", contribute.edit, name="edit_attestation"),
    path("moderation", queue.page, name="queue"),
    path("moderation/next", queue.go_to_next, name="next_case"),
    path("moderation/log", log.page, name="moderation_log"),
    path("moderation/cases/<int:case_id>", review.page, name="review"),
    path("moderation/cases/<int:case_id>/claim", review.claim, name="claim"),
    path("moderation/cases/<int:case_id>/release", review.release, name="release"),
    path("moderation/cases/<int:case_id>/notes", review.note, name="note"),
    path("moderation/members/<int:member_id>", members.page, name="member"),
]
