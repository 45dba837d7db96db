"""A case as the API shows it. A contributor gets only their own part."""

from typing import Any
from uuid import UUID

from pydantic import Field

from attestations.models import Case, Contribution, ContributionText
from attestations.models.texts import MessageKind
from attestations.moderation.permissions import contributor_actions, moderator_actions
from attestations.moderation.steps import outcomes_for
from attestations.vocabulary import Action, Kind, State
from kernelindex.accounts.models import User
from runs.replies.base import ApiModel, Moment


class TextRecord(ApiModel):
    type: str | None
    body: str
    evidence_url: str | None
    observed_ns: int | None
    samples_ns: list[int] | None
    gpu: str | None
    environment_summary: str | None

    @classmethod
    def of(cls, wording: ContributionText) -> "TextRecord":
        return cls(**{name: getattr(wording, name) or None for name in cls.model_fields})


class ContributionRecord(ApiModel):
    id: UUID
    author: str
    author_id: int | None
    withdrawn: bool
    latest: TextRecord | None
    published: TextRecord | None
    revisions: list[TextRecord] = Field(description="Everything they sent, oldest first.")

    @classmethod
    def of(cls, item: Contribution) -> "ContributionRecord":
        return cls(
            id=item.uuid,
            author=item.author_name,
            author_id=item.author_id,
            withdrawn=item.is_withdrawn,
            latest=TextRecord.of(item.latest) if item.latest else None,
            published=TextRecord.of(item.published) if item.published else None,
            revisions=[TextRecord.of(wording) for wording in item.texts.all()],
        )


class CaseRecord(ApiModel):
    id: int
    kind: Kind
    state: State
    version: int
    run_id: UUID | None
    submission_id: UUID | None
    reason: str | None
    opened_at: Moment
    waiting_since: Moment
    contributions: list[ContributionRecord]
    priority: int | None = Field(description="Higher comes first. For moderators.")
    assignee: str | None = Field(description="For moderators.")

    @classmethod
    def of(cls, case: Case, viewer: User, *, moderating: bool) -> "CaseRecord":
        visible = (item for item in case.contributions.all() if moderating or item.author_id == viewer.pk)
        return cls(
            id=case.pk,
            kind=Kind(case.kind),
            state=State(case.state),
            version=case.version,
            run_id=case.run.uuid if case.run else None,
            submission_id=case.submission.uuid if hasattr(case, "submission") else None,
            reason=case.reason or None,
            opened_at=case.opened_at,
            waiting_since=case.waiting_since,
            contributions=[ContributionRecord.of(item) for item in visible],
            priority=case.priority if moderating else None,
            assignee=case.claimant.name if moderating and case.claimant else None,
        )


class DecisionRecord(ApiModel):
    action: Action
    reason: str | None
    actor: str | None = Field(description="For moderators.")
    at: Moment


class MessageRecord(ApiModel):
    kind: MessageKind
    author: str | None
    text: str
    at: Moment


class CaseDetail(CaseRecord):
    actions: list[Action] = Field(description="What this key's owner can do next.")
    details: dict[str, Any] = Field(description="By its kind: in `sets`, the result sets that approving it publishes.")
    decisions: list[DecisionRecord]
    messages: list[MessageRecord] = Field(description="Notes and appeals for moderators; a contributor's own appeal.")

    @classmethod
    def of(cls, case: Case, viewer: User, *, moderating: bool) -> "CaseDetail":
        decisions = case.decisions.select_related("actor") if moderating else outcomes_for(case, viewer)
        messages = case.messages.all() if moderating else case.messages.filter(author=viewer, kind=MessageKind.APPEAL)
        return cls(
            **dict(CaseRecord.of(case, viewer, moderating=moderating)),
            actions=contributor_actions(case, viewer) + (moderator_actions(case, viewer) if moderating else []),
            details=case.rules.details(case),
            decisions=[
                DecisionRecord(
                    action=Action(item.action),
                    reason=item.reason_for_contributor or None,
                    actor=item.actor.name if moderating and item.actor else None,
                    at=item.created_at,
                )
                for item in decisions
            ],
            messages=[
                MessageRecord(
                    kind=MessageKind(item.kind),
                    author=item.author and item.author.name,
                    text=item.text,
                    at=item.created_at,
                )
                for item in messages.select_related("author")
            ],
        )


class CaseReply(ApiModel):
    case: CaseDetail
