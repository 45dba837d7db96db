"""Answers a question about a family: its best known timing, and one row for each other implementation."""

from dataclasses import replace

from runs.evidence.gpus import KnownGpu
from runs.evidence.ranking import RankCandidate, too_close_to_call
from runs.replies.kernels import FamilyAnswer, FamilyResult
from runs.site.catalog.addresses import family_path
from runs.site.kernels.candidates import Described
from runs.site.kernels.questions import Question, gpu_link, kind_record
from runs.site.kernels.sides import against, side_by_side
from runs.site.kernels.surveyed import SurveyCandidate

MAX_IN_DOUBT = 10
MAX_NEAREST = 4


def answer_to(question: Question) -> FamilyAnswer:
    family, rows = question.family, question.rows
    nearest = [] if rows else _nearest(question)
    is_one_group = len({row.group for row in rows}) == 1
    return FamilyAnswer(
        name=family.name,
        slug=family.slug,
        url=family_path(family, **question.query.model_dump(exclude_defaults=True)),
        gpu=gpu_link(question.gpu) if question.gpu else None,
        sizes=dict(question.wanted.sizes),
        is_one_size=question.is_one_size,
        open_sizes=[family.sizes[name] for name in question.wanted.open_sizes if question.wanted.sizes],
        kind=kind_record(family, question.kind) if question.kind else None,
        results=_results(question, _ranks(question) if is_one_group and len(rows) > 1 else {}),
        is_indicative=len(rows) > 1 and not is_one_group,
        in_doubt=[row.result(family) for row in _in_doubt(question)],
        nearest=nearest,
        why_none=None if rows else _why_none(question, bool(nearest)),
        gpus=side_by_side(question),
        against=against(question) if question.query.against else None,
    )


def _ranks(question: Question) -> dict[str, int | None]:
    """Return the ranks in the rows' one group, or none if it is led by a timing that cannot be the best known."""
    first = next(one for one in question.of_kind(question.leaders) if not one.is_doubted)
    if isinstance(first, SurveyCandidate):
        ranks = first.ranks_at_point()
    else:
        ranks = {row.digest: row.rank for row in question.rows}
    return ranks if ranks.get(question.rows[0].digest) == 1 else {}


def _results(question: Question, ranks: dict[str, int | None]) -> list[FamilyResult]:
    results, best = [], dict[KnownGpu, Described]()
    for row in question.rows:
        result, leader = row.result(question.family), best.setdefault(row.gpu, row)
        result.rank = ranks.get(row.digest)
        result.is_tied = row is not leader and too_close_to_call(_over_limit(row), _over_limit(leader))
        results.append(result)
    return results


def _over_limit(row: Described) -> RankCandidate:
    """Return a timing as a multiple of its limit, in which timings at different sizes can be compared."""
    low, high = (end / row.limit.ns for end in row.range)
    return RankCandidate(row.digest, 1 / row.share, (low, high))


def _in_doubt(question: Question) -> list[Described]:
    """Return the doubted timings that are above their implementation's best sound one, or that have none."""
    doubted = [one for one in question.of_kind(question.leaders) if one.is_doubted][: 2 * MAX_IN_DOUBT]
    sound = {row.implementation: row.share for row in question.rows}
    return [row for row in question.one_each(doubted) if row.share > sound.get(row.implementation, 0)][:MAX_IN_DOUBT]


def _nearest(question: Question) -> list[FamilyResult]:
    if not question.wanted.sizes or (kind := question.usual_at_other_sizes()) is None:
        return []
    near = question.finder.nearest(replace(question.wanted, kind=kind), MAX_NEAREST)
    return [row.result(question.family) for row in question.finder.describe(near).values()]


def _why_none(question: Question, has_nearest: bool) -> str:
    if question.leaders:
        return "Every timing that fits is in doubt."
    family, asked = question.family, question.wanted.kind
    bound = f"{asked.bound}-bound " if asked.bound else ""
    whose = f" from the source {question.wanted.source}" if question.wanted.source else ""
    whose += f" by {question.query.library.replace(',', ' or ')}" if question.query.library else ""
    whose += f" other than by {question.query.without.replace(',', ' or ')}" if question.query.without else ""
    whose = f" with {question.wanted.detail}{whose}" if question.wanted.detail else whose
    if has_nearest:
        return f"No {bound}timing here{whose} has these sizes."
    what = "".join(f"{part} " for part in (asked.dtype, asked.timed_pass) if part)
    variant = f" ({label})" if (label := family.variants.get(asked.variant)) else ""
    where = f" on the {question.gpu.usual_name}" if question.gpu else " on those GPUs" if question.wanted.gpus else ""
    return f"This site has no {bound}{what}timing of {family.name}{variant}{where}{whose}."
