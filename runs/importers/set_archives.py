"""A result set's archive: its manifest, an export of its runs, their artifacts, and a flat table for people."""

import re
from dataclasses import dataclass

from runs.importers.base import Batch, Notice, Reading
from runs.importers.inputs import InputFile, UnreadableFile
from runs.manifests.documents import load_json
from runs.manifests.sets import SetManifest
from runs.manifests.validation import validate

FORMAT = "set"
DESCRIPTION = "a result set's archive"

MANIFEST, CATALOGUE, TABLE = "set.json", "catalog.jsonl", "runs.csv"


@dataclass(frozen=True)
class SetFound(Notice):
    manifest: str  # its JSON


def artifact_name(digest: str, *, is_code: bool) -> str:
    name = digest.replace(":", "-")
    return f"{name}.py" if is_code else name


def is_artifact(name: str) -> bool:
    return re.fullmatch(r"sha256-[0-9a-f]{64}(\.py)?", name) is not None


def artifacts_given(batch: Batch) -> dict[str, InputFile]:
    """Return the batch's artifact files by the digest in their names. `Entry` checks that the content matches."""
    return {file.name[:71].replace("-", ":"): file for file in batch.files if is_artifact(file.name)}


def _folders(batch: Batch) -> set[str]:
    """Return the folders that hold a set's manifest."""
    return {file.folder for file in batch.files if file.name == MANIFEST and recognises(file)}


def is_set_companion(file: InputFile, batch: Batch) -> bool:
    """Return whether the file is an artifact, or the `runs.csv` next to a set's manifest."""
    return is_artifact(file.name) or (file.name == TABLE and file.folder in batch.once(_folders))


def recognises(file: InputFile) -> bool:
    return file.is_json and re.search(r'"kind"\s*:\s*"SetManifest"', file.head) is not None


def manifest_in(file: InputFile) -> SetManifest:
    return validate(SetManifest, load_json(file.content()))


def read(file: InputFile, batch: Batch) -> Reading:
    if batch.is_upload:
        raise UnreadableFile("a set's archive speaks for other sources, so only the site's operator can import one")
    manifest = manifest_in(file)
    yield SetFound(f"it is version {manifest.spec.version} of a result set, {manifest.digest}", manifest.text)
