"""Runs a search, for the page and the API: of all the ways to answer it, the one that leaves the least out."""

import math
from typing import Annotated

from pydantic import AfterValidator, Field

from kernelindex.api.paging import MAX_LIMIT, PageQuery
from runs.replies.base import text_schema
from runs.replies.search import SearchResult
from runs.site.catalog.groups import group_summaries
from runs.site.models import ComparisonGroup
from runs.site.search.answers import FRAMEWORKS, Answer
from runs.site.search.families import family_answer
from runs.site.search.groups import group_answer
from runs.site.search.language_models import NOT_HERE, model_answer
from runs.site.search.phrases import other_measure
from runs.site.search.request import Request
from runs.site.search.sentences import read_sentence
from runs.site.search.shortcuts import groups_of_short_id, page_named
from runs.site.search.surveys import survey_answer
from runs.site.search.terms import MAX_QUERY_LENGTH, terms_and_filler
from runs.site.search.titles import titled_answer
from runs.site.search.vocabulary import public_names
from runs.site.search.words import words_of
from runs.site.sources.missing import missing_sources
from runs.text.cleaning import clean_line
from runs.text.wording import in_words


class SearchQuery(PageQuery):
    q: Annotated[
        str, AfterValidator(lambda text: clean_line(text, MAX_QUERY_LENGTH)), text_schema(MAX_QUERY_LENGTH)
    ] = Field("", description="Words and filters, such as `rmsnorm h100 hidden=4096 backward`. Up to 500 characters.")
    limit: int = Field(10, ge=1, le=MAX_LIMIT)


def search(query: SearchQuery) -> SearchResult:
    """Return the page that the query names, or else its best answer and whatever else fits."""
    if page := page_named(query.q):
        return SearchResult(query=query.q, go_to=page)
    result, names, typed = SearchResult(query=query.q), public_names(), terms_and_filler(query.q)
    if ids := groups_of_short_id(query.q):
        result.groups, result.total, result.answer = list(group_summaries(ids).values()), len(ids), "group"
        return result
    (said, stated), request = read_sentence(typed, names), Request.read(typed)
    titled = model = family = survey = groups = None
    if not query.cursor:
        titled, model = titled_answer(request, [ways[0] for ways in stated]), model_answer(request)
        survey = survey_answer(request)
    if not (model and model.distance == 0):
        groups = group_answer(result, query, said, stated, names)
    if not query.cursor:
        operations = {ways[0].typed for ways in stated if {way.kind for way in ways} == {"operation"}}
        rival = groups.distance if groups and not groups.drops_filter else math.inf
        family = family_answer(request, operations, within=rival + 1)
    if family and groups and _is_only_named_alike(result, request, family, groups):
        groups.differs = f"{family.differs} This is another operation, with a name like it."
        groups = None if groups.is_near else groups  # and at other sizes, so it is of no use
    found = [one for one in _by_preference(titled, model, family, survey, groups) if one and not one.drops_filter]
    if not found:
        if request.names and request.names == request.named(FRAMEWORKS):
            result.faults = ["Frameworks are compared on a model or a kernel. Add one, such as llama 3.1 8b, or gemm."]
        return result
    best = min(found, key=lambda one: one.distance)
    if best.complete:
        best.complete()
    if best is not groups:
        are_related = groups and groups.distance <= best.distance + 1 and best is not model and not request.excluded
        suggested = result.suggestion if _not_a_match(best) and best is not model else None
        result = result if result.groups and are_related else SearchResult(query=query.q)
        result.answer, result.suggestion = "lead", suggested
    # The others stand with no word of what they leave out, so that must not be a pass, a type or an exclusion.
    decisive = {term.typed for term in request.terms if term.kind in ("pass", "dtype", "excluded")}
    decisive |= {term.typed for term in request.cache.terms} if request.cache else set()
    others = [one for one in found if one is not best and one.distance <= best.distance + 1]
    others = [one for one in others if not (one.differs or decisive.intersection(one.unused))]
    result.leads = [lead for one in (best, *others) for lead in one.leads]
    result.ignored = best.unused
    result.not_a_match = _not_a_match(best, other_measure(query.q, has_memory=best is model))
    result.lacks_model = best.differs == NOT_HERE
    if result.lacks_model or best is family or (family and family.differs and result.not_a_match):
        result.missing_sources = missing_sources()
    return result


def _is_only_named_alike(result: SearchResult, request: Request, family: Answer, groups: Answer) -> bool:
    """Return whether the question is of a family that lacks the timing, and the first group's name says more.

    If the family has nothing at all, one of its own members is still taken to answer.
    """
    kernel, first = family.leads[0].kernel, result.groups[0] if result.groups else result.nearest[0].group
    if not (kernel and family.differs) or family.unused or groups.differs:
        return False
    is_member = ComparisonGroup.objects.filter(key=first.comparison_key, family=kernel.slug)
    return not set(words_of(first.operation.name)) <= request.words and bool(kernel.best or not is_member.exists())


def _by_preference(
    titled: Answer | None, model: Answer | None, family: Answer | None, survey: Answer | None, groups: Answer | None
) -> tuple[Answer | None, ...]:
    """Return the answers in the order that settles a tie."""
    kernel, point = family and family.leads[0].kernel, survey and survey.leads[0].point
    if not (kernel and kernel.best):  # it can only say what it lacks
        has_sizes = survey and survey.leads[0].label
        return (titled, model, survey, groups, family) if has_sizes else (titled, model, groups, family, survey)
    # A point says more than its family does, if it has the same winner.
    is_same = (
        point and point.timings and kernel.gpu and kernel.is_one_size and point.timings[0].digest == kernel.best.digest
    )
    return (titled, model, survey, family, groups) if is_same else (titled, model, family, survey, groups)


def _not_a_match(answer: Answer, measure: str = "") -> str | None:
    unused = in_words([f"“{typed}”" for typed in answer.unused])
    sentences = [measure, answer.differs, f"This takes no account of {unused}." if answer.unused else ""]
    return " ".join(filter(None, sentences)) or None
