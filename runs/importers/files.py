"""Finds the result files at a path, and hands each to the importer for its format."""

import re
from pathlib import Path, PurePath

from runs.importers import bundles, exports, nvbench, set_archives, timed, traces
from runs.importers.base import Batch, Entry, Importer, Reading, Skipped, entry_or_skipped
from runs.importers.field_limits import check_fields
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.kernelbench import baselines, checkout, evaluations, logs
from runs.importers.kernelbench.folders import KERNEL, is_run_companion, run_folders
from runs.importers.revisions import at_revision
from runs.importers.tables import (
    cutlass,
    gbench,
    json_records,
    liger,
    ncu,
    nsys,
    nvbench_csv,
    own,
    pytest_benchmark,
    rocprof,
    torch_benchmark,
    torch_profiler,
    tritonbench,
)
from runs.importers.tables.rows import DELIMITERS
from runs.importers.unread_formats import name_of_unread_format
from runs.manifests import InvalidDocument
from runs.manifests.faults import printable
from runs.refusals import is_full_disk

# Tried in this order, the most specific first.
IMPORTERS: dict[str, Importer] = {
    importer.FORMAT: importer
    for importer in (
        *(ncu, torch_benchmark),  # their first lines would mislead the others
        *(
            timed,
            exports,
            set_archives,
            bundles,
            baselines,
            evaluations,
            nvbench,
            nvbench_csv,
            gbench,
            pytest_benchmark,
            traces,
        ),
        *(liger, cutlass, nsys, rocprof, torch_profiler, tritonbench, own, json_records),
    )
}

_RESULT_SUFFIXES = {".csv", ".json", ".jsonl", ".tsv", ".xlsx", ".yaml", ".yml", ".zst"}


class UnknownFormat(UnreadableFile):
    """The file can be read, but is in no format that can be imported."""


def may_hold_results(path: PurePath) -> bool:
    """Return whether the path names a result file, a kernel or an artifact, and is not hidden or temporary."""
    is_named_so = (
        path.suffix.lower() in _RESULT_SUFFIXES or KERNEL.fullmatch(path.name) or set_archives.is_artifact(path.name)
    )
    return bool(is_named_so) and not any(
        part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts
    )


def is_wanted(path: PurePath, file: InputFile) -> bool:
    """Return whether to take a file from a folder or a zip: it may hold results, or is an evaluator's log."""
    return may_hold_results(path) or (path.suffix.lower() in logs.SUFFIXES and logs.is_log(file))


def is_companion_file(file: InputFile, batch: Batch) -> bool:
    """Return whether the file only accompanies a KernelBench run or a result set, and is not imported itself."""
    return is_run_companion(file, batch) or set_archives.is_set_companion(file, batch)


def reason_to_skip(file: InputFile, importer: Importer, batch: Batch) -> str:
    """Return why to skip a file that was found in a folder rather than named, or "" to import it.

    Programs leave all sorts of unrelated tables in their folders.
    """
    is_in_run = importer in (own, json_records) and file.folder in batch.once(run_folders)
    if importer is json_records or is_in_run:
        return "it looks like a table of your own; name it, to import it"
    return ""


def find_files(path: Path) -> list[Path]:
    """Return the path itself if it is a file, or else the files below it that may hold results, sorted."""
    if not path.exists():
        raise UnreadableFile("no such file or folder")
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UnreadableFile("not a plain file, and a pipe cannot be read twice; save it first")
    folder = path / checkout.TIMING_FOLDER if checkout.is_checkout(path) else path
    found = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and is_wanted(file.relative_to(folder), InputFile.at(file)) and not _is_foreign_link(file)
    ]
    if not found:
        raise UnreadableFile("this folder holds no result files")
    return found


def unfollowed_links(path: Path) -> list[Skipped]:
    """Return the kernels below a folder that are links which `find_files` does not follow."""
    links = (file for file in sorted(path.rglob("*.py")) if KERNEL.fullmatch(file.name) and _is_foreign_link(file))
    reason = "its code is left out, since it is a link that leads to no file with ModelNew in its own tree"
    return [Skipped(printable(str(link), 1000), reason) for link in links] if path.is_dir() else []


def _is_foreign_link(file: Path) -> bool:
    """Return whether a file is a link that is not to be followed.

    One in a stranger's folder could publish any file here as code. So it must lead to a kernel, in the same
    repository or beside its own folder.
    """
    if not file.is_symlink() or file.suffix.lower() in _RESULT_SUFFIXES:
        return False
    folder = file.parent.resolve()
    tree = next((above for above in folder.parents if (above / ".git").exists()), folder.parent)
    if not (file.is_file() and (target := file.resolve()).suffix == ".py" and target.is_relative_to(tree)):
        return True
    return "ModelNew" not in InputFile.at(target).head


def read_file(file: InputFile, batch: Batch, format_name: str | None = None) -> tuple[Importer, Reading]:
    """Return the file's importer and an iterator of what it reads.

    A bad file raises only `UnreadableFile`, either here or during iteration.
    """
    try:
        importer = IMPORTERS[format_name] if format_name else _recognise(file)
    except (InvalidDocument, OSError) as error:
        raise _unreadable(error) from None
    return importer, _checked_items(importer, file, batch)


def _unreadable(error: InvalidDocument | OSError) -> UnreadableFile:
    """Return the error as an `UnreadableFile`, but re-raise it if the disk or the quota is full."""
    if is_full_disk(error):
        raise error  # no fault of the file
    return UnreadableFile(f"cannot be opened: {error.strerror}" if isinstance(error, OSError) else str(error))


def _checked_items(importer: Importer, file: InputFile, batch: Batch) -> Reading:
    """Yield what the importer reads, with `_finish_entry` applied to each entry that is not from an export."""
    try:
        for item in importer.read(file, batch):
            # Only an export's entries have a history. A site has stored them, so today's limits do not apply.
            if isinstance(item, Entry) and not item.history:
                yield entry_or_skipped(item.where, _finish_entry, item, batch)
            else:
                yield item
    except (InvalidDocument, OSError) as error:
        raise _unreadable(error) from None


def _finish_entry(entry: Entry, batch: Batch) -> Entry:
    """Return the entry at the upload's revision, if any, after checking the limits on its fields."""
    entry = at_revision(entry, batch.options)
    check_fields(entry)
    return entry


def _recognise(file: InputFile) -> Importer:
    """Return the first importer that recognises the file, or raise with the likeliest reason that none does."""
    if not file.head:
        raise UnreadableFile("the file is empty")
    unread = name_of_unread_format(file)
    for importer in IMPORTERS.values():
        # Prose may quote such a tool above a table of its own.
        if importer.recognises(file) and not (unread and importer is own and not file.name.lower().endswith(".md")):
            return importer
    if unread:
        raise UnknownFormat(f"it cannot be imported, since it is {unread}")
    if file.start.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableFile("this is an old or password-protected Excel file; save it as xlsx or CSV")
    if "\0" in file.head:
        raise UnknownFormat("it holds NUL characters, so it is not a text file, or is damaged")
    if not file.is_json and "\n" not in file.head.strip() and any(mark in file.head for mark in DELIMITERS):
        raise UnknownFormat("it has one line; a table needs a header with rows below it")
    if not file.is_json and re.match(r"([^\n]*[,;\t][0-9.]+[,;\t\r\n])", file.head):
        raise UnknownFormat("its first line has numbers; a table needs a header that names its columns and units")
    if re.match(r"(```|//|/\*|#)[^\n]*\n\s*[{\[]", file.head):
        raise UnreadableFile("line 1 is a comment or a code fence, which JSON does not allow; remove it")
    known = "; ".join(importer.DESCRIPTION for importer in IMPORTERS.values())
    raise UnknownFormat(f"not a format that can be imported. Known formats: {known}")
