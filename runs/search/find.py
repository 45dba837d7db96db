"""A query's result, for the page and the API."""

from itertools import islice, product

from runs.records.groups import group_summaries
from runs.search.candidates import Candidate, candidates, wanted_in
from runs.search.facets import facets_of
from runs.search.leads import leads_for
from runs.search.nearest import axis_names, nearest, side_of
from runs.search.results import NearGroup, QueryTerm, SearchQuery, SearchResult
from runs.search.shortcuts import page_named
from runs.search.suggestions import suggestion
from runs.search.terms import Term, read_terms
from runs.search.vocabulary import meanings_of, public_names

MAX_READINGS = 6
MAX_TERMS_DROPPED = 3


def search(query: SearchQuery) -> SearchResult:
    if page := page_named(query.q):
        return SearchResult(query=query.q, go_to=page)
    names, typed = public_names(), read_terms(query.q)
    meanings = meanings_of(typed, names)
    # `liger` can name an operation and an implementation, and then finds both. `backward` is a pass, and is looked
    # for in names only if that finds nothing.
    likely = _readings([ways if term.kind == "word" else ways[:1] for term, ways in zip(typed, meanings, strict=True)])
    others = [terms for terms in _readings(meanings) if terms not in likely]
    result = SearchResult(query=query.q, terms=_chips(likely[:1]))
    result.faults = [term.label for term in likely[0] if term.kind == "unread"]
    result.leads = [] if query.cursor else leads_for(typed)
    if result.leads and result.faults:  # its words are the surveys' and not the runs'
        return SearchResult(query=query.q, leads=result.leads)
    for readings in [] if result.faults else [likely, *([terms] for terms in others)]:
        rows, fruitful = _fitting(result, readings)
        if rows:
            end = query.position + query.limit
            result.terms, result.total, result.facets = _chips(fruitful), len(rows), facets_of(rows, fruitful[0], names)
            result.groups = list(group_summaries([row.id for row in rows[query.position : end]]).values())
            result.candidates, result.next_cursor = rows, str(end) if end < len(rows) else None
            return result
    for terms in likely + others if wanted_in(likely[0]) and not result.faults else []:
        if near := candidates([term for term in terms if term.kind != "size"])[0]:
            _add_nearest(result, terms, near)
            break
    result.suggestion = suggestion(likely[0], names) or (None if result.nearest else _with_fewer_terms(likely[0]))
    return result


def _with_fewer_terms(terms: list[Term]) -> str | None:
    """The query without what was not understood, or else without one of its last terms, if that finds something."""
    read = [term for term in terms if term.kind != "unread"]
    without_one = [[term for term in read if term is not dropped] for dropped in read[::-1][:MAX_TERMS_DROPPED]]
    shorter = (kept for kept in ([read] if read != terms else without_one) if kept and candidates(kept)[0])
    return " ".join(term.typed for term in next(shorter, [])) or None


def _readings(meanings: list[list[Term]]) -> list[list[Term]]:
    return [list(terms) for terms in islice(product(*meanings), MAX_READINGS)]


def _fitting(result: SearchResult, readings: list[list[Term]]) -> tuple[list[Candidate], list[list[Term]]]:
    """The groups that any of the readings finds, and the readings that added some."""
    rows: dict[int, Candidate] = {}
    fruitful = []
    for terms in readings:
        found, is_partial = candidates(terms)
        result.partial |= is_partial
        if new := {row.id: row for row in found if row.id not in rows}:
            rows |= new
            fruitful.append(terms)
    return list(rows.values()), fruitful


def _chips(readings: list[list[Term]]) -> list[QueryTerm]:
    return [
        QueryTerm(
            label=" or ".join(dict.fromkeys(way.typed if way.kind == "unread" else way.label for way in ways)),
            understood=ways[0].kind != "unread",
            without=" ".join(other.typed for other in readings[0] if other is not ways[0]),
        )
        for ways in zip(*readings, strict=True)
    ]


def _add_nearest(result: SearchResult, terms: list[Term], others: list[Candidate]) -> None:
    near = nearest(others, wanted_in(terms))
    groups = group_summaries([row.id for row, _ in near])
    result.terms = _chips([terms])
    result.nearest = [
        NearGroup(side=side_of(gap), differs=gap.text, group=groups[row.id], axis=gap.axis)
        for row, gap in near
        if row.id in groups
    ]
    if not near and (axes := axis_names(others)):
        result.faults = [f"No workload here has such a size. Theirs are named {', '.join(axes)}."]
