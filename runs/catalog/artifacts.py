"""The files that manifests name, and the evidence levels that rest on holding them."""

from collections.abc import Collection, Iterable

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from pydantic_core import from_json

from runs.catalog.batches import batches
from runs.evidence.levels import EvidenceLevel, evidence_level
from runs.manifests import digest_of_bytes
from runs.manifests.specs.implementation import ImplementationSpec
from runs.manifests.specs.run import RunSpec
from runs.models import Artifact, Run
from runs.models.runs import RunQuerySet


def hold(files: Iterable[bytes]) -> None:
    """Keeps files by their digests. Call this inside `public_write`: code can complete a run's evidence."""
    given = {digest_of_bytes(content): content for content in files}
    for digests in batches(given):
        added = set(digests) - _held(digests)
        for digest in added:
            name = default_storage.save(f"artifacts/{digest.removeprefix('sha256:')}", ContentFile(given[digest]))
            Artifact.objects.create(digest=digest, size_bytes=len(given[digest]), file=name)
        derive_levels(Run.objects.filter(version__code_digest__in=added))


def _held(digests: Collection[str]) -> set[str]:
    return set(Artifact.objects.filter(digest__in=digests).values_list("digest", flat=True))


def derive_levels(runs: RunQuerySet) -> None:
    """Only samples that came with a run count for it, so naming someone else's file earns nothing."""
    waiting = runs.filter(evidence=EvidenceLevel.REPORTED).exclude(samples_digest="")
    columns = ("pk", "samples_digest", "version__code_digest", "canonical", "version__canonical")
    for run_id, samples, code, run, version in waiting.values_list(*columns):
        specs = (
            RunSpec.model_validate(from_json(run)["spec"]),
            ImplementationSpec.model_validate(from_json(version)["spec"]),
        )
        Run.objects.filter(pk=run_id).update(evidence=evidence_level(*specs, _held([samples, code])))
