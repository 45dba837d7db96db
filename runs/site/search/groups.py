"""Answers with the comparison groups that fit a query, or with those at the nearest sizes."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import chain, islice, product
from typing import NamedTuple

from kernelindex.api.paging import PageQuery
from runs.importers.sizes import Sizes
from runs.replies.search import NearGroup, OperationRow, QueryTerm, SearchResult
from runs.site.catalog.groups import group_summaries
from runs.site.search.answers import Answer
from runs.site.search.candidates import Candidate, candidates, has_named_axes, wanted_in
from runs.site.search.facets import facets_of
from runs.site.search.filler import is_everyday
from runs.site.search.nearest import axis_names, nearest, side_of
from runs.site.search.phrases import size_kind
from runs.site.search.sentences import Meanings, looser_meanings, without_unknown
from runs.site.search.suggestions import suggestion
from runs.site.search.terms import Term
from runs.site.search.vocabulary import NameIndex
from runs.site.search.wanted import SizeGap, WantedSize
from runs.site.search.words import words_of

MAX_READINGS = 6
MAX_ATTEMPTS = 10
_NAMES = ("operation", "implementation", "setting", "source")
_DETAILS = ("gpu", "dtype", "pass", "size")  # these alone say nothing of what is looked for
MAX_TERMS_DROPPED = 3
MAX_OPERATIONS = 12
_USUAL_LETTERS = {"batch": ("B",), "vocab": ("V",), "tokens": ("T", "BT"), "seq": ("T",), "hidden": ("H", "D")}
_USUAL_LETTERS |= {"rows": ("M",), "width": ("N",)}


class _Near(NamedTuple):
    """A group at another size than was asked for, with the reading that found it."""

    row: Candidate
    gap: SizeGap
    terms: list[Term]


def group_answer(
    result: SearchResult, query: PageQuery, said: list[Term], stated: Meanings, names: NameIndex
) -> Answer | None:
    """Put the groups in the result, or else a suggestion. `stated` has the meanings of each term that was `said`."""
    meanings = without_unknown([ways for ways in stated if ways[0].kind != "excluded"])
    result.faults = list(dict.fromkeys(ways[0].label for ways in meanings if ways[0].kind == "unread"))
    used = [] if result.faults else _find_groups(result, query, meanings, names)
    if not (result.groups or result.nearest):
        first = [ways[0] for ways in meanings]
        result.terms, result.suggestion = _shown_terms([first]), suggestion(first, names) or _with_fewer_terms(first)
        return None
    if any(ways[0].kind == "unread" for ways in stated):
        result.suggestion = suggestion([ways[0] for ways in stated], names)
    kept = {term.typed for term in used} | {term.value.name for term in used if isinstance(term.value, WantedSize)}
    kept |= {word for typed in kept if typed for word in words_of(typed)}
    left = (term.typed for term in said if term.kind != "filler" and term.typed not in kept)
    left = (typed for typed in left if not all(word in kept or is_everyday(word) for word in words_of(typed)))
    differs = _liberties(result.candidates[0], used) if result.groups else ""
    return Answer([], list(left), differs, is_near=not result.groups)


def _liberties(first: Candidate, terms: list[Term]) -> str:
    """Return how the first group only loosely fits the terms that found it, in sentences."""
    sizes, sentences = Sizes.read(first.sizes), []
    for term in terms:
        if term.kind == "dtype_if_stated" and not first.dtypes.strip():
            sentences.append(f"Its source does not say whether it is {term.value}.")
        elif isinstance(size := term.value, WantedSize) and size.name and not size.named_axes(sizes):
            axis = next((name for name, value in sizes.axes.items() if size.holds(value)), "a dimension")
            if axis not in _USUAL_LETTERS.get(size_kind(size.name) or "", ()):
                sentences.append(f"None of its sizes is called “{size.name}”; {size.span} is {axis} there.")
    return " ".join(sentences)


def _find_groups(result: SearchResult, query: PageQuery, meanings: Meanings, names: NameIndex) -> list[Term]:
    """Fill the result from the strictest reading that finds a group at any size, and return that reading."""
    by_number_alone: list[Callable[[], list[Term]]] = []  # fallbacks whose sizes match, but under other axis names
    for attempt in islice(chain([meanings], looser_meanings(meanings)), MAX_ATTEMPTS):
        if by_number_alone and _rarest_name(attempt) != _rarest_name(meanings):
            continue  # do not switch to another operation only to match an axis's name
        # `liger` can name an operation and an implementation, and then finds both. `backward` is a pass, and is
        # looked for in names only if that finds nothing.
        likely = _readings([ways if ways[0].kind in _NAMES else ways[:1] for ways in attempt])
        others = [terms for terms in _readings(attempt) if terms not in likely and attempt is meanings]
        tried = (_groups_of_readings(result, readings) for readings in [likely, *([terms] for terms in others)])
        rows, fruitful = next((found for found in tried if found[0]), ([], []))
        near = [] if rows else next(filter(None, (_near(result, terms) for terms in likely + others)), [])
        if rows:
            first, terms, fill = rows[0], fruitful[0], partial(_add_groups, result, query, rows, fruitful, names)
        elif near:
            first, terms, fill = near[0].row, near[0].terms, partial(_add_nearest, result, near)
        else:
            continue
        if has_named_axes(first, terms):
            return fill()
        by_number_alone.append(fill)
    return by_number_alone[0]() if by_number_alone else []


def _rarest_name(meanings: Meanings) -> list[str]:
    """Return the spellings of the query's rarest word that names an operation, or an empty list."""
    named = sorted((ways[0] for ways in meanings if ways[0].kind == "operation"), key=lambda term: term.matches)
    return list(named[0].value[0]) if named else []


def _add_groups(
    result: SearchResult, query: PageQuery, rows: list[Candidate], readings: list[list[Term]], names: NameIndex
) -> list[Term]:
    """Put one page of the groups in the result, with facets, and return the first reading."""
    end, result.faults, result.answer = query.position + query.limit, [], "group"
    result.terms, result.total, result.facets = _shown_terms(readings), len(rows), facets_of(rows, readings[0], names)
    page, counts = rows[query.position : end], Counter(row.operation_slug for row in rows)
    first_of = {row.operation_slug: row for row in reversed(rows)}
    firsts = [
        first_of[slug] for slug in islice(counts, MAX_OPERATIONS if len(counts) > 1 and not query.position else 0)
    ]
    summaries = group_summaries(list(dict.fromkeys(row.id for row in (*page, *firsts))))
    result.groups = [summaries[row.id] for row in page if row.id in summaries]
    narrowing = " ".join(term.typed for term in readings[0] if term.kind not in ("operation", "op"))
    result.operation_count = len(counts)
    result.operations = [
        OperationRow(
            group=summaries[row.id],
            count=counts[row.operation_slug],
            query=f"op:{row.operation_slug} {narrowing}".strip(),
        )
        for row in firsts
        if row.id in summaries
    ]
    result.candidates, result.next_cursor = rows, str(end) if end < len(rows) else None
    return readings[0]


def _with_fewer_terms(terms: list[Term]) -> str | None:
    """Return a shorter query that finds something, or None.

    It drops the terms that were not understood, or if all were, one of the last terms. At least half must stay.
    """
    read = [term for term in terms if term.kind != "unread"]
    without_one = [[term for term in read if term is not dropped] for dropped in read[::-1][:MAX_TERMS_DROPPED]]
    for kept in [read] if read != terms else without_one:
        names_something = any(term.kind not in _DETAILS for term in kept)
        if names_something and 2 * len(kept) >= len(terms) and candidates(kept)[0]:
            return " ".join(term.typed for term in kept)
    return None


def _readings(meanings: list[list[Term]]) -> list[list[Term]]:
    """Return the first few ways to choose one meaning for each term."""
    return [list(terms) for terms in islice(product(*meanings), MAX_READINGS)]


def _groups_of_readings(result: SearchResult, readings: list[list[Term]]) -> tuple[list[Candidate], list[list[Term]]]:
    """Return the groups that any of the readings finds, and the readings that added some."""
    rows: dict[int, Candidate] = {}
    fruitful = []
    for terms in readings:
        found, is_partial = candidates(terms)
        result.partial |= is_partial
        if new := {row.id: row for row in found if row.id not in rows}:
            rows |= new
            fruitful.append(terms)
    return list(rows.values()), fruitful


def _shown_terms(readings: list[list[Term]]) -> list[QueryTerm]:
    """Return each term as the page shows it: what it was read as, and the query without it."""
    return [
        QueryTerm(
            label=" or ".join(dict.fromkeys(way.typed if way.kind == "unread" else way.label for way in ways)),
            understood=ways[0].kind != "unread",
            without=" ".join(other.typed for other in readings[0] if other is not ways[0]),
        )
        for ways in zip(*readings, strict=True)
    ]


def _near(result: SearchResult, terms: list[Term]) -> list[_Near]:
    """Return the groups nearest to the sizes asked for. If there are none, list the known axes in `result.faults`."""
    others = candidates([term for term in terms if term.kind != "size"])[0] if wanted_in(terms) else []
    near = [_Near(row, gap, terms) for row, gap in nearest(others, wanted_in(terms))]
    if not near and (axes := axis_names(others)):
        result.faults = [f"No workload here has such a size. Theirs are named {', '.join(axes)}."]
    return near


def _add_nearest(result: SearchResult, near: list[_Near]) -> list[Term]:
    """Put the nearest groups in the result, and return the reading that found them."""
    groups = group_summaries([one.row.id for one in near])
    result.terms, result.faults, result.answer = _shown_terms([near[0].terms]), [], "nearest"
    result.nearest = [
        NearGroup(side=side_of(gap), differs=gap.text, group=groups[row.id], axis=gap.axis)
        for row, gap, _ in near
        if row.id in groups
    ]
    return near[0].terms
