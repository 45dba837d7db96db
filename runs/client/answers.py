"""A search's reply as a few short answers, for the terminal and for agents."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from runs.evidence.quantities import quantity
from runs.replies.listings import RunSummary
from runs.replies.search import SearchResult
from runs.replies.surveys import Timing


class AnswerRow(NamedTuple):
    rank: int | None
    name: str
    figure: str
    verdict: str
    cautions: list[str]
    run: str  # its id

    @classmethod
    def of(cls, run: RunSummary | Timing) -> "AnswerRow":
        if isinstance(run, Timing):
            name, figure = f"{run.release} {run.kernel}", quantity(run.time_ns)
        else:
            name, figure = run.implementation, "not timed" if run.value is None else quantity(run.value, run.unit)
        return cls(run.rank, name, figure, run.verdict or "not_ranked", list(map(str, run.cautions)), str(run.id))


class Answer(NamedTuple):
    """The runs of one comparison group or survey point. With no rows, it only links to a page."""

    title: str
    path: str
    rows: list[AnswerRow]
    differs: str = ""  # how it differs from what was asked for


def answers_in(found: SearchResult) -> Iterator[Answer]:
    """Return a search's answers, starting with the kind that the site says answers the query."""
    if found.answer == "lead":
        return chain(_lead_answers(found), _group_answers(found))
    return chain(_group_answers(found), _lead_answers(found))


def _lead_answers(found: SearchResult) -> Iterator[Answer]:
    """Yield the answers from the surveys, models, sets and projects that the query names."""
    for lead in found.leads:
        for point in [lead.point] if lead.point else lead.nearest:
            differs = "" if lead.point else "that size was not measured"
            yield Answer(f"{lead.name} · {point.label}", point.url, list(map(AnswerRow.of, point.timings)), differs)
        if not (lead.point or lead.nearest):
            yield Answer(f"{lead.name} ({lead.kind})", lead.url, [])
        for step in lead.model.steps if lead.model else ():
            differs = step.missing or ""
            if step.estimate_ns:
                cause = "its timings are all in doubt" if step.timings else "that size was not measured"
                differs = f"{cause}; {quantity(step.estimate_ns)} is an estimate from its neighbours"
            path = step.point_url or step.survey_url or lead.url
            yield Answer(
                f"{step.name} · {step.label}", path, list(map(AnswerRow.of, step.timings)), differs.rstrip(".")
            )


def _group_answers(found: SearchResult) -> Iterator[Answer]:
    """Yield an answer for each matching comparison group, then for each near match."""
    matches = [(group, "") for group in found.groups]
    near_matches = [(near.group, near.differs) for near in found.nearest]
    for group, differs in matches + near_matches:
        title = f"{group.operation.name} · {group.place} · {group.workload}"
        if not group.leaders:
            title += " · no run is ranked"
        yield Answer(title, group.url, list(map(AnswerRow.of, [*group.leaders, *group.in_doubt])), differs)


def why_none(found: SearchResult) -> str:
    """Return a message that says why a search has no answers, with any suggested query."""
    sentences = list(found.faults or ["No comparison group fits."])
    if found.suggestion:
        sentences.append(f"Did you mean: {found.suggestion}")
    return " ".join(sentences)
