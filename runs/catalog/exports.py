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
from runs.catalog.set_archives import write_archive, write_runs, write_table
from runs.hooks import cautions_changed
from runs.importers.inputs import InputFile
from runs.models import Export, SetVersion
from runs.models.exports import CATALOGUE, SET_ARCHIVE, SET_RUNS, SET_TABLE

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
SET_FILES = {SET_RUNS: write_runs, SET_ARCHIVE: write_archive, SET_TABLE: write_table}


def retire_exports() -> None:
    """Call this inside a write that withdraws a run, or changes its cautions."""
    Export.objects.retire()
    cautions_changed.send(Export)


def servable_export(name: str = CATALOGUE, version: SetVersion | None = None) -> Export | None:
    """One whose file has gone missing is as good as none, and so is built again."""
    built = Export.objects.filter(name=name, version=version, is_retired=False).exclude(digest="")
    export = built.order_by("pk").last()
    return export if export and export.file.storage.exists(export.file.name) else None


def is_due(export: Export | None) -> bool:
    if export is None:
        return True
    is_old = export.revision != current_revision() and timezone.now() - export.built_at > REBUILD_AFTER
    return is_old and export.version_id is None  # any change to a set's runs retires its files at once


def build_export(advance: Callable[[int], None], name: str = CATALOGUE, version: SetVersion | None = None) -> None:
    with exclusive_write():
        export = Export.objects.create(name=name, version=version, revision=current_revision())
    with TemporaryFile() as stream:
        count = SET_FILES[name](version, stream, advance) if version else EXPORTS[name].write(stream, advance)
        stored = export.file.storage.save(f"exports/{export.pk}-{name}", File(stream))
    made = InputFile("", partial(export.file.storage.open, stored))
    Export.objects.filter(pk=export.pk).update(file=stored, runs=count, digest=made.digest, size_bytes=made.size)
    for older in Export.objects.filter(name=name, version=version, pk__lt=export.pk):
        older.file.delete(save=False)
        older.delete()
