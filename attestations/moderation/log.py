"""The public moderation log. It names nobody, since naming an admin who decided their own report names the reporter."""

from uuid import UUID

from django.db.models import Prefetch, prefetch_related_objects
from pydantic import Field

from attestations.models import Case, Decision
from attestations.vocabulary import Action
from kernelindex.api.paging import PageQuery
from runs.replies.base import ApiModel, Moment
from runs.site.models.sources import SourceKind


class LogEntry(ApiModel):
    at: Moment
    action: Action
    undoes: Action | None = Field(description="For an `undo`: the action that it undid.")
    undoes_at: Moment | None = Field(None, description="And when that was done.")
    target: str
    run_id: UUID | None
    run: str | None
    source: str | None = Field(description="The slug of the source that was withdrawn, restored or added to.")
    reason: str | None
    on_own_case: bool


class Log(ApiModel):
    decisions: list[LogEntry]
    next_cursor: str | None


def public_log(query: PageQuery) -> Log:
    found, cursor = query.page(Decision.objects.by_moderators().select_related("source", "undoes"), "-pk")
    prefetch_related_objects(found, Prefetch("case", Case.objects.with_subjects()))
    return Log(decisions=[_entry(decision) for decision in found], next_cursor=cursor)


def _entry(decision: Decision) -> LogEntry:
    case = decision.case
    run = case.run if case else None
    source = decision.source.slug if decision.source else None
    if case and decision.action in (Action.APPROVE, Action.PUBLISH_TRUSTED):
        source = case.rules.source_added_to(case)
    if decision.source and decision.source.kind == SourceKind.PROJECT:
        target = "A project"
    elif case:
        target = case.rules.log_target(case)
    else:
        target = "A source" if source else "An account"
    return LogEntry(
        at=decision.created_at,
        action=Action(decision.action),
        undoes=Action(decision.undoes.action) if decision.undoes else None,
        undoes_at=decision.undoes.created_at if decision.undoes else None,
        target="Edit of an attestation" if decision.on_edit else target,
        source=source,
        run_id=run.uuid if run and run.is_public else None,
        run=run.public_title if run else None,
        reason=None if run and not run.is_public else decision.public_reason or None,
        on_own_case=decision.on_own_case,
    )
