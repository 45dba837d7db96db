"""Answers with a language model's estimate, or says that the model is not here."""

import math
import re
from functools import lru_cache, partial
from typing import Any, NamedTuple

from django.urls import reverse
from pydantic import ValidationError

from kernelindex.writes import current_generation
from runs.refusals import InvalidFields, NotFound
from runs.replies.search import Lead
from runs.replies.serving import MAX_BATCH, ModelPage, ServingQuery
from runs.site.models import LanguageModel, Survey, SurveyLookups
from runs.site.search.answers import FRAMEWORKS, Answer, Ledger
from runs.site.search.request import Request
from runs.site.search.surveys import survey_on
from runs.site.search.terms import Term
from runs.site.serving.pages import page_of_model, public_model
from runs.text.wording import in_words

MAX_LEADS = 5
MAX_GPUS = 4
NOT_HERE = "That model is not here."
# A model's page answers for these.
_LAYER_WORDS = {"gemm", "attention", "moe", "mla", "mlp", "linear", "projection", "block", "transformer", "experts"}
_LAYER_WORDS |= {"cache", "kv", "quantized", "quantised", "checkpoint", "command", "context", "batch", "layers"}
_LAYER_WORDS |= {"concurrency", "biggest"}
# The surveys' tables that a question about one of a model's kernels means.
_STEP_TABLES = dict.fromkeys(("gemm", "linear", "projection"), "gemm") | dict.fromkeys(("moe", "experts"), "moe")
_STEP_TABLES |= {"attention": "attention|mla|dsa", "mla": "mla|dsa"}
_TRAINING = {"train", "training", "pretraining", "finetune", "finetuning", "sft"}
_SAME_SHAPE = {"instruct", "chat", "base", "it", "hf", "meta"}  # these change no size of a model
_PARAMETER_COUNT = re.compile(r"(?:[0-9]+x)?[0-9.]+b")


class _Model(NamedTuple):
    name: str
    slug: str
    parts: list[str]  # without its publisher
    publisher: list[str]


def _parts(name: str) -> list[str]:
    """Split a name into words, versions and counts: `Qwen3-30B-A3B` gives qwen, 3, 30b and a3b."""
    spelled = re.sub(r"\b(?:ds|deepseek)(?=[ -]?[vr][0-9])", "deepseek ", name.lower())
    spelled = re.sub("(?<=[0-9])_(?=[0-9])", ".", spelled)
    count = r"(?:(?<![a-z])a|[0-9]+x)?[0-9]+(?:\.[0-9]+)?[bek]\b"
    return re.findall(rf"(?:nvfp|fp|bf)[0-9]+|{count}|[a-z]+|[0-9]+(?:\.[0-9]+)?", spelled)


@lru_cache(maxsize=1)
def _models(generation: int) -> list[_Model]:
    public = LanguageModel.objects.filter(source__may_redistribute=True).values_list("name", "slug")
    return [_model(name, slug) for name, slug in public]


@lru_cache(maxsize=1024)
def _model(name: str, slug: str) -> _Model:
    publisher, _, own = name.rpartition("/")
    return _Model(name, slug, _parts(re.sub("(?i)^(meta|nvidia)-", "", own)), _parts(publisher))


def _is_named(model: _Model, said: list[str]) -> bool:
    """Return whether the query has the model's family name, and the next part too if that name is a common word."""
    needed = model.parts[:2] if model.parts[:1] in (["step"], ["gpt"]) else model.parts[:1]
    return bool(needed) and set(needed) <= set(said)


def _nearest(said: list[str]) -> list[_Model]:
    """Return the models of a family that is named, those that best match first."""
    majors = {part.partition(".")[0] for part in said}

    def fit(model: _Model) -> float:
        """Return how many of its parts are said. A near version counts half: Llama 3 is nearly Llama 3.1."""
        near = {part for part in set(model.parts) - set(said) if part.partition(".")[0] in majors}
        return len(set(model.parts).intersection(said)) + len(near) / 2

    named = [model for model in _models(current_generation()) if _is_named(model, said)]
    best = [model for model in named if fit(model) == max(map(fit, named))]
    wanted = _billions(said)

    def order(model: _Model) -> tuple[float, int, str]:
        apart = abs(math.log(own / wanted)) if wanted and (own := _billions(model.parts)) else 0
        return apart, len(_unsaid(model, said)), model.name

    return sorted(best, key=order)[:MAX_LEADS]


def _billions(parts: list[str]) -> float | None:
    return next((float(part[:-1]) for part in parts if re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?b", part)), None)


def _unsaid(model: _Model, said: list[str]) -> set[str]:
    return set(model.parts) - {*said, *_SAME_SHAPE}


def _name_terms(request: Request, family: str) -> list[Term]:
    """Return the terms that spell a model's name: its family's, the versions after that, and counts such as `8b`."""
    found, follows = [], False
    for term in request.terms:
        parts = _parts(term.typed) if term.is_bare else []
        is_version = follows and bool(re.fullmatch(r"(?i)[a-z]?[0-9](\.[0-9]+)?(-.*)?", term.typed))
        follows = family in parts or is_version
        if follows or (term in request.names and any(map(_PARAMETER_COUNT.fullmatch, parts))):
            found.append(term)
    return found


def model_answer(request: Request) -> Answer | None:
    bare = [
        term for term in request.terms if term in request.names or any(term in one.terms for one in request.numbers)
    ]
    ledger, said = Ledger(request), [part for term in bare for part in _parts(term.typed)]
    models = _nearest(said) if any(len(part) > 2 and part.isalpha() for part in said) else []
    spelling = _name_terms(request, models[0].parts[0] if models else "")
    if not spelling:
        return None
    ledger.take_terms([*spelling, *request.named(FRAMEWORKS | _LAYER_WORDS)])
    serving = _serving(request, ledger)
    own = {*models[0].parts, *models[0].publisher, *_SAME_SHAPE} if models else set()
    if not {part for term in spelling for part in _parts(term.typed)} <= own:
        ledger.take_terms(request.names if not models else ())  # an unknown model's name can be any words
        ledger.take_terms(term for gpu in request.gpus for term in gpu.terms)
        return Answer([_lead(model, serving) for model in models], ledger.unused, NOT_HERE)
    models = _published_in_precision_first(models, said, serving.get("dtype", ""))
    ledger.take_terms(term for term in bare if set(_parts(term.typed)) <= own)
    ledger.take_terms(training := request.named(_TRAINING))
    with_models = Survey.objects.current().filter(archive__in=SurveyLookups.objects.values("archive"))
    timed = list(with_models.filter(table_name="gemm")) if request.gpus else []
    surveys = {gpu.value: survey_on(timed, ledger.take(gpu)) for gpu in request.gpus[:MAX_GPUS]}
    slugs = list(dict.fromkeys(survey.gpu_slug for survey in surveys.values() if survey))
    asked = [serving | {"gpu": slug} for slug in slugs] or [serving]
    leads = [_lead(models[0], one) for one in asked]
    answer = Answer([*leads, *(_lead(model, asked[0]) for model in models[1:])], ledger.unused)
    first, *others = (_unsaid(model, said) - {"bf16", "fp8", "nvfp4"} for model in models)
    if any(not first <= other for other in others):
        answer.differs = f"Several models have that name. This is {models[0].name}."
    if lacking := [name.upper() for name, survey in surveys.items() if survey is None]:
        answer.differs = f"This site lacks the timings to estimate a model on the {in_words(lacking)}."
    if training:
        answer.differs = "This site estimates serving a model, and not training it."
    if slugs or not lacking:
        tables = "|".join(_STEP_TABLES[word] for word in sorted(request.words & _STEP_TABLES.keys()))
        answer.complete = partial(_attach_pages, answer, models[0], asked, tables, _asks_for_room(request))
    return answer


def _published_in_precision_first(models: list[_Model], said: list[str], precision: str) -> list[_Model]:
    """Put first the first model's checkpoint in that precision, if it has one. Its scales decide which kernels run."""
    wanted = _unsaid(models[0], said) | {precision.removesuffix("_block")}
    return sorted(models, key=lambda model: _unsaid(model, said) != wanted)


def _lead(model: _Model, serving: dict[str, Any]) -> Lead:
    return Lead(kind="model", name=model.name, url=reverse("model", args=[model.slug], query=serving))


def _serving(request: Request, ledger: Ledger) -> dict[str, Any]:
    """Return the parameters of a model's page, all but the GPU."""
    batch, length = ledger.take_size("batch"), ledger.take_size("seq")
    # To a GEMM or to the experts, a number of tokens is how many they get at once.
    if not batch and request.serving_phase != "prefill" and {"gemm", "moe"} & set(map(_STEP_TABLES.get, request.words)):
        batch = ledger.take_size("tokens")
    else:
        length = length or ledger.take_size("tokens")
    length = length or ledger.take(
        max((one for one in request.numbers if one.value > 999), key=lambda one: one.value, default=None)
    )
    output, experts = ledger.take_size("output"), ledger.take_size("ep")
    counts = [count for count in (ledger.take_size("tp"), experts) if count]
    if (gpus := request.sizes.get("gpus")) and counts[:1] in ([], [gpus.value.exact]):
        counts.append(ledger.take(gpus).exact)
    ledger.take(request.phase)
    stated = {
        "phase": request.serving_phase,
        "batch": batch,
        "prompt" if output else "context": length,
        "output": output,
        "tp": next(iter(counts), 1 if request.is_one_gpu else None),
        "split": "expert" if experts else None,
        "dtype": ledger.take(request.precision),
        "cache": ledger.take(request.cache) if request.cache and request.cache.value in ("fp8", "bf16") else None,
    }
    if request.gpus:
        ledger.take_terms(term for maker in request.makers for term in maker.terms)
    return {name: value for name, value in stated.items() if value}


def _asks_for_room(request: Request) -> bool:
    """Return whether it asks for the largest batch that fits."""
    is_superlative = request.words & {"max", "maximum", "largest", "biggest"}
    return bool(is_superlative and request.words & {"batch", "concurrency"}) and "batch" not in request.sizes


def _room_if_full(page: ModelPage) -> int:
    """Return how many of a page's requests fit, or 0 if all of them do."""
    return page.memory.requests_that_fit if page.memory and not page.memory.fits else 0


def _attach_pages(answer: Answer, model: _Model, asked: list[dict[str, Any]], tables: str, wants_room: bool) -> None:
    """Give each lead its page, and the names of its steps whose tables fit the pattern `tables`."""
    stored = public_model(model.slug)

    def page_for(serving: dict[str, Any]) -> ModelPage:
        query = ServingQuery.model_validate(serving)
        return page_of_model(stored.name, stored.slug, stored.configuration, query, with_choices=False)

    for lead, serving in zip(answer.leads, asked, strict=False):
        try:
            page = page_for(serving | {"batch": 1} if wants_room else serving)
            where = serving | {"tp": page.serving.tp}
            room = 0
            if page.best and wants_room:
                room = _room_if_full(page_for(where | {"batch": MAX_BATCH}))
            elif page.best and not page.can_serve:
                room = _room_if_full(page)
            if room and "batch" not in serving:  # the usual batch is no part of the question
                page, lead.url = page_for(where | {"batch": room}), _lead(model, where | {"batch": room}).url
                lead.label = f"It fits, with room for {room:,} such request{'s' if room > 1 else ''} at once."
        except (InvalidFields, NotFound, ValidationError):
            answer.differs = "No estimate can be made for that set-up. The model’s page says why."
            continue
        lead.model = page
        lead.steps = [step.name for step in page.steps if tables and re.search(tables, step.table or "")]
