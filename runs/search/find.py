"""A query's result, for the page and the API."""

from itertools import islice, product

from runs.records.groups import group_summaries
from runs.search.candidates import Candidate, candidates, wanted_in
from runs.search.facets import facets_of
from runs.search.nearest import axis_names, nearest, side_of
from runs.search.shapes import Chip, NearGroup, SearchQuery, SearchResult
from runs.search.shortcuts import page_named
from runs.search.suggestions import suggestion
from runs.search.terms import Term, read_terms
from runs.search.vocabulary import meanings_of, public_names

# `megatron` names an operation and an implementation. The next reading is tried only if one finds nothing.
MAX_READINGS = 6


def search(query: SearchQuery) -> SearchResult:
    if page := page_named(query.q):
        return SearchResult(query=query.q, go_to=page)
    names = public_names()
    readings = [list(terms) for terms in islice(product(*meanings_of(read_terms(query.q), names)), MAX_READINGS)]
    result = SearchResult(query=query.q, terms=_chips(readings[0]))
    result.problems = [term.label for term in readings[0] if term.kind == "unread"]
    for terms in [] if result.problems else readings:
        rows, result.is_partial = candidates(terms)
        if rows:
            end = query.position + query.limit
            result.terms, result.total, result.facets = _chips(terms), len(rows), facets_of(rows, terms, names)
            result.groups = list(group_summaries([row.id for row in rows[query.position : end]]).values())
            result.next_cursor = str(end) if end < len(rows) else None
            return result
    for terms in readings if wanted_in(readings[0]) and not result.problems else []:
        if others := candidates([term for term in terms if term.kind != "size"])[0]:
            _add_nearest(result, terms, others)
            break
    result.suggestion = suggestion(readings[0], names)
    return result


def _chips(terms: list[Term]) -> list[Chip]:
    return [
        Chip(
            label=term.typed if term.kind == "unread" else term.label,
            understood=term.kind != "unread",
            without=" ".join(other.typed for other in terms if other is not term),
        )
        for term in terms
    ]


def _add_nearest(result: SearchResult, terms: list[Term], others: list[Candidate]) -> None:
    near = nearest(others, wanted_in(terms))
    groups = group_summaries([row.id for row, _ in near])
    result.terms = _chips(terms)
    result.nearest = [
        NearGroup(side=side_of(gap), differs=gap.text, group=groups[row.id]) for row, gap in near if row.id in groups
    ]
    if not near and (axes := axis_names(others)):
        result.problems = [f"No workload here has such a size. Theirs are named {', '.join(axes)}."]
