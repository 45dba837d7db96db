"""A line about each case, for the queue. Fifty cases as model instances took ten times as long."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

from attestations.models import Case
from attestations.models.cases import submission_title, topic_of
from attestations.models.texts import author_name
from attestations.vocabulary import KIND_LABELS, STATE_LABELS, Kind
from kernelindex.queries import Ids, PreparedQuery, among
from runs.evidence.quantities import quantity
from runs.models.runs import run_title
from runs.rendering.text import dotted

AUTHORS_SHOWN = 3
EXCERPT_LENGTH = 200

_OWN = ("id", "version", "kind", "state", "reason", "is_open", "priority", "waiting_since", "claim_expires_at")
_TEXT = ("type", "body", "byline", "observed_ns", "samples_ns", "gpu", "environment_summary", "evidence_url")
_CASES = PreparedQuery(
    lambda ids: Case.objects.filter(among("pk", ids)).order_by("pk", "contributions__is_withdrawn", "contributions"),
    {
        **{name: name for name in _OWN},
        **{name: f"contributions__latest__{name}" for name in _TEXT},
        "author": "contributions__author__name",
        "by_system": "contributions__by_system",
        "assignee": "assignee__name",
        "is_public": "run__source__may_redistribute",
        "operation": "run__group__operation__name",
        "implementation": "run__version__implementation__name",
        "hardware": "run__group__gpu__name",
        "timed_pass": "run__group__timed_pass",
        "entries": "submission__entries_read",
        "options": "submission__options",
    },
)


@dataclass(frozen=True)
class CaseLine:
    id: int
    version: int
    title: str
    excerpt: str
    particulars: str
    about: str
    authors: str
    state: str
    state_label: str
    claim: str
    priority: int
    waiting: str


def case_lines(ids: Sequence[int], now: datetime) -> list[CaseLine]:
    lines = {number: _line(list(rows), now) for number, rows in groupby(_CASES.rows(Ids(ids)), lambda row: row.id)}
    return [lines[number] for number in ids]


def _line(rows: list[Any], now: datetime) -> CaseLine:
    """A case has a row for each of its contributions, the withdrawn ones last."""
    case, body = rows[0], rows[0].body or ""
    # An attestation can be approved from the queue, so all that would become public is there.
    is_cut = case.kind != Kind.ATTESTATION and len(body) > EXCERPT_LENGTH
    time = quantity(case.observed_ns) if case.observed_ns else None
    samples = f"{len(ns)} samples, {quantity(min(ns))} to {quantity(max(ns))}" if (ns := case.samples_ns) else None
    authors = ", ".join(author_name(row.author, by_system=row.by_system) for row in rows[:AUTHORS_SHOWN])
    return CaseLine(
        id=case.id,
        version=case.version,
        title=f"{case.id} · {KIND_LABELS[case.kind]}: {topic_of(case.kind, case.reason, case.type).lower()}",
        excerpt=f"{body[:EXCERPT_LENGTH]}…" if is_cut else body,
        particulars=dotted([case.byline, time, samples, case.gpu, case.environment_summary, case.evidence_url]),
        about=(
            submission_title(case.entries, case.options)
            if case.kind == Kind.SUBMISSION
            else run_title(
                case.operation, case.implementation, case.hardware, case.timed_pass, is_public=case.is_public
            )
        ),
        authors=authors + " and others" * (len(rows) > AUTHORS_SHOWN),
        state=case.state,
        state_label=STATE_LABELS[case.state],
        claim=f"claimed by {case.assignee}" if case.assignee and case.claim_expires_at > now else "",
        priority=case.priority,
        waiting=waited(case.waiting_since, now) if case.is_open else "",
    )


def waited(since: datetime, now: datetime) -> str:
    minutes = max(0, int((now - since).total_seconds()) // 60)
    units = ((minutes // 1440, "day"), (minutes // 60, "hour"))
    count, unit = next((pair for pair in units if pair[0]), (minutes, "minute"))
    return f"{count} {unit}{'s' * (count != 1)}"
