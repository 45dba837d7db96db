"""The public log. It names nobody: on an admin's own report, the moderator's name would be the reporter's."""

from uuid import UUID

from pydantic import Field

from attestations.models import Decision
from attestations.vocabulary import Action
from kernelindex.api.paging import PageQuery
from kernelindex.api.shapes import Moment, Shape


class LogEntry(Shape):
    at: Moment
    action: Action
    target: str
    run_id: UUID | None
    run: str | None
    source: str | None = Field(description="The slug of the source that was withdrawn, restored or added to.")
    reason: str | None
    on_own_case: bool


class Log(Shape):
    decisions: list[LogEntry]
    next_cursor: str | None


def public_log(query: PageQuery) -> Log:
    run_parts = ("source", "group__operation", "group__gpu", "version__implementation")
    decisions = Decision.objects.by_moderators().select_related(*(f"case__run__{part}" for part in run_parts))
    found, cursor = query.page(
        decisions.select_related("source", "case__submission__source").defer("case__submission__preview"), "-pk"
    )
    return Log(decisions=[_entry(decision) for decision in found], next_cursor=cursor)


def _entry(decision: Decision) -> LogEntry:
    case = decision.case
    run = case.run if case else None
    submission = getattr(case, "submission", None) if decision.action == Action.APPROVE else None
    source = submission.source if submission else decision.source
    target = case.get_kind_display() if case else "A source" if source else "An account"
    return LogEntry(
        at=decision.created_at,
        action=Action(decision.action),
        target="Edit of an attestation" if decision.on_edit else target,
        source=source.slug if source else None,
        run_id=run.uuid if run and run.is_public else None,
        run=run.public_title if run else None,
        reason=None if run and not run.is_public else decision.public_reason or None,
        on_own_case=decision.on_own_case,
    )
