"""A member's result files. Approving it publishes what its preview shows."""

from typing import Any

from django.template.defaultfilters import pluralize

from attestations.drafts import DecisionDraft
from attestations.kinds import Buttons, CaseKind
from attestations.models import Case
from attestations.moderation.transitions import CONTRIBUTOR, MODERATOR, Needs, Transition, first_appeal
from attestations.vocabulary import OPEN_STATES, Action, Kind, State
from kernelindex.jobs.tasks import queue_job
from runs.rendering.text import dotted

S = Kind.SUBMISSION


class SubmissionKind(CaseKind):
    kind = S
    transitions = (
        # Approval is final: published runs are corrected one by one, or withdrawn with their source.
        Transition(S, CONTRIBUTOR, Action.FILE, [""], State.PENDING),
        Transition(S, CONTRIBUTOR, Action.WITHDRAW, (*OPEN_STATES, State.REJECTED), State.WITHDRAWN),
        Transition(S, CONTRIBUTOR, Action.APPEAL, [State.REJECTED], State.APPEALED, Needs.MESSAGE, first_appeal),
        Transition(S, MODERATOR, Action.APPROVE, OPEN_STATES, State.APPROVED),
        Transition(S, MODERATOR, Action.REJECT, OPEN_STATES, State.REJECTED, Needs.PRESET),
        Transition(S, MODERATOR, Action.REOPEN, [State.REJECTED], State.PENDING),
    )

    def topic_label(self, case: Case) -> str:
        return "Results"

    def about(self, case: Case) -> str:
        if not hasattr(case, "submission"):  # it went with its author's account
            return "a file of results"
        entries, options = case.submission.entries_read, case.submission.options
        where = dotted(options.get(name) for name in ("machine", "gpu", "name"))
        return f"{entries:,} entr{pluralize(entries, 'y,ies')} from {where}"

    def buttons(self, case: Case) -> Buttons:
        return {Action.APPROVE: ("Approve and publish for good", None)}

    def source_added_to(self, case: Case) -> str | None:
        return case.submission.source.slug if hasattr(case, "submission") else None

    def apply(self, case: Case, draft: DecisionDraft) -> dict[str, Any]:
        if draft.action == Action.APPROVE:
            queue_job("publish_submission", {"submission_id": case.submission.pk})
        return {}
