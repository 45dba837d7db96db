"""The options of every command that reads result files."""

from argparse import ArgumentParser
from typing import Any

from runs.cli.errors import CommandFailed
from runs.importers.base import ImportOptions
from runs.importers.files import IMPORTERS
from runs.importers.options import COLUMN_MEANING, OPTIONS, options_from
from runs.refusals import InvalidFields


def add_import_options(parser: ArgumentParser, *, with_format: bool = True) -> None:
    if with_format:
        parser.add_argument("--format", choices=IMPORTERS, help="default: recognised from the content")
    for name, option in OPTIONS.items():
        parser.add_argument(f"--{name}", metavar=option.placeholder, help=option.meaning)
    parser.add_argument("--column", action="append", dest="columns", metavar="HEADING=ROLE", help=COLUMN_MEANING)


def import_options(source: str, options: dict[str, Any]) -> ImportOptions:
    try:
        return options_from(source, options)
    except InvalidFields as invalid:
        raise CommandFailed(" ".join(f"--{name}: {message}" for name, message in invalid.errors.items())) from None
