"""Stores the files that manifests name, and derives the evidence levels that depend on having them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from kernelindex.writes import exclusive_write, invalidate_page_cache
from runs.evidence.levels import EvidenceLevel, evidence_level, operator_key
from runs.manifests import digest_of_bytes
from runs.site.batches import batches
from runs.site.models import Artifact, Rerun, Run, Source
from runs.site.models.runs import RunQuerySet
from runs.site.models.sources import SourceKind
from runs.site.sets.boards import retire_set_files


class StoredFile(NamedTuple):
    name: str  # in the storage
    size: int


def write_artifacts(files: Iterable[bytes]) -> dict[str, StoredFile]:
    """Write the files to storage, and return their names and sizes by digest.

    Call this before taking the write lock. A file that is there already is not written again.
    """
    written = {}
    for digest, content in {digest_of_bytes(content): content for content in files}.items():
        name = f"artifacts/{digest.removeprefix('sha256:')}"
        if not (default_storage.exists(name) and default_storage.size(name) == len(content)):
            name = default_storage.save(name, ContentFile(content))
        written[digest] = StoredFile(name, len(content))
    return written


def register_artifacts(source: Source, written: Mapping[str, StoredFile]) -> None:
    """Create the `Artifact` rows for files that are already in storage.

    Call this under the write lock, since new code can raise a run's evidence level.
    """
    for digests in batches(written):
        uncurated = Artifact.objects.filter(digest__in=digests).exclude(source__kind=SourceKind.CURATED)
        # A curated source takes over any of its files that another source brought first.
        if source.kind == SourceKind.CURATED and uncurated.update(source=source):
            invalidate_page_cache()
        if added := set(digests) - _stored_digests(digests):
            Artifact.objects.bulk_create(
                Artifact(digest=digest, file=written[digest].name, size_bytes=written[digest].size, source=source)
                for digest in added
            )
            derive_levels(Run.objects.filter(version__code_digest__in=added).exclude(samples_digest=""))
            invalidate_page_cache()


def keep_artifacts(source: Source, files: Iterable[bytes]) -> None:
    """Write the files to storage, then create their rows under the write lock."""
    written = write_artifacts(files)
    with exclusive_write():
        register_artifacts(source, written)


def _stored_digests(digests: Collection[str]) -> set[str]:
    """Return those of the digests that have an `Artifact` row."""
    return set(Artifact.objects.filter(digest__in=digests).values_list("digest", flat=True))


def derive_levels(runs: RunQuerySet) -> None:
    """Recompute and store these runs' evidence levels, and retire the files of the sets that contain them."""
    for run_id, level, reverified_at in earned_levels(runs):
        Run.objects.filter(pk=run_id).update(evidence=level, reverified_at=reverified_at)
    retire_set_files(pk__in=runs.values("pk"))


def earned_levels(runs: RunQuerySet) -> Iterator[tuple[int, EvidenceLevel, datetime | None]]:
    """Yield each run's id, the evidence level that it has earned, and the time of its last agreeing rerun.

    Only samples that came with a run count for it, so naming someone else's file earns nothing.
    """
    for run_id, samples, code in runs.values_list("pk", "samples_digest", "version__code_digest"):
        agreeing = list(Rerun.objects.agreeing().filter(original=run_id).values_list("runner__operator", "finished_at"))
        operators = {operator_key(operator) for operator, _ in agreeing}
        is_code = not Run.objects.exclude(samples_digest="").filter(samples_digest=code).exists()
        level = evidence_level(
            held=is_code and len(_stored_digests([samples, code])) == 2, agreeing_operators=len(operators)
        )
        yield run_id, level, max((at for _, at in agreeing if at), default=None)
