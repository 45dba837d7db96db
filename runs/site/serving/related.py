"""Adds the catalogue's runs of a model to that model's page."""

import re

from runs.replies.serving import ModelPage, RelatedRuns, Serving
from runs.site.catalog.groups import group_summaries
from runs.site.search.candidates import candidates
from runs.site.search.terms import read_terms
from runs.site.search.vocabulary import meanings_of, public_names
from runs.site.serving.pages import page_of_model, public_model

RELATED_SHOWN = 3


def model_page(slug: str, query: Serving) -> ModelPage:
    model = public_model(slug)
    page = page_of_model(model.name, slug, model.configuration, query)
    name, ids = related_groups(model.name)
    if groups := list(group_summaries(ids[:RELATED_SHOWN]).values()) if ids else []:
        page.related = RelatedRuns(query=name, total=len(ids), groups=groups)
    return page


def _catalogue_names(name: str) -> list[str]:
    """Return the names that the catalogue may have for a model.

    For Llama 3.1 8B they are `llama-3.1-8b`, and `llama-3-8b`, whose layers are the same.
    """
    bare = re.sub(r"(?i)^(meta|nvidia)-|-(instruct|base|thinking|fp8|nvfp4|bf16|v0)\b.*", "", name.partition("/")[2])
    return list(dict.fromkeys([bare.lower(), re.sub(r"(?<=llama-3)\.[0-9]", "", bare.lower())]))


def related_groups(model_name: str) -> tuple[str, list[int]]:
    """Return the query that finds the catalogue's groups for a model, and those groups' ids."""
    for name in _catalogue_names(model_name):
        meanings = meanings_of(read_terms(name), public_names())
        readings = [term for ways in meanings[:1] for term in ways if term.kind in ("operation", "setting")]
        if ids := list(dict.fromkeys(row.id for term in readings for row in candidates([term])[0])):
            return name, ids
    return "", []
