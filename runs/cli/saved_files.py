"""Checks a saved record with no database. Each function returns what to tell the person."""

import re
from pathlib import PurePath

from runs.evidence.quantities import quantity
from runs.harness.bundles import Bundle
from runs.harness.envelopes import RESULT, unseal
from runs.importers import set_archives
from runs.importers.archives import is_archive, members_of
from runs.importers.base import Batch, Entry, Skipped
from runs.importers.files import may_hold_results, read_file
from runs.importers.inputs import InputFile, UnreadableFile
from runs.manifests import BenchmarkProtocol, BenchmarkRun, ExecutionEnvironment
from runs.manifests.documents import load_json
from runs.manifests.faults import printable
from runs.manifests.validation import validate

_ANYONE = "\nAnyone can make a consistent file: compare this with a citation, or give --digest."


def check_saved(file: InputFile, digest: str | None, public_key: str | None) -> str:
    if is_archive(file.name) or set_archives.recognises(file):
        return _check_set(file, digest)
    if '"payloadType"' in file.head or '"payload"' in file.head or public_key:
        return _check_envelope(file, digest, public_key)
    return _check_record(file, digest)


def _check_digest(run: BenchmarkRun, stated: object) -> None:
    if stated and run.digest.removeprefix("sha256:") != str(stated).removeprefix("sha256:"):
        raise UnreadableFile(f"its run has the digest {run.digest}, not {stated}")


def _check_record(file: InputFile, expected: str | None) -> str:
    saved = load_json(file.content())
    block = saved.get("manifest", saved) if isinstance(saved, dict) else None
    if not isinstance(block, dict) or not {"run", "protocol", "environment"} <= block.keys():
        raise UnreadableFile("expected a run's manifest.json, with its run, protocol and environment")
    run = validate(BenchmarkRun, block["run"])
    protocol = validate(BenchmarkProtocol, block["protocol"])
    environment = validate(ExecutionEnvironment, block["environment"])
    if (protocol.digest, environment.digest) != (run.spec.protocol_digest, run.spec.environment_digest):
        part = "protocol" if protocol.digest != run.spec.protocol_digest else "environment"
        raise UnreadableFile(f"its {part} is not the one that its run names")
    # The block does not hold its own digest. An API record does, and a download's name has the start of it.
    in_record = saved["run"].get("digest") if block is not saved and isinstance(saved.get("run"), dict) else None
    in_name = re.match(r"kernelindex-([0-9a-f]{12})", file.name)
    _check_digest(run, expected)
    _check_digest(run, in_record)
    if in_name and not run.digest.startswith(f"sha256:{in_name[1]}"):
        raise UnreadableFile(f"its run has the digest {run.digest}, not the one that the file is named after")
    advice = "" if expected else _ANYONE
    return f"The run, protocol and environment agree. The run's digest is {run.digest}{advice}"


def _check_set(file: InputFile, expected: str | None) -> str:
    members = list(members_of(file).values()) if is_archive(file.name) else [file]
    if (
        len(found := [one for one in members if may_hold_results(PurePath(one.name)) and set_archives.recognises(one)])
        != 1
    ):
        raise UnreadableFile(f"a set's archive has one {set_archives.MANIFEST}")
    manifest, in_name = set_archives.manifest_in(found[0]), re.match(r"kernelindex-([0-9a-f]{12})", file.name)
    if (expected and manifest.digest[7:] != expected.removeprefix("sha256:")) or (
        in_name and manifest.digest[7:19] != in_name[1]
    ):
        raise UnreadableFile(
            f"the set has the digest {manifest.digest}, not {expected or 'the one that the file is named after'}"
        )
    said = f"Version {manifest.spec.version} of {printable(manifest.spec.title, 200)} has the digest {manifest.digest}"
    if is_archive(file.name):
        count = _check_archived_runs(members, set(manifest.spec.runs))
        said += f"\nIts {count:,} runs, and their code, have the digests that it names."
    return said + ("" if expected else _ANYONE)


def _check_archived_runs(members: list[InputFile], wanted: set[str]) -> int:
    batch, held = Batch(members), set()
    for item in (item for one in members if one.name == set_archives.CATALOGUE for item in read_file(one, batch)[1]):
        if isinstance(item, Skipped):
            raise UnreadableFile(f"{set_archives.CATALOGUE}, {item.where}: {item.reason}")
        if isinstance(item, Entry):
            if item.facts.has_code and not item.artifacts:
                raise UnreadableFile(f"it lacks the code of the run {item.run.digest}")
            held.add(item.run.digest)
    if lacking := wanted - held:
        raise UnreadableFile(f"it lacks {len(lacking):,} of the set's runs, such as {min(lacking)}")
    return len(wanted)


def _check_envelope(file: InputFile, expected: str | None, key: str | None) -> str:
    opened = unseal(file.content(), RESULT)
    bundle = Bundle.checked(opened.payload.get("bundle"))
    if key and key.strip() != opened.public_key:
        raise UnreadableFile(f"it was signed by {opened.public_key}, not by {key}")
    _check_digest(bundle.run, expected)
    advice = (
        "" if key else "\nAnyone can sign a file: compare the key with the one on the run's page, or give --public-key."
    )
    return (
        f"Signed by {opened.public_key}. Its {len(bundle.samples)} samples give its figures: {quantity(bundle.ns())}.\n"
        f"The run {bundle.run.digest}\nis a rerun of {printable(str(opened.payload.get('originalDigest')))}{advice}"
    )
