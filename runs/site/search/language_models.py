"""Answers with a language model's estimate, or says that the model is not here."""

from functools import partial
from typing import Any

from runs.site.models import Survey, SurveyLookups
from runs.site.search.answers import FRAMEWORKS, Answer, Ledger
from runs.site.search.model_estimates import STEP_TABLES, attach_pages, frameworks_in, lead_to
from runs.site.search.model_names import SAME_SHAPE, ModelName, name_parts, nearest_models, spelling_terms, unsaid_parts
from runs.site.search.request import Request
from runs.site.search.surveys import survey_on
from runs.site.serving.quantisation import PRECISIONS
from runs.text.wording import in_words

MAX_GPUS = 4
NOT_HERE = "That model is not here."
# A model's page answers for these.
_LAYER_WORDS = {"gemm", "attention", "moe", "mla", "mlp", "linear", "projection", "block", "transformer", "experts"}
_LAYER_WORDS |= {"cache", "kv", "quantized", "quantised", "checkpoint", "command", "context", "batch", "layers"}
_LAYER_WORDS |= {"concurrency", "biggest"}
_TRAINING = {"train", "training", "pretraining", "finetune", "finetuning", "sft"}


def model_answer(request: Request) -> Answer | None:
    bare = [
        term for term in request.terms if term in request.names or any(term in one.terms for one in request.numbers)
    ]
    ledger, said = Ledger(request), [part for term in bare for part in name_parts(term.typed)]
    models = nearest_models(said) if any(len(part) > 2 and part.isalpha() for part in said) else []
    spelling = spelling_terms(request, models[0].parts[0] if models else "")
    if not spelling:
        return None
    ledger.take_terms([*spelling, *request.named(FRAMEWORKS | _LAYER_WORDS)])
    serving = _serving(request, ledger)
    own = {*models[0].parts, *models[0].publisher, *SAME_SHAPE} if models else set()
    if not {part for term in spelling for part in name_parts(term.typed)} <= own:
        ledger.take_terms(request.names if not models else ())  # an unknown model's name can be any words
        ledger.take_terms(term for gpu in request.gpus for term in gpu.terms)
        return Answer([lead_to(model, serving) for model in models], ledger.unused, NOT_HERE)
    alternatives = _alternatives(request, ledger) if len({gpu.value for gpu in request.gpus}) < 2 else []
    if not any("dtype" in one for one in alternatives):
        models = _published_in_precision_first(models, said, serving.get("dtype", ""))
    ledger.take_terms(term for one in request.excluded if frameworks_in([one.value]) for term in one.terms)
    ledger.take_terms(term for term in bare if set(name_parts(term.typed)) <= own)
    ledger.take_terms(training := request.named(_TRAINING))
    with_models = Survey.objects.current().filter(archive__in=SurveyLookups.objects.values("archive"))
    timed = list(with_models.filter(table_name="gemm")) if request.gpus else []
    surveys = {gpu.value: survey_on(timed, ledger.take(gpu)) for gpu in request.gpus[:MAX_GPUS]}
    slugs = list(dict.fromkeys(survey.gpu_slug for survey in surveys.values() if survey))
    asked = [serving | {"gpu": slug} for slug in slugs] or [serving]
    asked = [asked[0] | one for one in alternatives] or asked
    leads = [lead_to(models[0], one) for one in asked]
    answer = Answer([*leads, *(lead_to(model, asked[0]) for model in models[1:])], ledger.unused)
    first, *others = (unsaid_parts(model, said) - {"bf16", "fp8", "nvfp4"} for model in models)
    if any(not first <= other for other in others):
        answer.differs = f"Several models have that name. This is {models[0].name}."
    if lacking := [name.upper() for name, survey in surveys.items() if survey is None]:
        answer.differs = f"This site lacks the timings to estimate a model on the {in_words(lacking)}."
    if training:
        answer.differs = "This site estimates serving a model, and not training it."
    if slugs or not lacking:
        answer.complete = partial(attach_pages, answer, models[0], asked, request)
    return answer


def _published_in_precision_first(models: list[ModelName], said: list[str], precision: str) -> list[ModelName]:
    """Put first the first model's checkpoint in that precision, if it has one. Its scales decide which kernels run."""
    wanted = unsaid_parts(models[0], said) | {precision.removesuffix("_block")}
    return sorted(models, key=lambda model: unsaid_parts(model, said) != wanted)


def _alternatives(request: Request, ledger: Ledger) -> list[dict[str, Any]]:
    """Return the precisions, types of cache, numbers of GPUs or batches that it compares. A wider type is first."""
    if len(request.precisions) > 1:
        return [{"dtype": name} for name in sorted(map(ledger.take, request.precisions), key=list(PRECISIONS).index)]
    if request.cache and request.asks_if_it_helps:
        return [{"cache": "bf16"}, {"cache": "fp8"}]
    for size, parameter in (("tp", "tp"), ("gpus", "tp"), ("batch", "batch")):
        if (second := request.second_sizes.get(size)) and second.value.exact and request.sizes[size].value.exact:
            return [{parameter: one} for one in sorted({request.sizes[size].value.low, ledger.take(second).low})]
    return []


def _serving(request: Request, ledger: Ledger) -> dict[str, Any]:
    """Return the parameters of a model's page, all but the GPU."""
    batch, length = ledger.take_size("batch"), ledger.take_size("seq")
    # To a GEMM or to the experts, a number of tokens is how many they get at once.
    if not batch and request.serving_phase != "prefill" and {"gemm", "moe"} & set(map(STEP_TABLES.get, request.words)):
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
