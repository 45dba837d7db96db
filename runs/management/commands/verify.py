import re
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from runs.catalog.verify import catalogue_faults
from runs.evidence.quantities import quantity
from runs.harness.bundles import Bundle
from runs.harness.envelopes import RESULT, BadEnvelope, unseal
from runs.importers.base import UnusableEntry
from runs.importers.inputs import InputFile, UnreadableFile
from runs.management.progress import progress_bar
from runs.manifests import BenchmarkProtocol, BenchmarkRun, ExecutionEnvironment, InvalidDocument
from runs.manifests.documents import load_json
from runs.manifests.faults import printable
from runs.manifests.validation import validate
from runs.models import Run


class Command(BaseCommand):
    help = "Recomputes every digest and rank, or checks a saved record offline."
    requires_system_checks = []

    @staticmethod
    def needs_tables(arguments: list[str]) -> bool:
        return not arguments

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file",
            nargs="?",
            type=Path,
            help="a run's manifest.json, its JSON from the API, or a rerun's envelope.json",
        )
        parser.add_argument("--digest", help="the digest that FILE's run should have, such as from a citation")
        parser.add_argument("--public-key", help="the public key that should have signed an envelope")

    def handle(self, *args: Any, file: Path | None, digest: str | None, public_key: str | None, **options: Any) -> None:
        if file:
            try:
                saved = InputFile.at(file)
                if '"payloadType"' in saved.head or '"payload"' in saved.head or public_key:
                    self.stdout.write(_check_envelope(saved, digest, public_key))
                else:
                    self.stdout.write(_check_record(saved, digest))
            except (InvalidDocument, UnreadableFile, UnusableEntry, BadEnvelope) as error:
                raise CommandError(f"{file}: {error}") from None
            except OSError as error:
                raise CommandError(f"{file}: cannot be opened: {error.strerror}") from None
            return
        if digest or public_key:
            raise CommandError("--digest and --public-key go with a file.")
        total = Run.objects.count()
        with progress_bar() as bar:
            faults = list(catalogue_faults(partial(bar.advance, bar.add_task("Verifying", total=total))))
        if faults:
            raise CommandError("\n".join([f"{len(faults):,} faults:", *faults]))
        self.stdout.write(f"All {total:,} runs have the digests, groups and ranks that their manifests give.")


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
    advice = "" if expected else "\nAnyone can make a consistent file: compare this with a citation, or give --digest."
    return f"The run, protocol and environment agree. The run's digest is {run.digest}{advice}"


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
