"""Suggests a corrected spelling for a query."""

import re
from collections.abc import Iterable

from runs.evidence.levels import EvidenceLevel
from runs.site.models.words import WordKind
from runs.site.search.filler import is_everyday
from runs.site.search.terms import FILTERS, PASSES, Term
from runs.site.search.vocabulary import KNOWN_GPU_WORDS, NameIndex, public_words

MAX_CORRECTIONS = 3
MAX_WORDS_COMPARED = 5000
_DTYPES = ("bf16", "bfloat16", "fp16", "float16", "fp32", "float32")


def suggestion(terms: list[Term], names: NameIndex) -> str | None:
    """Return the query with its likely typos corrected, or None unless that leaves no word unknown."""
    typed = [term.typed for term in terms]
    doubtful = [index for index, term in enumerate(terms) if term.kind == "unread"]
    doubtful += [index for index, term in enumerate(terms) if re.match("(impl|op|pass|dtype):", term.typed)]
    for index in doubtful[:MAX_CORRECTIONS]:
        typed[index] = _corrected(typed[index], names)
    unknown = [term.typed for term in terms if term.kind == "unread" and not is_everyday(term.typed)]
    is_mended = typed != [term.typed for term in terms] and set(unknown).isdisjoint(typed)
    return " ".join(typed) if is_mended else None


def _nearest(text: str, known: Iterable[str]) -> str:
    """Return the known word within one typo of a short text or two of a long one, or else the text itself."""
    from rapidfuzz import distance, process  # noqa: PLC0415 - 3 MB that most processes never need

    plain = re.sub(r"[\s_]", "", text.lower())
    max_typos = 2 if len(plain) > 5 else 1
    found = process.extractOne(plain, list(known), scorer=distance.OSA.distance, score_cutoff=max_typos)
    return found[0] if found and found[1] else text


def _corrected(typed: str, names: NameIndex) -> str:
    key, colon, value = typed.rpartition(":")
    if colon and key.lower() not in FILTERS:
        return f"{_nearest(key, FILTERS)}:{value}"
    known: dict[str, Iterable[str]] = {
        "pass": PASSES,
        "dtype": _DTYPES,
        "gpu": [*names.gpus_by_word, *sorted(KNOWN_GPU_WORDS)],
        "source": names.sources_by_word,
        "evidence": [level.value for level in EvidenceLevel],
    }
    if key.lower() in known:
        return f"{key}:{_nearest(value, known[key.lower()])}"
    indexed = public_words(value[:1].lower(), WordKind.OPERATION, WordKind.IMPLEMENTATION)
    others = () if colon else (word for words in known.values() for word in words)
    return key + colon + _nearest(value, [*indexed[:MAX_WORDS_COMPARED], *others])
