"""Reads a query into one typed request. Every term has a place in it, so an answer can say which it did not use."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from runs.evidence.gpus import gpus_meant
from runs.site.kernels.queries import GPU_CLASSES
from runs.site.search.phrases import pieces_of, size_kind
from runs.site.search.terms import Term
from runs.site.search.vocabulary import KNOWN_GPU_WORDS
from runs.site.search.wanted import WantedSetting, WantedShape, WantedSize
from runs.site.search.words import words_of
from runs.site.serving.quantisation import PRECISIONS

Value = TypeVar("Value")

_CACHE_SETTINGS = ("cache", "kv_cache", "kv_cache_dtype", "kv_dtype", "kv")
_PHASES = dict.fromkeys(("decode", "decoding", "generation", "tpot", "itl"), "decode")
_PHASES |= dict.fromkeys(("prefill", "prefilling", "ttft"), "prefill")
_PREFILL_HINTS = {"prompt", "prompts", "isl"}
_PRECISIONS = {name: name for name in PRECISIONS} | {"fp4": "nvfp4", "w4a16": "int4", "awq": "int4", "gptq": "int4"}
_FORMS = ("sxm", "sxm4", "sxm5", "pcie", "nvl", "hbm3", "40gb", "80gb")
_BRANDS = ("geforce", "rtx", "pro")  # a model's number follows
_MANY_GPUS = {"node", "box", "server", "cluster", "machine", "instance", "host", "pod", "rack", "system"}
_WHICH_GPU = re.compile(r"\b(?:best|fastest|which|what) (?:gpu|card|hardware)s?\b")
_DOES_IT_HELP = re.compile(r"\b(?:speeds?(?: it)? ?up|faster|helps?|worth|gains?|cache=\w+ (?:vs|versus))\b")


@dataclass(frozen=True)
class Said(Generic[Value]):
    """A value, and the terms that gave it."""

    value: Value
    terms: tuple[Term, ...]


class Range(NamedTuple):
    low: int
    high: int | None

    @property
    def exact(self) -> int | None:
        return self.low if self.low == self.high and self.low < 2**31 else None


@dataclass
class Request:
    terms: list[Term]  # all but filler
    gpus: list[Said[str]] = field(default_factory=list)  # each as it was typed, such as `h100 pcie`
    makers: list[Said[str]] = field(default_factory=list)  # and generations
    dtypes: list[Said[str]] = field(default_factory=list)
    cache: Said[str] | None = None  # the KV cache's type
    passes: list[Said[str]] = field(default_factory=list)
    phase: Said[str] | None = None
    sizes: dict[str, Said[Range]] = field(default_factory=dict)  # by `size_kind`, or else by their own names
    second_sizes: dict[str, Said[Range]] = field(default_factory=dict)  # as in `tp=4 vs tp=8`
    numbers: list[Said[int]] = field(default_factory=list)  # with no name
    shapes: list[Said[tuple[int, ...]]] = field(default_factory=list)
    settings: dict[str, Said[str]] = field(default_factory=dict)
    excluded: list[Said[str]] = field(default_factory=list)
    names: list[Term] = field(default_factory=list)  # the other words, of kernels, models, libraries and the like
    is_one_gpu: bool = False  # as in `on an H100`, but not `on an H100 node`
    asks_for_better: bool = False  # as in `anything faster than Liger?`
    asks_which_gpu: bool = False  # as in `best GPU for Llama 4`
    compares: bool = False  # it has a word such as `vs` or `than`
    asks_if_it_helps: bool = False  # as in `does an fp8 cache speed it up?`

    @classmethod
    def read(cls, terms: Sequence[Term]) -> "Request":
        request = cls([term for term in terms if term.kind != "filler"])
        for term in request.terms:
            request._take(term)
        starts = [gpu.terms[0] for gpu in request.gpus]
        has_article = any(one.typed.lower() in ("a", "an") and after in starts for one, after in pairwise(terms))
        request.is_one_gpu = has_article and not request.words & _MANY_GPUS
        filler = {term.typed.lower() for term in terms if term.kind == "filler"}
        request.asks_for_better = bool(
            filler & {"anything", "something", "anyone"} and filler & {"than", "beat", "beats"}
        )
        request.compares = bool(filler & {"vs", "versus", "than", "compare", "compared", "against"})
        sentence = " ".join(term.typed.lower() for term in terms)
        request.asks_which_gpu = not request.gpus and bool(_WHICH_GPU.search(sentence))
        request.asks_if_it_helps = bool(_DOES_IT_HELP.search(sentence))
        return request

    def _take(self, term: Term) -> None:
        word, value = "".join(words_of(term.typed)), term.value
        if word in GPU_CLASSES:
            self.makers.append(Said(word, (term,)))
        elif self._is_last_gpus_memory(word):
            self.gpus[-1] = Said(self.gpus[-1].value, (*self.gpus[-1].terms, term))
        elif term.kind == "gpu" or (term.is_bare and _is_gpu_word(word)) or self._continues_gpu(word):
            self._take_gpu(term)
        elif term.kind == "dtype" or term.typed.lower() in _PRECISIONS:
            self.dtypes.append(Said(term.typed.lower() if term.typed.lower() in _PRECISIONS else value, (term,)))
        elif term.kind == "pass":
            self.passes.append(Said(value, (term,)))
        elif term.kind == "excluded":
            self.excluded.append(Said(value, (term,)))
        elif word in _PHASES and (not self.phase or self.phase.value == _PHASES[word]):
            self.phase = Said(_PHASES[word], (*(self.phase.terms if self.phase else ()), term))
        elif isinstance(value, WantedSetting) and value.name.lower() in _CACHE_SETTINGS:
            self.cache = Said("fp8" if value.value.startswith("fp8") else value.value.replace("bfloat", "bf"), (term,))
        elif isinstance(value, WantedSetting):
            self.settings[value.name.lower()] = Said(value.value, (term,))
        elif isinstance(value, WantedShape) and max(value.shape) < 2**31:
            self.shapes.append(Said(value.shape, (term,)))
        elif isinstance(value, WantedSize) and value.name:
            name = size_kind(value.name) or value.name.lower()
            sizes = self.second_sizes if name in self.sizes else self.sizes
            sizes.setdefault(name, Said(Range(value.low, value.high), (term,)))
        elif isinstance(value, WantedSize) and Range(value.low, value.high).exact:
            self.numbers.append(Said(value.low, (term,)))
        elif term.kind in ("word", "op"):
            self.names.append(term)

    def _is_last_gpus_memory(self, word: str) -> bool:
        """Return whether a word such as `48GB` only repeats what the GPU before it has, and chooses no variant."""
        meant = gpus_meant(self.gpus[-1].value) if self.gpus and word not in _FORMS else ()
        return any(word == f"{gpu.memory_gigabytes}gb" for gpu in meant)

    def _continues_gpu(self, word: str) -> bool:
        return (
            bool(self.gpus)
            and self.gpus[-1].value.rpartition(" ")[2] in _BRANDS
            and (word in _BRANDS or word.isdigit())
        )

    def _take_gpu(self, term: Term) -> None:
        """Add a GPU, or join a word such as `pcie` or `rtx` to the GPU beside it."""
        text = (term.value if term.kind == "gpu" else term.typed).lower()
        last = self.gpus[-1] if self.gpus else None
        if last and (last.value.rpartition(" ")[2] in _BRANDS or text in _FORMS):
            self.gpus[-1] = Said(f"{last.value} {text}", (*last.terms, term))
        elif last and last.value in _FORMS:  # as in `PCIe H100`
            self.gpus[-1] = Said(f"{text} {last.value}", (*last.terms, term))
        else:
            self.gpus.append(Said(text if gpus_meant(text) else text.removesuffix("s"), (term,)))

    @property
    def words(self) -> set[str]:
        """Return the words of its names, and their pieces."""
        return {word for term in self.names for word in words_of(f"{term.value} {pieces_of(term.typed)}")}

    @property
    def serving_phase(self) -> str:
        """Return the phase that it states, or prefill if it gives a prompt's length and no output's."""
        said = {word for term in self.terms for word in words_of(term.typed)}
        is_hinted = bool(said & _PREFILL_HINTS) and "output" not in self.sizes
        return self.phase.value if self.phase else "prefill" if is_hinted else ""

    @property
    def precisions(self) -> list[Said[str]]:
        """Return those of its types that models and surveys know, under their names. `awq int4` is one."""
        terms: dict[str, list[Term]] = defaultdict(list)
        for one in self.dtypes:
            if name := _PRECISIONS.get(one.value):
                terms[name] += one.terms
        return [Said(name, tuple(own)) for name, own in terms.items()]

    @property
    def precision(self) -> Said[str] | None:
        """Return its first type, if that is one of `precisions`."""
        return self.precisions[0] if self.dtypes and self.dtypes[0].value in _PRECISIONS else None

    def named(self, words: set[str]) -> list[Term]:
        """Return those of its names that are made of these words."""
        return [term for term in self.names if set(words_of(pieces_of(term.typed))) <= words or term.value in words]


def _is_gpu_word(word: str) -> bool:
    return word in (*_FORMS, "geforce", "rtx") or (word in KNOWN_GPU_WORDS and not word.isalpha())
