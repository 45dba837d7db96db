"""Answers with the survey's point that a request names."""

from collections.abc import Sequence

from runs.replies.search import Lead
from runs.replies.surveys import Value
from runs.site.models import Survey
from runs.site.search.answers import FRAMEWORKS, Answer, Ledger
from runs.site.search.request import Request
from runs.site.search.vocabulary import gpu_words
from runs.site.search.words import words_of
from runs.site.serving.quantisation import PRECISIONS
from runs.site.surveys.finding import on_gpu
from runs.site.surveys.judging import SurveyRanker
from runs.site.surveys.kernels import framework_name
from runs.site.surveys.pages import complete_workload
from runs.site.surveys.points import label_of, point_of
from runs.site.surveys.rows import neighbours, points_in
from runs.site.surveys.tables import TABLES
from runs.text.wording import in_words

_ATTENTION = ("generation_attention", "context_attention")
_TABLES: dict[str, tuple[str, ...]] = dict.fromkeys(("gdn", "delta", "deltanet"), ("gdn",))
_TABLES |= {"mla": ("generation_mla", "context_mla"), "moe": ("moe",), "gemm": ("gemm",)}
_TABLES |= dict.fromkeys(("attention", "gqa", "mha", "mqa", "flashattention", "fmha", "sdpa"), _ATTENTION)
_TABLES |= {"expert": ("moe",), "experts": ("moe",), "linear": ("gemm",)}
# What all timings of a table are, which a question may spell out.
_ALWAYS_TRUE = {
    "attention": {"paged", "flash", "kv", "cache"},
    "mla": {"attention", "deepseek"},
    "moe": {"fused", "routing"},
    "gdn": {"gated", "delta", "net", "rule", "linear", "attention"},
}
_PHASES = {"decode": "generation", "prefill": "context"}
_BALANCED = {"balanced", "uniform"}
# The columns that each named size can stand for. The first one that a table has is used.
_COLUMNS = {
    "batch": ("batch_size", "num_tokens", "m"),
    "tokens": ("num_tokens", "m", "isl"),
    "seq": ("isl", "seq_len"),
    "heads": ("num_heads", "num_v_heads"),
    "kv_heads": ("num_key_value_heads",),
    "hidden": ("hidden_size",),
    "inter": ("inter_size",),
    "experts": ("num_experts",),
    "window": ("window_size",),
    "tp": ("tp_size", "moe_tp_size"),
    "ep": ("moe_ep_size",),
    "in_features": ("k",),
    "out_features": ("n",),
    "b": ("batch_size",),
    "d": ("head_dim",),
    "e": ("num_experts",),
    "h": ("hidden_size", "num_heads"),
    "k": ("k", "topk"),
    "m": ("m", "num_tokens"),
    "s": ("isl",),
}


def survey_on(surveys: Sequence[Survey], gpu: str) -> Survey | None:
    """Return the survey on a GPU as someone would type it."""
    said = {"".join(words_of(word)) for word in gpu.split()} - {"80gb"}
    if not any(map(str.isdigit, gpu)):  # a brand or a form alone names no GPU
        return None
    return next((one for one in surveys if gpu == one.gpu_slug or gpu_words(one.device, "") >= said), None)


def survey_answer(request: Request) -> Answer | None:
    """Return a lead to each survey that it names, with the point if it gives enough sizes."""
    tables = next((names for word, names in _TABLES.items() if word in request.words), ())
    phase = request.serving_phase or ("prefill" if "causal" in request.words else "")
    start = _PHASES.get(phase, "")
    tables = tuple(name for name in tables if name.startswith(start)) or tables
    every = list(Survey.objects.whole().current().public().filter(table_name__in=tables)) if tables else []
    answers = []
    for name in tables:
        own = [one for one in every if one.table_name == name]
        if survey := survey_on(own, request.gpus[0].value) if request.gpus else own and on_gpu(own, None):
            answers.append(_answer_from(survey, request))
    if not answers:
        return None
    best = min(answers, key=lambda one: one.distance)
    best.leads += [one.leads[0] for one in answers if one is not best]
    return best


def _answer_from(survey: Survey, request: Request) -> Answer:
    table, ledger = TABLES[survey.table_name], Ledger(request)
    kind, stated = survey.table_name.rpartition("_")[2], _columns(survey, request, ledger)
    own_words = {word for word, names in _TABLES.items() if survey.table_name in names} | _ALWAYS_TRUE.get(kind, set())
    ledger.take_terms(request.named(own_words | FRAMEWORKS | ({"causal"} if "isl" in table.columns else set())))
    for said in (*request.gpus[:1], *request.makers[: len(request.gpus)], request.phase):
        ledger.take(said)
    ledger.take_terms(term for one in request.passes if one.value == "forward" for term in one.terms)
    lead = Lead(kind="survey", name=f"{table.title} on {survey.device}", url=survey.page_path(stated))
    if set(table.scales) <= stated.keys() or len(stated.keys() & set(table.sizes)) > 1:
        workload, ranker = complete_workload(survey, stated), SurveyRanker(survey)
        rows = points_in(survey, table.named(workload)).get(workload)
        lead.label, lead.point = label_of(survey, workload), point_of(ranker, rows) if rows else None
        lead.nearest = [] if rows else [point_of(ranker, near) for near in neighbours(survey, workload).values()][:2]
    return Answer([lead], ledger.unused, _untimed_frameworks(request, survey, lead), is_near=lead.point is None)


def _untimed_frameworks(request: Request, survey: Survey, lead: Lead) -> str:
    """Return a sentence if the request names frameworks that have no timing at the lead's point, or in its survey."""
    if lead.point:
        frameworks = {one.framework for one in lead.point.timings}
    else:
        frameworks = {name for releases in survey.releases.values() for name, _ in releases}
    timed = " ".join(f"{name} {framework_name(name)}" for name in frameworks).lower()
    named = {term.typed: term.value.partition("-")[0] for term in request.named(FRAMEWORKS) if term.value != "llm"}
    lacking = [f"“{typed}”" for typed, name in named.items() if name not in timed]
    return f"No timing by {in_words(lacking)} fits." if lacking else ""


def _columns(survey: Survey, request: Request, ledger: Ledger) -> dict[str, Value]:
    """Return the values that the request gives for the survey's columns."""
    table, stated = survey.table, dict[str, Value]()
    if "k" in table.columns and (product := product_sizes(request, ledger)):
        stated |= product
    for name, said in request.sizes.items():
        columns = [column for column in (*_COLUMNS.get(name, ()), name) if column in table.columns]
        if said.value.exact and columns:
            stated[columns[0]] = ledger.take(said).exact
    if "phase" in table.columns:
        stated |= {"phase": _PHASES[request.serving_phase or "decode"], "part": "recurrence"}
    if "tp_size" in stated:  # each GPU gets its share of DeepSeek's 128 heads
        stated.setdefault("num_heads", max(128 // int(stated["tp_size"]), 1))
    if "step" in table.scales and "isl" in stated:  # in decode, a sequence is its cache and one new token
        stated |= {"step": int(stated["isl"]) - 1, "isl": 1}
    if "phase" not in table.columns and (precision := ledger.take(request.precision)):
        gemm, experts, cache, _ = PRECISIONS[precision]
        gemm = precision if precision == "mxfp4" else gemm  # only a model keeps its other layers in bf16
        stated |= {"gemm_dtype": gemm, "moe_dtype": experts, "kv_cache_dtype": cache.replace("bf16", "bfloat16")}
    if "gemm_dtype" in table.columns and ledger.take(
        next((one for one in request.dtypes if one.value == "int8"), None)
    ):
        is_weight_only = bool(request.words & {"weight", "weights"})
        both_narrow = next((name for name in ("int8", "sq") if name in survey.values["gemm_dtype"]), "int8")
        stated["gemm_dtype"] = "int8_wo" if is_weight_only else both_narrow
    for name, setting in request.settings.items():
        if setting.value in survey.values.get(name, ()):
            stated[name] = ledger.take(setting)
    if request.cache and "kv_cache_dtype" in table.columns:
        stated["kv_cache_dtype"] = ledger.take(request.cache).replace("bf16", "bfloat16")
    for name, term in ((name, term) for name in table.types[:1] for term in request.terms):
        if term.typed.lower() in survey.values[name] and term.typed.lower() != "fp8":  # as the source spells it
            stated[name] = term.typed.lower()
            ledger.take_terms([term])
    if "distribution" in table.columns and (balanced := request.named(_BALANCED)):
        stated["distribution"] = "balanced"
        ledger.take_terms(balanced)
    return {name: value for name, value in stated.items() if name in table.columns}


def product_sizes(request: Request, ledger: Ledger) -> dict[str, int]:
    """Return m, n and k from three numbers, or from two matrices, whichever way round the second is stored."""
    given = request.shapes or request.numbers
    match [one.value for one in given]:
        case [(m, k), (rows, columns)] if k in (rows, columns):
            sizes = m, columns if rows == k else rows, k
        case [(m, n, k)] | [int(m), int(n), int(k)]:
            sizes = m, n, k
        case _:
            return {}
    ledger.take_terms(term for one in given for term in one.terms)
    return dict(zip("mnk", sizes, strict=True))
