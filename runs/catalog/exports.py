"""The exports that the site keeps ready."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from django.core.files import File
from django.utils import timezone

from kernelindex.revision import current_revision, exclusive_write
from runs.batches import in_order  # noqa: F401 - 0.1.0 had it here
from runs.catalog.export_lines import write_export
from runs.catalog.flat_exports import write_csv, write_parquet
from runs.importers.inputs import InputFile
from runs.models import Export
from runs.models.exports import CATALOGUE

# New runs can wait this long to be exported. A withdrawal, correction or advisory cannot wait at all.
REBUILD_AFTER = timedelta(hours=1)


class ExportFormat(NamedTuple):
    write: Callable[[IO[bytes], Callable[[int], None]], int]
    media_type: str


EXPORTS = {
    "runs.parquet": ExportFormat(write_parquet, "application/vnd.apache.parquet"),
    "runs.csv": ExportFormat(write_csv, "text/csv"),
    CATALOGUE: ExportFormat(write_export, "application/zstd"),
}


def retire_exports() -> None:
    """Call this inside a write that withdraws a run, or changes its cautions."""
    Export.objects.filter(is_retired=False).update(is_retired=True)


def servable_export(name: str = CATALOGUE) -> Export | None:
    return Export.objects.filter(name=name, is_retired=False).exclude(digest="").order_by("pk").last()


def is_due(export: Export | None) -> bool:
    return export is None or (
        export.revision != current_revision() and timezone.now() - export.built_at > REBUILD_AFTER
    )


def build_export(advance: Callable[[int], None], name: str = CATALOGUE) -> None:
    with exclusive_write():
        export = Export.objects.create(name=name, revision=current_revision())
    with TemporaryFile() as stream:
        count = EXPORTS[name].write(stream, advance)
        stored = export.file.storage.save(f"exports/{export.pk}-{name}", File(stream))
    made = InputFile("", partial(export.file.storage.open, stored))
    Export.objects.filter(pk=export.pk).update(file=stored, runs=count, digest=made.digest, size_bytes=made.size)
    for older in Export.objects.filter(name=name, pk__lt=export.pk):
        older.file.delete(save=False)
        older.delete()
