"""Finds the source code of a run's kernel, and the reference code of its problem."""

from typing import NamedTuple

from pydantic_core import from_json

from runs.replies.run import RunRecord
from runs.site.browse.definitions import curated_code
from runs.site.models import Artifact, Definition, Run


def stored_code(digest: str | None) -> str | None:
    """Return the text of the stored artifact with this digest, whichever source it came from.

    Call this only for a run with `has_code`. Any other run may just be naming the digest of someone else's file.
    """
    held = Artifact.objects.filter(digest=digest).first() if digest else None
    return held.text() if held else None


def problem_code(definition_digest: str) -> str | None:
    """Return a definition's reference code, if a curated source or a public run of it supplied that code."""
    canonical = Definition.objects.filter(digest=definition_digest).values_list("canonical", flat=True).first()
    reference = from_json(canonical)["spec"].get("reference", {}).get("artifact") if canonical else None
    if not reference:
        return None
    if code := curated_code(reference["digest"]):
        return code
    # A contributor's reference code is uploaded as the code of the problem's baseline runs.
    runs = Run.objects.public().filter(group__workload__definition__digest=definition_digest)
    brought = runs.filter(version__code_digest=reference["digest"], facts__contains='"hasCode":true')
    return stored_code(reference["digest"]) if brought.exists() else None


class CodePair(NamedTuple):
    kernel: str | None
    problem: str | None


def code_of(record: RunRecord) -> CodePair:
    digest = next((item.digest for item in record.artifacts if item.role == "source_code"), None)
    return CodePair(stored_code(digest), problem_code(record.operation.digest))
