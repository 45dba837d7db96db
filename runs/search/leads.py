"""From a query to the surveys and models that it names, and from a model to the catalogue's runs of it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from django.urls import reverse

from kernelindex.revision import current_revision
from runs.importers.aiconfigurator.tables import TABLES, Table, Value
from runs.models import LanguageModel, Survey
from runs.records.groups import group_summaries
from runs.search.candidates import candidates
from runs.search.results import Lead
from runs.search.terms import Term, read_terms
from runs.search.vocabulary import KNOWN_GPU_WORDS, meanings_of, public_names
from runs.search.wanted import WantedShape, WantedSize
from runs.search.words import words_of
from runs.surveys.finding import answers_to, on_gpu
from runs.surveys.judging import Judge
from runs.surveys.layers import PRECISIONS, Serving
from runs.surveys.model_pages import ModelPage, RelatedRuns, page_of_model, public_model
from runs.surveys.pages import completed
from runs.surveys.points import label_of, point_of
from runs.surveys.rows import points_in

MAX_MODELS = 5
RELATED_SHOWN = 3

_TABLES = {
    "mla": ("generation_mla", "context_mla"),
    "attention": ("generation_attention", "context_attention"),
    "moe": ("moe",),
    "gemm": ("gemm",),
}
_PHASES = {"decode": "generation", "generation": "generation", "prefill": "context", "context": "context"}
_SIZES = {"batch": "batch_size", "heads": "num_heads", "kv_heads": "num_key_value_heads", "tokens": "num_tokens"}
_SIZES |= {"hidden": "hidden_size", "experts": "num_experts", "window": "window_size", "seq": "isl"}


def leads_for(terms: Sequence[Term]) -> list[Lead]:
    words = [word for term in terms if term.kind in ("word", "op") for word in words_of(term.value)]
    gpus = [str(term.value) for term in terms if term.kind == "gpu"]
    gpus += [term.value for term in terms if term.kind == "word" and term.value in KNOWN_GPU_WORDS]
    return _to_surveys(terms, words, gpus) + _to_models(terms, gpus)


def _named_sizes(terms: Sequence[Term]) -> dict[str, int]:
    sizes = (term.value for term in terms if isinstance(term.value, WantedSize))
    return {size.name.lower(): size.low for size in sizes if size.name and size.low == size.high and size.low < 2**31}


def _on_named_gpu(surveys: Sequence[Survey], gpus: list[str]) -> Survey | None:
    """Without a name, the usual one."""
    if not gpus:
        return on_gpu(surveys, None) if surveys else None
    return next((one for name in (" ".join(gpus), *gpus) for one in surveys if answers_to(one, name)), None)


def _to_surveys(terms: Sequence[Term], words: list[str], gpus: list[str]) -> list[Lead]:
    tables = next((names for word, names in _TABLES.items() if word in words), ())
    phase = next((_PHASES[word] for word in words if word in _PHASES), "")
    tables = tuple(name for name in tables if name.startswith(phase)) or tables
    every = list(Survey.objects.whole().current().public().filter(table_name__in=tables)) if tables else []
    leads = []
    for table in (TABLES[name] for name in tables):
        if survey := _on_named_gpu([one for one in every if one.table == table], gpus):
            stated = _stated(table, terms)
            url = survey.page_path(stated)
            leads.append(lead := Lead(kind="survey", name=f"{table.title} on {survey.device}", url=url))
            if set(table.scales) <= stated.keys():
                workload = completed(survey, stated)
                rows = points_in(survey, table.named(workload)).get(workload)
                lead.label, lead.point = label_of(survey, workload), point_of(Judge(survey), rows) if rows else None
    return leads


def _stated(table: Table, terms: Sequence[Term]) -> dict[str, Value]:
    stated: dict[str, Value] = {_SIZES.get(name, name): size for name, size in _named_sizes(terms).items()}
    if "context" in stated:
        size = int(stated["context"])
        stated |= {"step": max(size - 1, 0)} if "step" in table.scales else {"isl": size}
    for term in terms:
        if isinstance(term.value, WantedShape) and len(term.value.shape) == 3 and max(term.value.shape) < 2**31:
            stated |= dict(zip("mnk", term.value.shape, strict=True))
        elif precision := _precision(term):
            gemm, experts, cache = PRECISIONS[precision]
            stated |= {"gemm_dtype": gemm, "moe_dtype": experts, "kv_cache_dtype": cache.replace("bf16", "bfloat16")}
    return {name: value for name, value in stated.items() if name in table.columns}


def _precision(term: Term) -> str | None:
    if term.kind != "dtype":
        return None
    typed = term.typed.lower().rpartition(":")[2]
    return next((name for name in (typed, term.value, f"nv{term.value}") if name in PRECISIONS), None)


def _parts(name: str) -> list[str]:
    """`Qwen3-32B` as qwen, 3, 32 and b."""
    return re.findall(r"[a-z]+|[0-9]+(?:\.[0-9]+)?", name.lower())


@lru_cache(maxsize=1)
def _models(revision: int) -> list[tuple[str, str, set[str]]]:
    public = LanguageModel.objects.filter(source__may_redistribute=True).values_list("name", "slug")
    return [(name, slug, set(_parts(name.partition("/")[2] or name))) for name, slug in public]


def _to_models(terms: Sequence[Term], gpus: list[str]) -> list[Lead]:
    # A version, as in `llama 4`, was read as a size.
    typed = [term.typed for term in terms if term.is_bare and term.kind in ("word", "size") and term.value not in gpus]
    asked = {part for text in typed for part in _parts(text)}
    models = _models(current_revision()) if any(len(part) > 2 and part.isalpha() for part in asked) else []
    known = asked & {part for *_, parts in models for part in parts}
    if not any(len(part) > 2 and part in parts and part.isalpha() for part in known for *_, parts in models):
        return []
    sizes = _named_sizes(terms)
    serving: dict[str, Value] = {name: sizes[name] for name in ("batch", "context", "tp") if name in sizes}
    if precision := next(filter(None, map(_precision, terms)), None):
        serving["dtype"] = precision
    if "prefill" in asked:
        serving["phase"] = "prefill"
    if gpus and (survey := _on_named_gpu(list(Survey.objects.current().filter(table_name="gemm")), gpus)):
        serving["gpu"] = survey.gpu_slug
    fitting = sorted((len(parts), name, slug) for name, slug, parts in models if known <= parts)[:MAX_MODELS]
    return [
        Lead(kind="model", name=name, url=reverse("model", args=[slug], query=serving)) for _, name, slug in fitting
    ]


def model_page(slug: str, query: Serving) -> ModelPage:
    model = public_model(slug)
    page = page_of_model(model.name, slug, model.configuration, query)
    name, ids = related_groups(model.name)
    if groups := list(group_summaries(ids[:RELATED_SHOWN]).values()) if ids else []:
        page.related = RelatedRuns(query=name, total=len(ids), groups=groups)
    return page


def _catalogue_names(name: str) -> list[str]:
    """`llama-3.1-8b`, and `llama-3-8b`, whose layers are the same."""
    bare = re.sub(r"(?i)^(meta|nvidia)-|-(instruct|base|thinking|fp8|nvfp4|bf16|v0)\b.*", "", name.partition("/")[2])
    return list(dict.fromkeys([bare.lower(), re.sub(r"(?<=llama-3)\.[0-9]", "", bare.lower())]))


def related_groups(model_name: str) -> tuple[str, list[int]]:
    """The query that finds the catalogue's groups for a model, and their ids."""
    for name in _catalogue_names(model_name):
        meanings = meanings_of(read_terms(name), public_names())
        readings = [term for ways in meanings[:1] for term in ways if term.kind in ("operation", "setting")]
        if ids := list(dict.fromkeys(row.id for term in readings for row in candidates([term])[0])):
            return name, ids
    return "", []
