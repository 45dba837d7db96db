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
    """One comparison group or point, or with no rows a page to go to."""

    title: str
    path: str
    rows: list[AnswerRow]
    differs: str = ""  # how it is not what was asked for


def answers_in(found: SearchResult) -> Iterator[Answer]:
    """The best first."""
    kinds = [_of_leads(found), _of_groups(found)]
    return chain(*kinds if found.answer == "lead" else kinds[::-1])


def _of_leads(found: SearchResult) -> Iterator[Answer]:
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


def _of_groups(found: SearchResult) -> Iterator[Answer]:
    for group, differs in [*((one, "") for one in found.groups), *((one.group, one.differs) for one in found.nearest)]:
        title = f"{group.operation.name} · {group.place} · {group.workload}"
        title += " · no run is ranked" * (not group.leaders)
        yield Answer(title, group.url, list(map(AnswerRow.of, [*group.leaders, *group.in_doubt])), differs)


def why_none(found: SearchResult) -> str:
    meant = [f"Did you mean: {found.suggestion}"] * bool(found.suggestion)
    return " ".join([*(found.faults or ["No comparison group fits."]), *meant])
