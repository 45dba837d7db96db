"""Finds the language models that a query names, however it spells them."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from kernelindex.writes import current_generation
from runs.site.models import LanguageModel
from runs.site.search.request import Request
from runs.site.search.terms import Term

MAX_MODELS = 5
SAME_SHAPE = {"instruct", "chat", "base", "it", "hf", "meta"}  # these change no size of a model
_PARAMETER_COUNT = re.compile(r"(?:[0-9]+x)?[0-9.]+b")


class ModelName(NamedTuple):
    name: str
    slug: str
    parts: list[str]  # without its publisher
    publisher: list[str]


def name_parts(name: str) -> list[str]:
    """Split a name into words, versions and counts: `Qwen3-30B-A3B` gives qwen, 3, 30b and a3b."""
    spelled = re.sub(r"\b(?:ds|deepseek)(?=[ -]?[vr][0-9])", "deepseek ", name.lower())
    spelled = re.sub("(?<=[0-9])_(?=[0-9])", ".", spelled)
    count = r"(?:(?<![a-z])a|[0-9]+x)?[0-9]+(?:\.[0-9]+)?[bek]\b"
    return re.findall(rf"(?:nvfp|fp|bf)[0-9]+|{count}|[a-z]+|[0-9]+(?:\.[0-9]+)?", spelled)


@lru_cache(maxsize=1)
def _models(generation: int) -> list[ModelName]:
    public = LanguageModel.objects.filter(source__may_redistribute=True).values_list("name", "slug")
    return [_model(name, slug) for name, slug in public]


@lru_cache(maxsize=1024)
def _model(name: str, slug: str) -> ModelName:
    publisher, _, own = name.rpartition("/")
    return ModelName(name, slug, name_parts(re.sub("(?i)^(meta|nvidia)-", "", own)), name_parts(publisher))


def _is_named(model: ModelName, said: list[str]) -> bool:
    """Return whether the query has the model's family name, and the next part too if that name is a common word."""
    needed = model.parts[:2] if model.parts[:1] in (["step"], ["gpt"]) else model.parts[:1]
    return bool(needed) and set(needed) <= set(said)


def nearest_models(said: list[str]) -> list[ModelName]:
    """Return the models of a family that is named, those that best match first."""
    majors = {part.partition(".")[0] for part in said}

    def fit(model: ModelName) -> float:
        """Return how many of its parts are said. A near version counts half: Llama 3 is nearly Llama 3.1."""
        near = {part for part in set(model.parts) - set(said) if part.partition(".")[0] in majors}
        return len(set(model.parts).intersection(said)) + len(near) / 2

    named = [model for model in _models(current_generation()) if _is_named(model, said)]
    best = [model for model in named if fit(model) == max(map(fit, named))]
    wanted = _billions(said)

    def order(model: ModelName) -> tuple[float, int, str]:
        apart = abs(math.log(own / wanted)) if wanted and (own := _billions(model.parts)) else 0
        return apart, len(unsaid_parts(model, said)), model.name

    return sorted(best, key=order)[:MAX_MODELS]


def _billions(parts: list[str]) -> float | None:
    return next((float(part[:-1]) for part in parts if re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?b", part)), None)


def unsaid_parts(model: ModelName, said: list[str]) -> set[str]:
    return set(model.parts) - {*said, *SAME_SHAPE}


def spelling_terms(request: Request, family: str) -> list[Term]:
    """Return the terms that spell a model's name: its family's, the versions after that, and counts such as `8b`."""
    found, follows = [], False
    for term in request.terms:
        parts = name_parts(term.typed) if term.is_bare else []
        is_version = follows and bool(re.fullmatch(r"(?i)[a-z]?[0-9](\.[0-9]+)?(-.*)?", term.typed))
        follows = family in parts or is_version
        if follows or (term in request.names and any(map(_PARAMETER_COUNT.fullmatch, parts))):
            found.append(term)
    return found
