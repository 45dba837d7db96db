"""A run's own code, beside its problem's."""

from typing import NamedTuple

from pydantic_core import from_json

from runs.replies.run import RunRecord
from runs.site.browse.definitions import curated_code
from runs.site.models import Artifact, Definition, Run


def held_code(digest: str | None) -> str | None:
    """For a run that has `has_code`. Any other may only be naming someone else's file."""
    held = Artifact.objects.filter(digest=digest).first() if digest else None
    return held.text() if held else None


def problem_code(definition_digest: str) -> str | None:
    canonical = Definition.objects.filter(digest=definition_digest).values_list("canonical", flat=True).first()
    reference = from_json(canonical)["spec"].get("reference", {}).get("artifact") if canonical else None
    if not reference:
        return None
    if code := curated_code(reference["digest"]):
        return code
    # A contributor's reference comes as the code of its baselines.
    runs = Run.objects.public().filter(group__workload__definition__digest=definition_digest)
    brought = runs.filter(version__code_digest=reference["digest"], facts__contains='"hasCode":true')
    return held_code(reference["digest"]) if brought.exists() else None


class CodePair(NamedTuple):
    kernel: str | None
    problem: str | None


def code_of(record: RunRecord) -> CodePair:
    digest = next((item.digest for item in record.artifacts if item.role == "source_code"), None)
    return CodePair(held_code(digest), problem_code(record.operation.digest))
