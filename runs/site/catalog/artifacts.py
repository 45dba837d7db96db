"""The files that manifests name, and the evidence levels that rest on holding them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from kernelindex.writes import exclusive_write, retire_pages
from runs.evidence.levels import EvidenceLevel, evidence_level, operator_key
from runs.manifests import digest_of_bytes
from runs.site.batches import batches
from runs.site.models import Artifact, Rerun, Run, Source
from runs.site.models.runs import RunQuerySet
from runs.site.models.sources import SourceKind
from runs.site.sets.boards import retire_set_files


class Written(NamedTuple):
    name: str  # in the storage
    size: int


def write_artifacts(files: Iterable[bytes]) -> dict[str, Written]:
    """By digest. Call this before taking the write lock. A file that is there already is not written again."""
    written = {}
    for digest, content in {digest_of_bytes(content): content for content in files}.items():
        name = f"artifacts/{digest.removeprefix('sha256:')}"
        if not (default_storage.exists(name) and default_storage.size(name) == len(content)):
            name = default_storage.save(name, ContentFile(content))
        written[digest] = Written(name, len(content))
    return written


def hold_artifacts(source: Source, written: Mapping[str, Written]) -> None:
    """Call this under the write lock: code can complete a run's evidence."""
    for digests in batches(written):
        theirs = Artifact.objects.filter(digest__in=digests).exclude(source__kind=SourceKind.CURATED)
        if source.kind == SourceKind.CURATED and theirs.update(source=source):  # a member brought its file first
            retire_pages()
        if added := set(digests) - _held(digests):
            Artifact.objects.bulk_create(
                Artifact(digest=digest, file=written[digest].name, size_bytes=written[digest].size, source=source)
                for digest in added
            )
            derive_levels(Run.objects.filter(version__code_digest__in=added).exclude(samples_digest=""))
            retire_pages()


def keep_artifacts(source: Source, files: Iterable[bytes]) -> None:
    written = write_artifacts(files)
    with exclusive_write():
        hold_artifacts(source, written)


def _held(digests: Collection[str]) -> set[str]:
    return set(Artifact.objects.filter(digest__in=digests).values_list("digest", flat=True))


def derive_levels(runs: RunQuerySet) -> None:
    for run_id, level, reverified_at in true_levels(runs):
        Run.objects.filter(pk=run_id).update(evidence=level, reverified_at=reverified_at)
    retire_set_files(pk__in=runs.values("pk"))


def true_levels(runs: RunQuerySet) -> Iterator[tuple[int, EvidenceLevel, datetime | None]]:
    """Only samples that came with a run count for it, so naming someone else's file earns nothing."""
    for run_id, samples, code in runs.values_list("pk", "samples_digest", "version__code_digest"):
        agreeing = list(Rerun.objects.agreeing().filter(original=run_id).values_list("runner__operator", "finished_at"))
        operators = {operator_key(operator) for operator, _ in agreeing}
        is_code = not Run.objects.exclude(samples_digest="").filter(samples_digest=code).exists()
        level = evidence_level(held=is_code and len(_held([samples, code])) == 2, agreeing_operators=len(operators))
        yield run_id, level, max((at for _, at in agreeing if at), default=None)
