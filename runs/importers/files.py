"""Finds the result files at a path, and hands each to the importer for its format."""

import errno
import re
from pathlib import Path, PurePath

from runs.importers import bundles, exports, nvbench, set_archives, timed, traces
from runs.importers.base import Batch, Entry, Importer, Reading, attempt
from runs.importers.field_limits import check_fields
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.kernelbench import baselines, checkout, evaluations
from runs.importers.kernelbench.folders import KERNEL, goes_with_results, run_folders
from runs.importers.revisions import at_revision
from runs.importers.tables import cutlass, gbench, json_records, liger, nsys, nvbench_csv, own, pytest_benchmark
from runs.importers.tables.rows import DELIMITERS
from runs.manifests import InvalidDocument

# Tried in this order, the most particular first.
IMPORTERS: dict[str, Importer] = {
    importer.FORMAT: importer
    for importer in (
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
        *(liger, cutlass, nsys, own, json_records),
    )
}

_RESULT_SUFFIXES = {".csv", ".json", ".jsonl", ".tsv", ".xlsx", ".yaml", ".yml", ".zst"}


class UnknownFormat(UnreadableFile):
    """The file is sound, but none of ours."""


def may_hold_results(path: PurePath) -> bool:
    is_wanted = (
        path.suffix.lower() in _RESULT_SUFFIXES or KERNEL.fullmatch(path.name) or set_archives.is_artifact(path.name)
    )
    return bool(is_wanted) and not any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts)


def goes_with_another(file: InputFile, batch: Batch) -> bool:
    """It is read along with that one, and is no result file itself."""
    return goes_with_results(file, batch) or set_archives.goes_with_set(file, batch)


def why_left_out(file: InputFile, importer: Importer, batch: Batch) -> str:
    """Of a file that was only found in a folder. Programs leave all sorts of tables about."""
    is_in_run = importer in (own, json_records) and file.folder in batch.once(run_folders)
    return "it looks like a table of your own; name it, to import it" * (importer is json_records or is_in_run)


def find_files(path: Path) -> list[Path]:
    """The file itself, or the files below a folder that may hold results, in a fixed order."""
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
        # A link in a stranger's folder could otherwise publish any file here as code.
        if may_hold_results(file.relative_to(folder))
        and file.is_file()
        and not (file.is_symlink() and file.suffix.lower() not in _RESULT_SUFFIXES)
    ]
    if not found:
        raise UnreadableFile("this folder holds no result files")
    return found


def read_file(file: InputFile, batch: Batch, format_name: str | None = None) -> tuple[Importer, Reading]:
    """Raises only UnreadableFile, here or while the reading is consumed."""
    try:
        importer = IMPORTERS[format_name] if format_name else _recognise(file)
    except (InvalidDocument, OSError) as error:
        raise _unreadable(error) from None
    return importer, _guarded(importer, file, batch)


def _unreadable(error: InvalidDocument | OSError) -> UnreadableFile:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise error  # no fault of the file
    return UnreadableFile(f"cannot be opened: {error.strerror}" if isinstance(error, OSError) else str(error))


def _guarded(importer: Importer, file: InputFile, batch: Batch) -> Reading:
    try:
        for item in importer.read(file, batch):
            # An export holds what a site has stored, which has to open whatever today's limits are.
            yield attempt(item.where, _finished, item, batch) if isinstance(item, Entry) and not item.history else item
    except (InvalidDocument, OSError) as error:
        raise _unreadable(error) from None


def _finished(entry: Entry, batch: Batch) -> Entry:
    check_fields(entry := at_revision(entry, batch.options))
    return entry


def _recognise(file: InputFile) -> Importer:
    if not file.head:
        raise UnreadableFile("the file is empty")
    for importer in IMPORTERS.values():
        if importer.recognises(file):
            return importer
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
