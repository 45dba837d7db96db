"""The files that manifests name, and the evidence levels that rest on holding them."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from runs.catalog.batches import batches
from runs.evidence.levels import EvidenceLevel, evidence_level, operator_key
from runs.manifests import digest_of_bytes
from runs.models import Artifact, Rerun, Run, Source
from runs.models.runs import RunQuerySet


def keep_artifacts(source: Source, files: Iterable[bytes]) -> None:
    """Keeps files by their digests. Call this inside `public_write`: code can complete a run's evidence."""
    given = {digest_of_bytes(content): content for content in files}
    for digests in batches(given):
        added = set(digests) - _held(digests)
        for digest in added:
            name = default_storage.save(f"artifacts/{digest.removeprefix('sha256:')}", ContentFile(given[digest]))
            Artifact.objects.create(digest=digest, size_bytes=len(given[digest]), file=name, source=source)
        derive_levels(Run.objects.filter(version__code_digest__in=added).exclude(samples_digest=""))


def _held(digests: Collection[str]) -> set[str]:
    return set(Artifact.objects.filter(digest__in=digests).values_list("digest", flat=True))


def derive_levels(runs: RunQuerySet) -> None:
    for run_id, level, reverified_at in true_levels(runs):
        Run.objects.filter(pk=run_id).update(evidence=level, reverified_at=reverified_at)


def true_levels(runs: RunQuerySet) -> Iterator[tuple[int, EvidenceLevel, datetime | None]]:
    """Only samples that came with a run count for it, so naming someone else's file earns nothing."""
    for run_id, samples, code in runs.values_list("pk", "samples_digest", "version__code_digest"):
        agreeing = list(Rerun.objects.agreeing().filter(original=run_id).values_list("runner__operator", "finished_at"))
        operators = {operator_key(operator) for operator, _ in agreeing}
        is_code = not Run.objects.exclude(samples_digest="").filter(samples_digest=code).exists()
        level = evidence_level(held=is_code and len(_held([samples, code])) == 2, agreeing_operators=len(operators))
        yield run_id, level, max((at for _, at in agreeing if at), default=None)
