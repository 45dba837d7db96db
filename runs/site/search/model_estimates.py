"""Gives a search's leads a model's estimates: in the frameworks, at the batch and on the GPU that it asks about."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from django.urls import reverse
from pydantic import ValidationError

from runs.refusals import InvalidFields, NotFound
from runs.replies.search import Lead
from runs.replies.serving import MAX_BATCH, ModelPage, ServingQuery
from runs.site.search.answers import FRAMEWORK_BY_WORD, Answer
from runs.site.search.model_names import ModelName
from runs.site.search.request import Request
from runs.site.search.words import words_of
from runs.site.serving.errors import setup_margin
from runs.site.serving.pages import page_of_model, public_model
from runs.text.wording import in_words

Parameters = dict[str, Any]  # of a model's page
PageFor = Callable[..., ModelPage]

# The surveys' tables that a question about one of a model's kernels means.
STEP_TABLES = dict.fromkeys(("gemm", "linear", "projection"), "gemm") | dict.fromkeys(("moe", "experts"), "moe")
STEP_TABLES |= {"attention": "attention|mla|dsa", "mla": "mla|dsa"}


def lead_to(model: ModelName, serving: Parameters) -> Lead:
    return Lead(kind="model", name=model.name, url=reverse("model", args=[model.slug], query=serving))


def frameworks_in(texts: Iterable[str]) -> set[str]:
    return {FRAMEWORK_BY_WORD[word] for text in texts for word in words_of(text) if word in FRAMEWORK_BY_WORD}


def attach_pages(answer: Answer, model: ModelName, asked: list[Parameters], request: Request) -> None:
    """Give each of the first leads the page for its set-up, and tell the answer what could not be estimated."""
    stored, frameworks = public_model(model.slug), _frameworks_meant(request)
    tables = "|".join(STEP_TABLES[word] for word in sorted(request.words & STEP_TABLES.keys()))

    def page_for(serving: Parameters, *, with_choices: bool = False) -> ModelPage:
        query = ServingQuery.model_validate(serving)
        return page_of_model(
            stored.name, stored.slug, stored.configuration, query, with_choices=with_choices, frameworks=frameworks
        )

    is_on_one_gpu = len({serving.get("gpu") for serving in asked}) == 1
    wants_room = _asks_for_room(request)
    shared: Parameters = {}
    for lead, own in zip(answer.leads, asked, strict=False):
        try:
            if request.asks_which_gpu and len(asked) == 1:
                page, serving, lead.label = _on_best_gpu(page_for, own)
            else:
                page, serving, lead.label = _at_a_batch_that_fits(page_for, shared | own, wants_room)
        except (InvalidFields, NotFound, ValidationError):
            answer.differs = "No estimate can be made for that set-up. The model’s page says why."
            continue
        if is_on_one_gpu and page.can_serve and not wants_room:
            # The others differ from it only in what was asked, so that the times can be compared.
            shared = {"gpu": page.serving.gpu, "tp": page.serving.tp, "batch": page.serving.batch}
        lead.model, lead.url, lead.frameworks = page, lead_to(model, serving).url, sorted(frameworks)
        lead.steps = [step.name for step in page.steps if tables and re.search(tables, step.table or "")]
        if request.asks_which_gpu and page.can_serve and not page.choices:
            answer.differs = "This is on one GPU. Name up to four to compare them in this way."
        lacking = [one.name for one in page.frameworks if one.framework in frameworks and not one.ns]
        if lacking and page.can_serve and not request.excluded:
            answer.differs = f"There is no estimate for {in_words(lacking)} in this set-up."


def _frameworks_meant(request: Request) -> set[str]:
    """Return the frameworks that the answer is to be about, or none for whichever is fastest."""
    named = set() if request.asks_for_better else frameworks_in(request.words)
    excluded = frameworks_in(one.value for one in request.excluded)
    return (named or set(FRAMEWORK_BY_WORD.values())) - excluded if excluded else named


def _asks_for_room(request: Request) -> bool:
    """Return whether it asks for the largest batch that fits."""
    is_superlative = request.words & {"max", "maximum", "largest", "biggest"}
    return bool(is_superlative and request.words & {"batch", "concurrency"}) and "batch" not in request.sizes


def _room_if_full(page: ModelPage) -> int:
    """Return how many of a page's requests fit, or 0 if all of them do."""
    return page.memory.requests_that_fit if page.memory and not page.memory.fits else 0


def _at_a_batch_that_fits(
    page_for: PageFor, serving: Parameters, wants_room: bool
) -> tuple[ModelPage, Parameters, str | None]:
    """Return a page, its parameters and a label. The usual batch is no part of a question, so it gives way."""
    page = page_for(serving | {"batch": 1} if wants_room else serving)
    where, room = serving | {"tp": page.serving.tp}, 0
    if page.best and wants_room:
        room = _room_if_full(page_for(where | {"batch": MAX_BATCH}))
    elif page.best and not page.can_serve:
        room = _room_if_full(page)
    if not room or "batch" in serving:
        return page, serving, None
    label = f"It fits, with room for {room:,} such request{'s' if room > 1 else ''} at once."
    return page_for(where | {"batch": room}), where | {"batch": room}, label


def _on_best_gpu(page_for: PageFor, serving: Parameters) -> tuple[ModelPage, Parameters, str | None]:
    """Return the same, on the GPU that gives the most tokens a second for each, with the others as its choices."""
    usual = page_for(serving, with_choices=True)
    choices = [one for one in usual.choices if one.dtype == usual.serving.dtype]
    if not choices:
        return usual, serving, None
    best, *others = choices
    serving = serving | {"gpu": best.gpu, "tp": best.tp}
    page = page_for(serving)
    page.choices = choices
    least = best.tokens_per_second_per_gpu / (1 + setup_margin(usual.accuracy))
    label = f"In {best.dtype}, the {best.gpu_name} gives the most tokens a second for each GPU."
    if tied := [one.gpu_name for one in others if one.tokens_per_second_per_gpu >= least]:
        label += f" Within the estimates’ error, so may the {in_words(tied)}."
    return page, serving, label
