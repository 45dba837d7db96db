"""Finds the result files at a path, and hands each to the importer for its format."""

from collections.abc import Iterator
from pathlib import Path

from runs.importers.base import Importer, ImportOptions, InputFile, Reading, Skipped, UnreadableFile
from runs.importers.kernelbench import baselines, checkout
from runs.manifests import InvalidDocument
from runs.manifests.documents import decode_text, load_json

IMPORTERS: dict[str, Importer] = {importer.FORMAT: importer for importer in (baselines,)}

MAX_FILE_BYTES = 256 * 2**20
_RESULT_SUFFIXES = {".json"}


def find_files(path: Path) -> list[Path]:
    """The file itself, or the files below a folder that may hold results, in a fixed order."""
    if not path.exists():
        raise UnreadableFile("no such file or folder")
    if not path.is_dir():
        return [path]
    folder = path / checkout.TIMING_FOLDER if checkout.is_checkout(path) else path
    found = sorted(_visible_files(folder))
    if not found:
        raise UnreadableFile("this folder holds no result files")
    return found


def _visible_files(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("*"):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.suffix.lower() in _RESULT_SUFFIXES and not hidden and file.is_file():
            yield file


def read_path(path: Path, options: ImportOptions, format_name: str | None = None, *, named: bool = True) -> Reading:
    """Reads one file. A sound file of another format is refused if it was `named`, and skipped if it was only found."""
    file = InputFile(path.name, _read_bytes(path), path.absolute())
    try:
        importer = IMPORTERS[format_name] if format_name else _recognise(file)
        if importer:
            yield from importer.read(file, options)
            return
    except InvalidDocument as error:
        raise UnreadableFile(str(error)) from None
    known = "; ".join(importer.DESCRIPTION for importer in IMPORTERS.values())
    reason = f"not a format that can be imported. Known formats: {known}"
    if named:
        raise UnreadableFile(reason)
    yield Skipped("", reason)


def _recognise(file: InputFile) -> Importer | None:
    for importer in IMPORTERS.values():
        if importer.recognises(file):
            return importer
    if decode_text(file.content).lstrip()[0] in "{[":
        load_json(file.content)  # a damaged file deserves its own message
    return None


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UnreadableFile(f"cannot be opened: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise UnreadableFile(f"larger than {MAX_FILE_BYTES // 2**20} MiB")
    return content
