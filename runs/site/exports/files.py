"""The exports that the site keeps ready."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from django.core.files import File
from django.utils import timezone

from kernelindex.writes import current_generation, exclusive_write
from runs.importers.inputs import InputFile
from runs.site.exports.catalogue import write_export
from runs.site.exports.flat_files import write_csv, write_parquet
from runs.site.hooks import cautions_changed
from runs.site.models import Export, SetVersion
from runs.site.models.exports import CATALOGUE

# New runs can wait this long to be exported. A withdrawal, correction or advisory cannot wait at all.
REBUILD_AFTER = timedelta(hours=1)


Writer = Callable[[IO[bytes], Callable[[int], None]], int]  # takes a stream and progress; returns the number of runs


class ExportFormat(NamedTuple):
    write: Writer
    media_type: str


EXPORTS = {
    "runs.parquet": ExportFormat(write_parquet, "application/vnd.apache.parquet"),
    "runs.csv": ExportFormat(write_csv, "text/csv"),
    CATALOGUE: ExportFormat(write_export, "application/zstd"),
}


def retire_exports() -> None:
    """Stop serving every export. Call this inside a write that withdraws a run, or changes its cautions."""
    Export.objects.retire()
    cautions_changed.send(Export)


def servable_export(name: str = CATALOGUE, version: SetVersion | None = None) -> Export | None:
    """Return the newest finished export that is not retired. If its file is missing, return None so it is rebuilt."""
    built = Export.objects.filter(name=name, version=version, is_retired=False).exclude(digest="")
    export = built.order_by("pk").last()
    return export if export and export.file.storage.exists(export.file.name) else None


def is_due(export: Export | None) -> bool:
    """Return whether to build the export: there is none, or it is out of date and older than `REBUILD_AFTER`."""
    if export is None:
        return True
    return export.generation != current_generation() and timezone.now() - export.built_at > REBUILD_AFTER


def build_export(advance: Callable[[int], None], name: str = CATALOGUE) -> None:
    store_export(name, EXPORTS[name].write, advance)


def store_export(name: str, write: Writer, advance: Callable[[int], None], version: SetVersion | None = None) -> None:
    """Write a file of the catalogue, or of a set's version, in place of the earlier one."""
    with exclusive_write():
        export = Export.objects.create(name=name, version=version, generation=current_generation())
    with TemporaryFile() as stream:
        count = write(stream, advance)
        stored = export.file.storage.save(f"exports/{export.pk}-{name}", File(stream))
    made = InputFile("", partial(export.file.storage.open, stored))
    Export.objects.filter(pk=export.pk).update(file=stored, runs=count, digest=made.digest, size_bytes=made.size)
    for older in Export.objects.filter(name=name, version=version, pk__lt=export.pk):
        older.file.delete(save=False)
        older.delete()
