"""Answers with the best known timing of the kernel family that a request names."""

import math
from itertools import combinations
from typing import Any

from pydantic import ValidationError

from runs.evidence.families import FAMILIES
from runs.evidence.families.base import PLAIN, PRECISIONS, Family
from runs.evidence.gpus import KnownGpu, gpus_meant
from runs.refusals import InvalidFields
from runs.replies.kernels import FamilyAnswer
from runs.replies.search import Lead
from runs.site.kernels.answers import answer_to
from runs.site.kernels.candidates import Wanted
from runs.site.kernels.queries import MAKERS, FamilyQuery, dtype_named
from runs.site.kernels.questions import Question, gpu_link
from runs.site.search.answers import FRAMEWORKS, Answer, Ledger
from runs.site.search.filler import is_everyday
from runs.site.search.request import Request
from runs.site.search.surveys import product_sizes
from runs.site.search.terms import Term
from runs.site.search.words import words_of
from runs.site.serving.deployments import GPU_COUNTS
from runs.site.surveys.tables import TYPES
from runs.text.wording import in_words

MAX_NAME_WORDS = 4
SHORTEST_UNNAMED_LENGTH = 2048  # of an attention's sizes, only its length is this large
MAX_FILTER_WIDTH = 11  # a shape that is no wider is a convolution's filter, and not its input
# Each name's family, and what else it says.
NAMES: dict[str, tuple[str, dict[str, Any]]] = {word: (one.slug, {}) for one in FAMILIES.values() for word in one.words}
NAMES |= {
    "conv1d": ("conv", {"variant": "1d"}),
    "conv2d": ("conv", {"variant": "plain"}),
    "conv3d": ("conv", {"variant": "3d"}),
    "fusedaddrmsnorm": ("rmsnorm", {"variant": "residual"}),
    "flinear": ("gemm", {}),
    "scaledgemm": ("gemm", {}),
    "gatedactivation": ("activation", {}),
    "gemv": ("gemm", {"m": 1}),
    "groupedqueryattention": ("attention", {}),
    "hgemm": ("gemm", {"dtype": "fp16"}),
    "linear": ("gemm", {}),
    "logsoftmax": ("softmax", {"variant": "log"}),
    "multiheadattention": ("attention", {}),
    "scaleddotproductattention": ("attention", {}),
    "sgemm": ("gemm", {"dtype": "fp32"}),
}
# The family's sizes that each kind of named size can stand for. The first that a family has is used.
_SIZES = {
    "hidden": ("width",),
    "vocab": ("width",),
    "tokens": ("rows", "m", "kv_len"),
    "batch": ("tokens", "rows", "m"),
    "seq": ("kv_len", "rows"),
    "in_features": ("k",),
    "out_features": ("n",),
    "tp": ("gpus",),
    "b": ("batch",),
    "d": ("head_dim",),
    "e": ("experts",),
    "h": ("width", "hidden", "heads"),
    "v": ("width",),
}
# A question may spell these out, and they are true of every timing of the family.
_ALWAYS_TRUE = {
    "attention": {"self", "attention", "kv", "cache"},
    "mla": {"attention", "deepseek", "kv", "cache"},
    "moe": {"fused", "expert", "experts"},
    "gemm": {"dense", "gemm"},
    "rope": {"embedding", "embeddings"},
    "cross-entropy": {"loss"},
    "activation": {"activation"},
    "all-reduce": {"message", "messages", "payload"},
}
# These name a kernel where its title has them. Other words of a title, such as `fused`, are there by chance.
_BACKENDS = {"cublas", "cutile", "cutlass", "deepgemm", "eager", "hipblaslt", "inductor", "marlin", "triton", "trtllm"}


def _family_in(request: Request) -> tuple[Family, dict[str, Any], list[Term]] | None:
    """Return the family with the longest name among the request's, what else that says, and its terms."""
    spans = (request.names[start:end] for start, end in combinations(range(len(request.names) + 1), 2))
    found = []
    for terms in (terms for terms in spans if len(terms) <= MAX_NAME_WORDS):
        if (said := "".join(word for term in terms for word in words_of(term.typed))) in NAMES:
            found.append((NAMES[said][0] != "mla", said == "linear", -len(terms), said, terms))
    if not found:
        return (FAMILIES["gemm"], {}, []) if request.sizes.keys() >= {"m", "n", "k"} else None
    *_, said, terms = min(found, key=lambda one: one[:3])
    return FAMILIES[NAMES[said][0]], dict(NAMES[said][1]), terms


def family_answer(request: Request, operations: set[str], within: float) -> Answer | None:
    """Return the family's answer. Return None unread if it has to be further from the request than `within`.

    `operations` has the terms, as typed, that the catalogue knows only as words of operations' names.
    """
    if not (named := _family_in(request)):
        return None
    (family, asked, terms), ledger = named, Ledger(request)
    ledger.take_terms([*terms, *request.named(_ALWAYS_TRUE.get(family.slug, set()))])
    asked |= _gpus(request, ledger) | _kind(family, request, ledger)
    asked |= _sizes(family, request, ledger)
    if "window" in asked:
        ledger.take_terms(request.named({"sliding", "window", "windowed", "local", "swa"}))
    if "elements" in family.sizes and "elements" not in asked and (size := ledger.take_size("bytes")):
        asked["elements"] = round(size / PRECISIONS[dtype_named(asked.get("dtype", family.usual_dtype))].input)
    if "kv_len" in asked and asked.get("pass") != "decode":
        asked.setdefault("q_len", asked["kv_len"])
    not_libraries = [typed for typed in ledger.unused if typed in operations and not _may_be_library(typed)]
    if len(not_libraries) > within:
        return None
    try:
        question = Question(family, FamilyQuery.model_validate(asked))
        if libraries := _libraries(question, request, ledger, not_libraries):
            asked |= libraries
            question = Question(family, FamilyQuery.model_validate(asked))
            if gpu := _gpu_that_compares(question):
                question = Question(family, FamilyQuery.model_validate(asked | {"gpu": gpu_link(gpu).slug}))
        answers = [answer_to(question)]
        if dtype := _second_type(family, request, ledger, asked.get("dtype", "")):
            answers.append(answer_to(Question(family, FamilyQuery.model_validate(asked | {"dtype": dtype}))))
    except (InvalidFields, ValidationError):
        return None
    differs = answers[0].why_none or _untimed_libraries(question) or _other_variant(question) or _no_comparison(answers)
    return Answer(list(map(_lead, answers)), ledger.unused, differs, is_near=bool(not_libraries))


def _lead(answer: FamilyAnswer) -> Lead:
    name = f"{answer.name} on the {answer.gpu.name}" if answer.gpu else answer.name
    name += f" and the {answer.against.gpu.name}" if answer.against else ""
    return Lead(kind="kernel", name=name, url=answer.url, label=answer.kind and answer.kind.label, kernel=answer)


def _second_type(family: Family, request: Request, ledger: Ledger, first: str) -> str | None:
    """Return the type that it compares the first with, as in `nvfp4 vs fp8`, but not `fp8 inputs, bf16 output`."""
    if not request.compares:
        return None
    caches = [request.cache] if request.cache and "kv_len" in family.sizes else []
    second = next((one for one in (*request.dtypes, *caches) if _type_of(one.value) not in (first, None)), None)
    return _type_of(ledger.take(second)) if first and second else None


def _type_of(stated: str) -> str | None:
    """Return a type as a family's page takes it, or None if it takes no such type."""
    if (dtype := dtype_named(stated)) not in PRECISIONS:
        return None
    return stated if stated in TYPES and TYPES[stated].detail else dtype


def _no_comparison(answers: list[FamilyAnswer]) -> str:
    """Return a sentence if two types' answers are not two times of one workload."""
    if len(answers) == 1:
        return ""
    first, second = answers
    if second.why_none:
        return second.why_none
    return "" if first.is_one_size else "Each type is at its own best size. State all sizes to compare their times."


def _lacking_on(question: Question, gpu: KnownGpu) -> list[str]:
    """Return the libraries that it names and that have no sound timing among the rows on a GPU."""
    named = question.query.libraries
    return [name for name in named if not any(row.gpu == gpu and row.is_called(name) for row in question.rows)]


def _gpu_that_compares(question: Question) -> KnownGpu | None:
    """Return a GPU on which all its libraries were timed, if it compares some and leaves the GPU open."""
    if question.gpu or len(question.query.libraries) < 2:
        return None
    return next((row.gpu for row in question.rows if not _lacking_on(question, row.gpu)), None)


def _untimed_libraries(question: Question) -> str:
    """Return a sentence if some of the libraries that it compares have no timing beside the best one."""
    lacking = in_words([f"“{name}”" for name in _lacking_on(question, question.rows[0].gpu)])
    return f"No sound timing by {lacking} fits, so this is no comparison." if lacking else ""


def _other_variant(question: Question) -> str:
    """Return a sentence if it means the plain computation, and only another variant was timed."""
    family, kind = question.family, question.kind
    if not kind or question.query.variant or family.variants.get(PLAIN) != "" or kind.variant == PLAIN:
        return ""
    return f"Here {family.name} was timed only {family.variants[kind.variant]}."


def _may_be_library(typed: str) -> bool:
    return any(word in _BACKENDS | FRAMEWORKS or word.startswith("flash") for word in words_of(typed))


def _gpus(request: Request, ledger: Ledger) -> dict[str, Any]:
    known = [gpu for gpu in request.gpus if gpus_meant(gpu.value)]
    slugs = list(dict.fromkeys(gpu_link(gpus_meant(ledger.take(gpu))[0]).slug for gpu in known))
    makers = list(map(ledger.take, request.makers))
    if len(slugs) == 2:
        return {"gpu": slugs[0], "against": slugs[1]}
    generations = [name for name in makers if name not in MAKERS]
    return {"gpu": ",".join(slugs or generations or makers) or None}


def _kind(family: Family, request: Request, ledger: Ledger) -> dict[str, Any]:
    """Return the type, pass and mask that it asks for."""
    asked: dict[str, Any] = {}
    if request.dtypes and _type_of(request.dtypes[0].value):
        asked["dtype"] = _type_of(ledger.take(request.dtypes[0]))
    elif request.cache and "kv_len" in family.sizes:
        asked["dtype"] = ledger.take(request.cache)
    if request.passes:
        asked["pass"] = ledger.take(request.passes[0])
    if request.phase and asked.get("pass") in (None, "forward"):
        has_decode = any(row.timed_pass == "decode" for row in family.overview)
        is_decode = ledger.take(request.phase) == "decode"
        if is_decode and has_decode:
            asked["pass"] = "decode"
        elif is_decode and family.usual_bound != "links":
            asked["bound"] = "memory"
        else:
            asked["pass"] = "forward"
    if "causal" in family.sizes:
        if causal := request.named({"causal", "mask", "masked"}):
            asked["causal"] = True
            ledger.take_terms(causal)
        if ledger.take(next((one for one in request.excluded if one.value in ("causal", "mask")), None)):
            asked["causal"] = False
    if "residual" in family.variants and (residual := request.named({"residual"})):
        asked["variant"] = "residual"
        ledger.take_terms([*residual, *request.named({"add", "fused"})])
    return asked


def _sizes(family: Family, request: Request, ledger: Ledger) -> dict[str, Any]:
    """Return the family's sizes that it gives. A range is answered at its upper end, with a curve."""
    sizes = product_sizes(request, ledger) if "k" in family.sizes else {}
    if "rows" in family.sizes and [len(one.value) for one in request.shapes] == [2]:
        sizes["rows"], sizes["width"] = ledger.take(request.shapes[0])
    if "taps" in family.sizes and len(request.shapes) == 1 and max(request.shapes[0].value) <= MAX_FILTER_WIDTH:
        sizes["taps"] = math.prod(ledger.take(request.shapes[0]))
    if "gpus" in family.sizes and len(request.numbers) == 1 and request.numbers[0].value in GPU_COUNTS:
        sizes["gpus"] = ledger.take(request.numbers[0])
    for kind, said in request.sizes.items():
        meanings = (
            (*_SIZES.get(kind, ()), kind) if (kind, family.slug) == ("batch", "gemm") else (kind, *_SIZES.get(kind, ()))
        )
        name = next((name for name in meanings if name in family.sizes and name not in sizes), None)
        if name and said.value.high:
            sizes[name] = ledger.take(said).high
    lengths = [one for one in request.numbers if one.value >= SHORTEST_UNNAMED_LENGTH]
    if "kv_len" in family.sizes and "kv_len" not in sizes and len(lengths) == 1:
        sizes["kv_len"] = ledger.take(lengths[0])
    return sizes


def _libraries(question: Question, request: Request, ledger: Ledger, not_libraries: list[str]) -> dict[str, Any]:
    """Return the parameters for the libraries that it names or rules out, among those that the family has."""
    named = [term for term in request.names if term not in ledger.used and not is_everyday(term.typed)]
    named = [term for term in named if term.typed not in not_libraries]
    excluded = [one for one in request.excluded if one.terms[0] not in ledger.used]
    if question.query.against or not (named or excluded):
        return {}
    known = list(question.finder.describe(question.finder.leaders(Wanted(question.family))).values())
    makers = {word for row in known for word in words_of(f"{row.kernel.library} {row.source.slug}")} | _BACKENDS
    named = [term for term in named if words_of(term.value)[0] in makers or term.value.startswith("flash")]
    wanted = [term for term in named if any(row.is_called(term.value) for row in known)]
    unwanted = [ledger.take(one) for one in excluded if any(row.is_called(one.value) for row in known)]
    ledger.take_terms(wanted)
    if request.asks_for_better:  # what it names is to be beaten, by any library
        wanted = []
    asked = {"library": ",".join(term.value for term in wanted), "without": ",".join(unwanted)}
    return {name: names for name, names in asked.items() if names}
