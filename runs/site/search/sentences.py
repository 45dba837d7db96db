"""A sentence has words that name nothing, and some that name things by chance. This says which to leave out."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from runs.site.models import Word
from runs.site.models.words import WordKind
from runs.site.search.phrases import pieces_of
from runs.site.search.terms import MAX_TERMS, Term, terms_and_filler
from runs.site.search.vocabulary import Names, completed, meanings_of
from runs.site.search.wanted import WantedSize

Meanings = list[list[Term]]  # for each term the ways to read it, the likeliest first
MAX_WORD_SETS = 4
_BY_CHANCE = ("implementation", "setting", "source", "machine")


def read_sentence(typed: list[Term], names: Names) -> tuple[list[Term], Meanings]:
    """Its terms, with an unknown one taken apart where that can be done; and the meanings of all but the filler."""
    meanings = meanings_of([term for term in typed if term.kind != "filler"], names)
    unknown = {
        ways[0].typed for ways in meanings if _is_unknown(ways[0]) and not re.search(r"[0-9]\.[0-9]", ways[0].typed)
    }
    if pieces := {text: terms_and_filler(apart) for text in unknown if " " in (apart := pieces_of(text).strip())}:
        typed = [one for term in typed for one in pieces.get(term.typed, [term])]
        meanings = meanings_of([term for term in typed if term.kind != "filler"][:MAX_TERMS], names)
    return typed, meanings


def without_unknown(meanings: Meanings) -> Meanings:
    """Unknown words go once another names an operation. One just before a number may be its source's name for it."""
    if not any(ways[0].kind in ("operation", "op") for ways in meanings):
        meanings = [[completed(ways[0])] if _is_unknown(ways[0]) else ways for ways in meanings]
    if not any(ways[0].kind in ("operation", "op") for ways in meanings):
        return meanings
    kept: Meanings = []
    for ways, before in zip(meanings, [None, *(ways[0] for ways in meanings)], strict=False):
        term = ways[0]
        if before and _is_unknown(before) and isinstance(term.value, WantedSize) and term.value.name is None:
            named = replace(term.value.loosened, name=before.typed)
            kept.append([replace(term, value=named, label=f"{term.label} ({before.typed})")])
        elif _is_unknown(term):
            kept += [[problem]] if not (problem := completed(term)).is_bare and problem.kind == "unread" else []
        else:
            kept.append(ways)
    return kept


def _is_unknown(term: Term) -> bool:
    return term.kind == "unread" and term.is_bare


def looser(meanings: Meanings) -> Iterator[Meanings]:
    """For a query that fits no group. A GPU, a pass and whatever has a filter's name are never given up."""
    loosened = [[_loosened(ways[0]), *ways[1:]] for ways in meanings]
    if loosened != meanings:
        yield loosened
    loosened = [own for ways in loosened for own in _word_by_word(ways)]
    optional = [ways for ways in loosened if ways[0].kind in _BY_CHANCE and ":" not in ways[0].typed]
    names = [ways for ways in loosened if ways[0].kind == "operation" and ":" not in ways[0].typed]
    for named in _sets_of_names(names):
        kept = [ways for ways in loosened if ways in named or ways not in names]
        if named != names:
            yield kept
        for left_out in [*([ways] for ways in optional[::-1][:3]), *[optional] * (len(optional) > 1)]:
            yield [ways for ways in kept if ways not in left_out]


def _word_by_word(ways: list[Term]) -> Meanings:
    if (term := ways[0]).kind != "operation" or len(term.value) < 2:
        return [ways]
    return [[replace(term, typed=texts[0], value=[texts], label=f"operation {texts[0]}")] for texts in term.value]


def _loosened(term: Term) -> Term:
    if term.kind == "dtype" and term.is_bare:
        return replace(term, kind="dtype_if_stated", label=f"{term.label}, or none stated")
    is_word = isinstance(term.value, WantedSize) and len(term.value.name or "") > 1
    return replace(term, value=term.value.loosened) if is_word else term


def _sets_of_names(names: Meanings) -> list[Meanings]:
    """Of the words that name operations, those that one operation has together: the most first, then the first said."""
    if len(names) < 2:
        return [names] if names else []
    spellings = {text for ways in names for texts in ways[0].value for text in texts}
    having = defaultdict(set)
    for text, target in Word.objects.filter(kind=WordKind.OPERATION, text__in=spellings).values_list("text", "target"):
        having[target].add(text)
    sets = {
        tuple(place for place, ways in enumerate(names) if all(own.intersection(texts) for texts in ways[0].value))
        for own in map(frozenset, having.values())
    }
    best = sorted(filter(None, sets), key=lambda places: (-len(places), places))[:MAX_WORD_SETS]
    return [[names[place] for place in places] for places in best]
