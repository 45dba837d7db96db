from django.urls import path

from attestations.moderation import api
from attestations.moderation.log import public_log
from attestations.moderation.views import corrections, members, own_cases, queue, review
from kernelindex.api.endpoints import endpoint
from kernelindex.web.twins import Twin

urlpatterns = [
    path("runs/<run:reference>/correct", corrections.page, name="correct_run"),
    path("cases/<int:case_id>", own_cases.page, name="own_case"),
    path("moderation", queue.page, name="queue"),
    path("moderation/next", queue.go_to_next, name="next_case"),
    path("moderation/cases/<int:case_id>", review.page, name="review"),
    path("moderation/cases/<int:case_id>/claim", review.claim, name="claim"),
    path("moderation/cases/<int:case_id>/release", review.release, name="release"),
    path("moderation/cases/<int:case_id>/notes", review.note, name="note"),
    path("moderation/members/<int:member_id>", members.page, name="member"),
    path("moderation/members/<int:member_id>/two-factor", members.reset_two_factor, name="reset_two_factor"),
    *Twin(
        route="moderation/log",
        name="moderation_log",
        build=public_log,
        template="attestations/moderation/log.html",
        operation_id="getLog",
        summary="The public log of moderators' decisions, newest first",
    ).urls(),
    endpoint("runs/<run:reference>/corrections", "api_correct_run", api.correct),
    endpoint("cases", "api_cases", api.list_cases),
    endpoint("cases/<int:case_id>", "api_case", api.get_case),
    endpoint("cases/<int:case_id>/decisions", "api_decisions", api.decide_case),
    endpoint("cases/<int:case_id>/claim", "api_claim", api.claim, api.release),
    endpoint("cases/<int:case_id>/notes", "api_notes", api.add_note),
    endpoint("members/<int:member_id>/suspension", "api_suspension", api.suspend, api.reinstate),
]
