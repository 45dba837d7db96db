import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from runs.cli.errors import SLOWER, CommandFailed
from runs.cli.import_options import add_import_options, import_options
from runs.evidence.slowdowns import THRESHOLD_PERCENT
from runs.importers.base import LOCAL_SOURCE, ImportOptions
from runs.importers.paths import PathIntake
from runs.scoring.differences import SuiteFigure, difference, figures_of

SKIPS_SHOWN = 10
# A catalogue needs these names. Two files that lack one alike can be compared without it.
_STAND_INS = {"gpu": "unnamed GPU", "operation": "unnamed", "name": "unnamed", "dtype": "fp32"}


def percent(text: str) -> float:
    if not 0 <= (value := float(text.removesuffix("%"))) <= 1000:
        raise ArgumentTypeError("must be from 0 to 1000")
    return value


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD")
    parser.add_argument("new", type=Path, metavar="NEW")
    add_import_options(parser)
    parser.add_argument(
        "--threshold",
        type=percent,
        default=THRESHOLD_PERCENT,
        metavar="PERCENT",
        help="ignore a smaller change, however sure; default: %(default)s",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(options: Namespace) -> None:
    given = import_options(LOCAL_SOURCE, vars(options) | {"machine": options.machine or "this one"})
    sides = [_read(path, given, options.format) for path in (options.old, options.new)]
    found = difference(sides[0], sides[1], options.threshold)
    if not (found.compared or found.failed):
        examples = (" · ".join(dict(next(iter(side.values())).work).values()) for side in sides)
        raise CommandFailed(
            "Nothing was timed alike in both: the operation, implementation, workload, GPU and statistic must "
            "be the same. OLD starts with {}, and NEW with {}.".format(*examples)
        )
    print(found.model_dump_json() if options.json else found.markdown)
    if found.slower:
        raise CommandFailed(f"{options.new} is slower.", SLOWER)


def _read(path: Path, given: ImportOptions, format_name: str | None) -> dict[str, SuiteFigure]:
    with TemporaryFile() as spool:
        intake = PathIntake(spool)
        intake.read_paths([path], given, format_name)
        asked = re.findall(r"\(give --(\w+)\)|; give --(gpu)$", "\n".join(intake.faults), re.MULTILINE)
        lacking: Any = {name: _STAND_INS[name] for name in map("".join, asked) if name in _STAND_INS}
        if lacking and not any(getattr(given, name) for name in lacking):
            return _read(path, replace(given, **lacking), format_name)
        if intake.faults:
            raise CommandFailed("\n".join(intake.faults))
        notes = [*intake.notices, *(f"Skipped {one.where}: {one.reason}" for one in intake.skipped[:SKIPS_SHOWN])]
        for note in notes:
            print(note, file=sys.stderr)
        if not intake.count:
            raise CommandFailed(f"{path}: no entry could be used.")
        # Other software is often just what two files are compared for.
        return {key: figure._replace(group="") for key, figure in figures_of(intake.entries()).items()}
