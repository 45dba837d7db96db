"""The things other than groups that a query names, and whether it asks for one of them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from django.urls import reverse
from pydantic import ValidationError

from kernelindex.writes import current_generation
from runs.refusals import InvalidFields, NotFound
from runs.replies.search import Lead
from runs.replies.serving import Serving
from runs.site.models import LanguageModel, Project, SetVersion
from runs.site.search.filler import FILLER
from runs.site.search.serving import Asked, survey_leads
from runs.site.search.terms import Term
from runs.site.search.words import words_of
from runs.site.serving.pages import page_of_model, public_model

MAX_LEADS = 5
# Words that only the catalogue's runs have.
_OF_RUNS = {"backward", "full", "liger", "kernelbench", "megatron", "huggingface", "eager", "compile"}
_OF_SERVING = {"serving", "serve", "vllm", "sglang", "trtllm", "tensorrt", "tp", "ep", "gpus"}
_OF_SERVING |= {"flash", "flashattention", "flashinfer", "paged", "gqa"}
_OF_A_SHAPE = {"heads", "hidden", "experts", "inter", "n", "k"}
_OF_A_SET = {"paper", "set", "authors", "cite", "citation", "bibtex"}
_OF_A_PROJECT = {"project", "library", "ci", "commit", "regression", "regressions", "regress", "regressed", "slowdown"}
# A model's page answers for these, though operations have them in their names too.
_OF_A_LAYER = {"gemm", "attention", "moe", "mla", "mlp", "linear", "projection", "block", "transformer", "model"}
_OF_A_LAYER |= {"matmul", "attn", "layer"}


class Leads:
    def __init__(self, typed: Sequence[Term], read: Sequence[Term]) -> None:
        """`read` has each term's likeliest meaning in the catalogue."""
        self.asked = asked = Asked(typed)
        operations = [term for term in read if term.kind == "operation"]
        unknown = {word for term in read if term.kind in ("unread", "source") for word in words_of(term.typed)}
        titled = _titled(asked.words, unknown if operations else asked.words)
        surveys, (models, name) = survey_leads(asked), _models_named(asked)
        # With a model's name and none of a layer's own sizes, a point would be some other model's.
        is_shaped = not models or "mla" in asked.words or asked.numbers[2:] or _OF_A_SHAPE & asked.sizes.keys()
        has_point = is_shaped and any(lead.label for lead in surveys)
        self.found = titled + (surveys + models if has_point else models + surveys)
        of_runs = _OF_RUNS & asked.words or any(
            term.kind in ("machine", "op") or "level:" in term.typed for term in read
        )
        is_served = asked.phase or _OF_SERVING & {*asked.words, *asked.sizes}
        self.has_answer = bool(not of_runs and (has_point or models or (surveys and is_served)))
        is_in_full = models and models[0].name.lower() in {term.typed.lower() for term in typed}
        self.is_sure = bool(titled or (self.has_answer and (is_served or is_in_full)))
        self._own_words = _OF_A_LAYER | name | {part.partition(".")[0] for part in name}
        named = name | {word for lead in titled for word in words_of(f"{lead.name} {lead.label}")}
        self.used = [term for term in typed if asked.uses(term) or named & {*_parts(term.typed), *words_of(term.typed)}]

    def is_version(self, term: Term) -> bool:
        """As the 3 of `llama 3`, which is no size of a workload, and no problem's number."""
        return term.typed[0].isdigit() and set(_parts(term.typed)) <= self._own_words

    def come_before(self, reading: Sequence[Term], *, is_exact: bool) -> bool:
        """Groups were found by this reading. They come first if it names an operation that no lead stands for."""
        named = (
            term for term in reading if term.kind == "operation" and not set(_parts(term.typed)) <= self._own_words
        )
        is_better = any(named) and (is_exact or self.found[0].kind == "model")
        return self.is_sure or not reading or (self.has_answer and not is_better)

    def with_answer(self) -> Lead:
        first = self.found[0]
        if first.kind == "model":
            model = public_model(first.url.partition("?")[0].rpartition("/")[2])
            with suppress(InvalidFields, NotFound, ValidationError):  # its page will say what is wrong
                first.model = page_of_model(
                    model.name, model.slug, model.configuration, Serving.model_validate(self.asked.serving)
                )
        return first


def _parts(name: str) -> list[str]:
    """`Qwen3-32B` as qwen, 3, 32 and b."""
    spelled = re.sub(r"\b(?:ds|deepseek)(?=[ -]?[vr][0-9])", "deepseek ", name.lower())
    return re.findall(r"(?:nvfp|fp|bf)[0-9]+|[a-z]+|[0-9]+k\b|[0-9]+(?:\.[0-9]+)?", spelled)


@lru_cache(maxsize=1)
def _models(revision: int) -> list[tuple[str, str, list[str]]]:
    """Each with the parts of its name, from its family's."""
    public = LanguageModel.objects.filter(source__may_redistribute=True).values_list("name", "slug")
    return [(name, slug, _parts(re.sub(r"(?i)^(.*/)?((meta|nvidia)-)?", "", name))) for name, slug in public]


def _models_named(asked: Asked) -> tuple[list[Lead], set[str]]:
    """And the parts of the first one's name."""
    said = [part for term in asked.unclaimed for part in _parts(term.typed)]
    models = _models(current_generation()) if any(len(part) > 2 and part.isalpha() for part in said) else []
    majors = {part.partition(".")[0] for part in said}

    def distance(model: tuple[str, str, list[str]]) -> tuple[float, int, str]:
        """Llama 3 is nearly Llama 3.1."""
        own = set(model[2])
        near = {part for part in own - set(said) if part.partition(".")[0] in majors}
        fits = len(own.intersection(said)) + len(near) / 2
        return -fits, len(own.difference(said) - {"instruct"}), model[0]

    fitting = sorted((model for model in models if _is_named(model[2], said)), key=distance)
    best = [model for model in fitting if distance(model)[0] == distance(fitting[0])[0]][:MAX_LEADS]
    leads = [
        Lead(kind="model", name=name, url=reverse("model", args=[slug], query=asked.serving)) for name, slug, _ in best
    ]
    return leads, set(best[0][2]) if best else set()


def _is_named(parts: list[str], said: list[str]) -> bool:
    """By its family; and where that is also a plain word, by what follows it too."""
    return bool(parts) and set(parts[: 1 + (parts[0] in ("step", "gpt"))]) <= set(said)


@lru_cache(maxsize=1)
def _titles(revision: int) -> list[tuple[Lead, set[str], set[str]]]:
    """Each set and project, with the words of its name, and its other words."""
    found = []
    for project in Project.objects.public().select_related("source"):
        about = "Its timings by revision, and any slowdown."
        words = {*words_of(project.source.name), *words_of(project.slug)} - FILLER
        found.append(
            (
                Lead(kind="project", name=project.source.name, url=project.get_absolute_url(), label=about),
                words,
                set[str](),
            )
        )
    for version in (
        SetVersion.objects.filter(is_newest=True, result_set__is_seeded=False)
        .select_related("result_set")
        .defer("canonical")
    ):
        lead = Lead(
            kind="set", name=version.title, url=version.get_absolute_url(), label=f"By {', '.join(version.authors)}."
        )
        short_name = set(words_of(version.title.partition(":")[0])) - FILLER
        found.append((lead, short_name, set(words_of(" ".join([version.title, *version.authors]))) - FILLER))
    return found


def _titled(words: set[str], unknown: set[str]) -> list[Lead]:
    """A name that runs have too counts only where the query also says what kind of thing it means."""
    kinds = {"set": words & _OF_A_SET, "project": words & _OF_A_PROJECT}
    scored = []
    for lead, name, more in _titles(current_generation()) if unknown or any(kinds.values()) else ():
        said = words if kinds[lead.kind] else unknown
        joined = "".join(words_of(lead.name)) in said
        if (name & said and name <= words) or joined or len((name | more) & said) > 1 - bool(kinds[lead.kind]):
            scored.append((-len((name | more) & words) - len(kinds[lead.kind]), lead.name, lead))
    return [lead.model_copy() for *_, lead in sorted(scored, key=lambda row: row[:2])[:MAX_LEADS]]
