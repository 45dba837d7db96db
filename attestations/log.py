"""The public log. It names nobody: on an admin's own report, the moderator's name would be the reporter's."""

from uuid import UUID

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
    reason: str | None
    on_own_case: bool


class Log(Shape):
    decisions: list[LogEntry]
    next_cursor: str | None


def public_log(query: PageQuery) -> Log:
    run_parts = ("source", "group__operation", "group__gpu", "version__implementation")
    decisions = Decision.objects.by_moderators().select_related(*(f"case__run__{part}" for part in run_parts))
    found, cursor = query.page(decisions, "-pk")
    return Log(decisions=[_entry(decision) for decision in found], next_cursor=cursor)


def _entry(decision: Decision) -> LogEntry:
    case = decision.case
    run = case.run if case else None
    return LogEntry(
        at=decision.created_at,
        action=Action(decision.action),
        target="Edit of an attestation" if decision.on_edit else case.get_kind_display() if case else "An account",
        run_id=run.uuid if run and run.is_public else None,
        run=run.public_title if run else None,
        reason=None if run and not run.is_public else decision.public_reason or None,
        on_own_case=decision.on_own_case,
    )
