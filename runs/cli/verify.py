from argparse import ArgumentParser, Namespace
from pathlib import Path

from runs.cli.errors import NEEDS_SITE, CommandFailed
from runs.cli.saved_files import check_saved
from runs.harness.envelopes import BadEnvelope
from runs.importers.base import UnusableEntry
from runs.importers.inputs import InputFile, UnreadableFile
from runs.manifests import InvalidDocument


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        help="a run's manifest.json or JSON, a rerun's envelope.json, or a set's manifest or archive",
    )
    parser.add_argument("--digest", help="the digest that FILE's run or set should have, such as from a citation")
    parser.add_argument("--public-key", help="the public key that should have signed an envelope")


def run(options: Namespace) -> None:
    file = options.file
    if file is None and (options.digest or options.public_key):
        raise CommandFailed("--digest and --public-key go with a file.")
    if file is None:  # where the site is installed, its own `verify` was run instead
        raise CommandFailed(f"Name a file to check. Without one, it checks a catalogue. {NEEDS_SITE}")
    try:
        print(check_saved(InputFile.at(file), options.digest, options.public_key))
    except (InvalidDocument, UnreadableFile, UnusableEntry, BadEnvelope) as error:
        raise CommandFailed(f"{file}: {error}") from None
    except OSError as error:
        raise CommandFailed(f"{file}: cannot be opened: {error.strerror}") from None
