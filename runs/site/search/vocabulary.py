"""Looks up what a query's words name in this catalogue."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from django.db import models
from django.db.models import Exists, OuterRef

from kernelindex.writes import current_generation
from runs.evidence.families import FAMILIES
from runs.evidence.gpus import GENERATIONS, KNOWN_GPUS
from runs.replies.values import Link
from runs.site.models import ComparisonGroup, Gpu, RunCount, Source, WordCount
from runs.site.models.words import NAME_KINDS, WordKind
from runs.site.search.phrases import GEFORCE_NUMBER
from runs.site.search.terms import Term, unread
from runs.site.search.words import words_of

MAX_COMPLETIONS = 20
# Other words of a GPU's name, such as "Graphics", take `gpu:` before them.
_VARIANT = re.compile(r"nvidia|amd|intel|geforce|instinct|tesla|rtx|pcie|nvl|(sxm|hbm)[0-9]?e?|[0-9]+gb")
_GPU_WORD = re.compile(rf".*[0-9].*|{'|'.join(GENERATIONS.values())}|{_VARIANT.pattern}")
_HAS_RUNS = Exists(WordCount.objects.filter(kind=WordKind.ON_GPU, text=OuterRef("slug")))
_GPUS = Gpu.objects.filter(_HAS_RUNS).values_list("pk", "slug", "name", "architecture")
_SOURCES = Source.objects.filter(may_redistribute=True).values_list("pk", "slug", "name").order_by()


@lru_cache(maxsize=1024)
def gpu_words(name: str, architecture: str) -> set[str]:
    """Return the words that a GPU can be searched by."""
    words = words_of(name)[:8]
    joined = {"".join(words[start:end]) for start in range(len(words)) for end in range(start + 1, len(words) + 1)}
    if "H100 80GB HBM3" in name:  # NVIDIA's driver does not say so, but this is the SXM one
        forms = {"sxm", "sxm5"}
    elif re.search("(?i)sxm|[BH]200$", name):
        forms = {"sxm"}
    else:
        forms = set()
    models = [word for word in words if re.fullmatch("[a-z]+[0-9]+", word)][:1]
    spelled = {model + more for model in models for more in ("s", *forms, *words)}
    return (
        joined
        | forms
        | spelled
        | {"".join(words_of(architecture)), GENERATIONS.get(architecture, "")} - {"unknown", ""}
    )


KNOWN_GPU_WORDS = {word for name, gpu in KNOWN_GPUS.items() for word in gpu_words(name, gpu.architecture)}


@dataclass(frozen=True)
class NameIndex:
    """The public GPUs and sources, by id and by word. They are few enough to keep in memory."""

    gpus: dict[int, Link]
    sources: dict[int, Link]
    gpus_by_word: dict[str, set[int]]
    sources_by_word: dict[str, set[int]]


def public_names() -> NameIndex:
    return _names(current_generation())


@lru_cache(maxsize=1)
def _names(generation: int) -> NameIndex:
    names = NameIndex({}, {}, {}, {})
    for gpu_id, slug, name, architecture in _GPUS.all():
        names.gpus[gpu_id] = Link(name=name, slug=slug)
        for word in gpu_words(name, architecture):
            names.gpus_by_word.setdefault(word, set()).add(gpu_id)
    for source_id, slug, name in _SOURCES.all():
        names.sources[source_id] = Link(name=name, slug=slug)
        for word in (*words_of(slug), *words_of(name)):
            names.sources_by_word.setdefault(word, set()).add(source_id)
    return names


def _named(text: str, links: dict[int, Link], by_word: dict[str, set[int]]) -> set[int]:
    """Return the ids of the GPUs or sources that the text names, by slug or else by words."""
    if exact := {row_id for row_id, link in links.items() if link.slug == text}:
        return exact
    words = words_of(text)
    return by_word.get("".join(words)) or set(links).intersection(*(by_word.get(word, ()) for word in words))


def meanings_of(terms: list[Term], names: NameIndex) -> list[list[Term]]:
    """Return the possible meanings of each term, the likeliest first."""
    texts = [
        term.typed if term.is_bare else term.value for term in terms if term.is_bare or term.kind in ("impl", "op")
    ]
    words, kinds = {word for text in texts for word in words_of(text)}, defaultdict[str, dict[str, int]](dict)
    words |= set(map(_plainly, words))
    for word, kind, targets in WordCount.objects.filter(text__in=words).values_list("text", "kind", "targets"):
        kinds[word][kind] = targets
    return [_meanings(term, names, kinds) for term in terms]


def _plainly(word: str) -> str:
    """Return the word that an operation's name is likelier to have: its family's own, or its singular."""
    if word == "sdpa":
        return "dotproduct"
    return next((family.words[0] for family in FAMILIES.values() if word in family.words), word.removesuffix("s"))


def _meanings(term: Term, names: NameIndex, kinds: dict[str, dict[str, int]]) -> list[Term]:
    """Return one term's possible meanings. `kinds` has each word's number of targets, by kind."""
    if term.kind == "gpu":
        ids = _named(term.value, names.gpus, names.gpus_by_word)
        is_known = ids or "".join(words_of(term.value)) in KNOWN_GPU_WORDS
        return [_gpu(term, ids, names) if is_known else unread(term.typed, f"No GPU here is named “{term.value}”.")]
    if term.kind == "source":
        ids = _named(term.value, names.sources, names.sources_by_word)
        return [replace(term, value=ids) if ids else unread(term.typed, f"No source here is named “{term.value}”.")]
    if term.kind in ("impl", "op"):
        kind = WordKind.IMPLEMENTATION if term.kind == "impl" else WordKind.OPERATION
        return [term, replace(term, kind=kind.value, value=[[word] for word in words_of(term.value)])]  # by slug first
    if term.kind == "machine":
        return [_machine(term, words_of(term.value)) or unread(term.typed, f"No machine here is named “{term.value}”.")]
    if not term.is_bare:
        return [term]
    if (
        re.fullmatch("[a-z0-9-]+-[a-z0-9-]*-[a-z0-9-]+", term.typed)
        and ComparisonGroup.objects.public().filter(operation__slug=term.typed).exists()
    ):  # an operation's slug, as a list of operations gives it
        return [Term(term.typed, "op", term.typed, f"op {term.typed}")]
    words, text = words_of(term.typed), term.typed.strip('",?')
    joined = "".join(words)
    is_card = GEFORCE_NUMBER.fullmatch(joined) and joined in KNOWN_GPU_WORDS  # 4090 is a GPU even if no run used one
    found = [term] if term.kind != "word" and not is_card else []
    is_here = term.kind == "word" and joined in names.gpus_by_word  # an odd GPU's name must not take over a size
    if _GPU_WORD.fullmatch(joined) and (is_here or joined in KNOWN_GPU_WORDS):
        found.insert(0, _gpu(replace(term, value=text), names.gpus_by_word.get(joined, set()), names))
    is_version = re.fullmatch(r"[0-9]+\.[0-9]+", text)  # 3.1 does not ask for a 3 and a 1 in an operation's name
    for kind in (kind for kind in NAME_KINDS if not (is_version and kind is WordKind.OPERATION)):
        if term.kind != "size" and all(kind in kinds[word] for word in words):
            rarest_first = sorted(words, key=lambda word: kinds[word][kind])
            spellings, matches = [[word] for word in rarest_first], kinds[rarest_first[0]][kind]
            found.append(Term(term.typed, kind.value, spellings, f"{kind.value} {text}", matches=matches))
    if term.kind == "word" and (sources := _named(term.value, names.sources, names.sources_by_word)):
        found.append(Term(term.typed, "source", sources, f"source {text}"))
    plain = _plainly(joined)
    if plain != joined and WordKind.OPERATION in kinds[plain] and (not found or plain != joined.removesuffix("s")):
        found.append(Term(term.typed, WordKind.OPERATION.value, [[plain]], f"operation {plain}"))
    return found or [_machine(term, words) or unread(term.typed, f"Nothing here is named “{text}”.", is_bare=True)]


def _machine(term: Term, words: tuple[str, ...]) -> Term | None:
    """Return a term for the set-ups whose machine's name has all the words, or None."""
    setups = [setup for setup, own in _machines(current_generation()) if own >= set(words)]
    return (
        Term(term.typed, "machine", setups, f"machine {setups[0] if len(setups) == 1 else term.value}")
        if setups
        else None
    )


@lru_cache(maxsize=1)
def _machines(generation: int) -> list[tuple[str, set[str]]]:
    """Return each set-up with the words of its machine's name. Cached by generation."""
    setups = RunCount.objects.public().totals().filter(is_native=True).values_list("setup", flat=True).distinct()
    named = ((setup, words_of(setup.partition(" · ")[0])) for setup in setups)
    return [(setup, {*words, "".join(words)}) for setup, words in named]


def _gpu(term: Term, ids: set[int], names: NameIndex) -> Term:
    """Return a term for these GPUs. A word such as `pcie` is a `variant`, which narrows the other GPU terms."""
    name = names.gpus[min(ids)].name if len(ids) == 1 else str(term.value).upper()
    if _VARIANT.fullmatch(term.value.lower()):
        return Term(term.typed, "variant", ids, f"GPU {term.value}")
    return Term(term.typed, "gpu", ids, f"GPU {name}")


def complete_prefix(term: Term) -> Term:
    """Read an unknown word as the start of operations' names: `soft` finds softmax and softplus.

    An unknown problem number becomes an error. Any other term that completes nothing is returned as it is.
    """
    words, text = words_of(term.typed), term.typed
    if number := re.fullmatch("problem([0-9]+)", text):
        return unread(f"#{number[1]}", f"No KernelBench problem here has the number {number[1]}.")
    is_stem = len(words) == 1 and len(words[0]) > 2
    if is_stem and (found := list(public_words(words[0], WordKind.OPERATION)[:MAX_COMPLETIONS])):
        return Term(term.typed, WordKind.OPERATION.value, [found], f"operation {text}…")
    return term


def public_words(prefix: str, *kinds: WordKind) -> "models.QuerySet[WordCount, str]":
    """Return the indexed public words of these kinds that start with the prefix."""
    # The range is for the index, which LIKE would not use.
    found = WordCount.objects.filter(kind__in=kinds, text__startswith=prefix, text__range=(prefix, prefix + "zzzz"))
    return found.values_list("text", flat=True).distinct().order_by("text")
