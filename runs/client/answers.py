"""A search's reply as a few short answers, for the terminal and for agents."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from runs.evidence.quantities import quantity
from runs.replies.kernels import FamilyAnswer, FamilyResult
from runs.replies.listings import RunSummary
from runs.replies.search import Lead, SearchResult
from runs.replies.serving import ModelPage, Step
from runs.replies.surveys import Timing
from runs.text.wording import percent

MAX_KERNELS = 8


class AnswerRow(NamedTuple):
    rank: int | None
    name: str
    figure: str
    verdict: str
    cautions: list[str]
    run: str  # its id
    share: str = ""  # its rate, and its share of the hardware's limit
    at: str = ""  # its GPU and workload, where the rows of an answer differ in those
    selector: str | None = None
    code_url: str | None = None
    is_doubted: bool = False

    @classmethod
    def of(cls, run: RunSummary | Timing) -> "AnswerRow":
        if isinstance(run, Timing):
            name, figure = f"{run.release} {run.kernel}", quantity(run.time_ns)
        else:
            name, figure = run.implementation, "not timed" if run.value is None else quantity(run.value, run.unit)
        verdict, cautions = run.verdict or "not_ranked", list(map(str, run.cautions))
        share = run.efficiency.brief if run.efficiency else ""
        return cls(run.rank, name, figure, verdict, cautions, str(run.id), share, is_doubted=not run.rank)

    @classmethod
    def of_kernel(cls, result: FamilyResult, verdict: str) -> "AnswerRow":
        at = f"{result.gpu_name}, {result.dtype}, {result.label}"
        is_with_run = (result.code_url or "").startswith("/")  # and so comes with `get_run`
        how = (result.efficiency.brief, at, result.selector, None if is_with_run else result.code_url)
        return cls(
            result.rank, result.implementation, result.shown_time, verdict, result.cautions, str(result.id), *how
        )


class Answer(NamedTuple):
    """The runs of one family, comparison group or survey point. With no rows, it only links to a page."""

    title: str
    path: str
    rows: list[AnswerRow]
    differs: str = ""  # how it differs from what was asked for
    said: Sequence[str] = ()  # what it says in words


def answers_in(found: SearchResult) -> Iterator[Answer]:
    """Return a search's answers, starting with the kind that the site says answers the query."""
    if found.answer == "lead":
        return chain(_lead_answers(found), _group_answers(found))
    return chain(_group_answers(found), _lead_answers(found))


def _lead_answers(found: SearchResult) -> Iterator[Answer]:
    """Yield the answers from the family, surveys, models, sets and projects that the query names."""
    for lead in found.leads:
        if lead.kernel:
            yield _family_answer(lead.name, lead.kernel)
            continue
        for point in [lead.point] if lead.point else lead.nearest:
            differs = "" if lead.point else "that size was not measured"
            yield Answer(f"{lead.name} · {point.label}", point.url, list(map(AnswerRow.of, point.timings)), differs)
        if not (lead.point or lead.nearest):
            yield Answer(
                f"{lead.name} ({lead.kind})", lead.url, [], said=_said_of(lead, lead.model) if lead.model else ()
            )
        for step in _steps_of(lead):
            said = step.missing or ""
            if step.estimate_ns:
                cause = "Its timings are all in doubt" if step.timings else "That size was not measured"
                said = f"{cause}; {quantity(step.estimate_ns)} is an estimate from its neighbours."
            path = step.point_url or step.survey_url or lead.url
            rows = list(map(AnswerRow.of, step.timings))
            yield Answer(f"{step.name} · {step.label}", path, rows, said=[said] if said else [])


def _steps_of(lead: Lead) -> list[Step]:
    """Return a model's steps. Of a set-up that does not fit, return only those that were asked about."""
    page = lead.model
    return page.steps if page and (page.can_serve or not page.memory or page.memory.fits) else lead.asked_steps


def _said_of(lead: Lead, page: ModelPage) -> list[str]:
    said, serving = [*filter(None, (lead.label, page.answer)), *page.notes], page.serving
    advice = [one.text for one in page.advice]
    if not (page.can_serve and lead.estimate and lead.estimate.command):
        return said + advice
    error = f" Such estimates are off by {percent(page.accuracy.median)} at the median." if page.accuracy else ""
    what = f"That is an estimate for {serving.load}, in {serving.dtype} with a {serving.cache} cache.{error}"
    return [*said, what, *advice, lead.estimate.command]


def _family_answer(name: str, family: FamilyAnswer) -> Answer:
    """Return a row for each GPU, or on one GPU for each implementation, or else for each of the nearest sizes."""
    rows = [AnswerRow.of_kernel(one, "indicative") for one in family.nearest]
    if family.against and family.against.same_size:
        rows += [AnswerRow.of_kernel(one, "indicative") for one in family.against.same_size]
    elif family.against or family.compares_gpus:
        on_each = [family.best, family.against.best] if family.against else [one.best for one in family.gpus]
        rows += [AnswerRow.of_kernel(one, "best_known") for one in on_each if one]
    for one in [] if rows else family.results[:MAX_KERNELS]:
        others = "as_good_within_noise" if one in family.ties else "indicative" if family.is_indicative else "behind"
        rows.append(AnswerRow.of_kernel(one, "best_known" if one is family.best else others))
    title = f"{name} · {family.kind.label}" if family.kind else name
    return Answer(title, family.url, rows, (family.why_none or "").rstrip("."))


def _group_answers(found: SearchResult) -> Iterator[Answer]:
    """Yield an answer for each matching comparison group, then for each near match."""
    matches = [(group, "") for group in found.groups]
    near_matches = [(near.group, near.differs) for near in found.nearest]
    for group, differs in matches + near_matches:
        title = f"{group.operation.name} · {group.place} · {group.workload}"
        if not group.leaders:
            title += " · no run is ranked"
        rows = list(map(AnswerRow.of, [*group.leaders, *group.in_doubt]))
        yield Answer(title, group.url, rows, differs, [group.scope] if group.scope else [])


def why_none(found: SearchResult) -> str:
    """Return a message that says why a search has no answers, with any suggested query."""
    sentences = list(found.faults or [found.not_a_match or "No comparison group fits."])
    if found.lacks_model:
        sentences.append("Its config.json can be pasted at /models/paste.")
    if found.suggestion:
        sentences.append(f"Did you mean: {found.suggestion}")
    return " ".join(filter(None, [*sentences, lacking_sources(found)]))


def lacking_sources(found: SearchResult) -> str:
    """Return a sentence on the sources that the site lacks, or "" if none matters to this answer."""
    named = ", ".join(f"{source.name} ({source.state})" for source in found.missing_sources)
    return f"This site lacks some of its sources, so more may be known: {named}." if named else ""
