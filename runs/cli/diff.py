import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from runs.cli.errors import CommandFailed, gate_failure
from runs.cli.import_options import add_import_options, import_options
from runs.cli.proposals import doubt_lines
from runs.evidence.slowdowns import THRESHOLD_PERCENT
from runs.importers.base import LOCAL_SOURCE, ImportOptions
from runs.importers.paths import PathIntake
from runs.manifests.faults import printable
from runs.scoring.differences import SuiteFigure, difference, figures_of

Suite = dict[str, SuiteFigure]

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
    parser.add_argument("--allow-missing", action="store_true", help="pass although NEW lacks some of OLD's workloads")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(options: Namespace) -> None:
    given = import_options(LOCAL_SOURCE, vars(options) | {"machine": options.machine or "this one"})
    old, new = (_read(path, given, options.format) for path in (options.old, options.new))
    found = difference(old, _paired_despite_case(old, new), options.threshold)
    found.allows_missing = options.allow_missing
    if not (found.compared or found.failed):
        raise CommandFailed(_why_nothing_pairs(old, _paired_despite_case(old, new)))
    print(found.model_dump_json() if options.json else found.markdown)
    if found.fails_gate:
        raise gate_failure(str(options.new), found)


def _paired_despite_case(old: Suite, new: Suite) -> Suite:
    """Return the new suite, where a workload that differs from just one old one only in letter case has its key."""

    def unpaired(suite: Suite, other: Suite) -> dict[tuple[str, str], str]:
        keys = defaultdict(list)
        for key in suite.keys() - other.keys():
            keys[suite[key].work.name.casefold(), suite[key].metric.unit or "ns"].append(key)
        return {name: own[0] for name, own in keys.items() if len(own) == 1}

    before, after = unpaired(old, new), unpaired(new, old)
    renamed = {
        key: before[name] for name, key in after.items() if name in before and old[before[name]].work != new[key].work
    }
    return {renamed.get(key, key): figure for key, figure in new.items()}


def _why_nothing_pairs(old: Suite, new: Suite) -> str:
    for key in (key for key in old if key in new and old[key].ends and new[key].ends):
        return f"OLD has the {old[key].metric.label} and NEW the {new[key].metric.label}. Give both the same statistic."
    if old.keys() & new.keys():
        return "Nothing was timed in both: what they share has no figure in OLD."
    if alike := sorted({one.work.name for one in old.values()} & {one.work.name for one in new.values()}):
        return (
            f"Both have {alike[0]}, but as two workloads: its unit, its reference's code or its family differs. "
            "Time both with one reference, and with or without --family alike."
        )
    first, second = (next(iter(side.values())) for side in (old, new))
    examples = [one.work.name + (f" ({one.metric.label})" if one.ends else "") for one in (first, second)]
    return (
        "Nothing was timed alike in both: the operation, implementation, workload, GPU and unit must be the same. "
        "OLD starts with {}, and NEW with {}.".format(*examples)
    )


def _read(path: Path, given: ImportOptions, format_name: str | None) -> Suite:
    with TemporaryFile() as spool:
        intake = PathIntake(spool)
        intake.read_paths([path], given, format_name)
        asked = re.findall(r"\(give --(\w+)\)|; give --(gpu)$", "\n".join(intake.faults), re.MULTILINE)
        lacking: Any = {name: _STAND_INS[name] for name in map("".join, asked) if name in _STAND_INS}
        if lacking and not any(getattr(given, name) for name in lacking):
            return _read(path, replace(given, **lacking), format_name)
        if intake.faults:
            raise CommandFailed("\n".join(intake.faults))
        doubts = (line for one in intake.proposals.values() for doubt in one.doubts for line in doubt_lines(doubt))
        notes = [
            *intake.notices,
            *(printable(line, 2000) for line in doubts),
            *(f"Skipped {one.where}: {one.reason}" for one in intake.skipped[:SKIPS_SHOWN]),
        ]
        for note in notes:
            print(note, file=sys.stderr)
        if not intake.count:
            raise CommandFailed(f"{path}: no entry could be used.")
        # Other software is often just what two files are compared for.
        return {key: figure._replace(group="") for key, figure in figures_of(intake.entries()).items()}
