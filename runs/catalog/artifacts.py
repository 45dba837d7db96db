"""The files that manifests name, and the evidence levels that rest on holding them."""

from collections.abc import Collection, Sequence

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Q
from pydantic_core import from_json

from runs.evidence.levels import EvidenceLevel, evidence_level
from runs.importers.base import Entry
from runs.manifests.specs.implementation import ImplementationSpec
from runs.manifests.specs.run import RunSpec
from runs.models import Artifact, Run


def _named_by(run: RunSpec, implementation: ImplementationSpec) -> set[str]:
    code = {implementation.source.content_digest} if implementation.source else set()
    return code | {ref.digest for ref in run.artifacts().values()}


def _held(digests: Collection[str]) -> set[str]:
    return set(Artifact.objects.filter(digest__in=digests).values_list("digest", flat=True))


def store_artifacts(entries: Sequence[Entry]) -> tuple[set[str], set[str]]:
    """Returns which of the digests that the entries name are held here, and which of those are new."""
    given = {digest: content for entry in entries for digest, content in entry.artifacts.items()}
    named = {digest for entry in entries for digest in _named_by(entry.run.spec, entry.contestant.revision.spec)}
    held = _held(named)
    added = (named & given.keys()) - held
    for digest in added:
        name = default_storage.save(f"artifacts/{digest.removeprefix('sha256:')}", ContentFile(given[digest]))
        Artifact.objects.create(digest=digest, size_bytes=len(given[digest]), file=name)
    return held | added, added


def rederive_levels(added: Collection[str]) -> None:
    """A file can arrive after a run that names it."""
    naming = Q(samples_digest__in=added) | Q(version__code_digest__in=added)
    waiting = Run.objects.filter(naming, evidence=EvidenceLevel.REPORTED).exclude(samples_digest="")
    for run_id, *canonical in waiting.values_list("pk", "canonical", "version__canonical"):
        run_spec, version_spec = (from_json(text)["spec"] for text in canonical)
        specs = RunSpec.model_validate(run_spec), ImplementationSpec.model_validate(version_spec)
        Run.objects.filter(pk=run_id).update(evidence=evidence_level(*specs, _held(_named_by(*specs))))
