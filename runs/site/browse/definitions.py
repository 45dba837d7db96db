"""The versions of an operation."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from pydantic import Field
from pydantic_core import from_json

from runs.importers.facts import DefinitionFacts
from runs.replies.base import ApiModel
from runs.replies.values import Pair
from runs.site.catalog.addresses import web_address
from runs.site.models import Artifact, Definition

VERSIONS_SHOWN = 20


class DefinitionRecord(ApiModel):
    digest: str
    chosen: bool
    expression: str | None
    inputs: list[Pair]
    changed_on: date | None
    models: list[str] = Field(description="The ML models that it was taken from, where its source says.")
    reference_url: str | None
    reference_code: str | None = Field(description="The chosen version's, where a curated source's licence allows.")


def definitions_of(groups: Sequence[Any], chosen: int) -> list[DefinitionRecord]:
    """Return the definitions that these groups use, oldest first, always including the one with id `chosen`."""
    ids = list(dict.fromkeys([chosen, *(group.workload__definition for group in groups)]))[:VERSIONS_SHOWN]
    records = []
    for row in Definition.objects.filter(pk__in=ids).order_by("pk"):
        spec = from_json(row.canonical)["spec"]
        reference = spec.get("reference", {}).get("artifact", {})
        records.append(
            DefinitionRecord(
                digest=row.digest,
                chosen=row.id == chosen,
                expression=spec["semantics"].get("expression"),
                inputs=[pair for argument in spec["inputs"] if (pair := _argument(argument))],
                **dict(DefinitionFacts.model_validate_json(row.facts)),
                reference_url=web_address(reference.get("uri")),
                reference_code=curated_code(reference["digest"]) if reference and row.id == chosen else None,
            )
        )
    return records


def curated_code(digest: str) -> str | None:
    """Return the text of the artifact with this digest, if it is stored from a public curated source."""
    held = Artifact.objects.curated().filter(digest=digest).first()
    return held.text() if held else None


def _argument(argument: dict[str, Any]) -> Pair | None:
    """Return an input's name with its dtype and shape, or None for a tensor of unspecified shape."""
    if scalar := argument.get("scalar"):
        return Pair(key=argument["name"], value=scalar["dtype"])
    shape, dtype = argument["tensor"]["shape"], argument["tensor"]["dtype"]
    stated = f"{dtype} [{', '.join(map(str, shape))}]"
    return None if shape == ["unspecified"] else Pair(key=argument["name"], value=stated)
