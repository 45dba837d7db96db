import json
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from kernelindex.text import clean_line
from runs.catalog.imports import read_paths
from runs.catalog.publish import Report, publish
from runs.catalog.sources import source_warnings
from runs.importers.base import LOCAL_SOURCE, ImportOptions
from runs.importers.files import IMPORTERS
from runs.manifests.fields import SLUG

MAX_LABEL_LENGTH = 80


def _slug(text: str) -> str:
    if not re.fullmatch(SLUG, text) or len(text) > MAX_LABEL_LENGTH:
        raise ArgumentTypeError(f"use up to {MAX_LABEL_LENGTH} lower-case letters, digits and hyphens")
    return text


def _label(text: str) -> str:
    try:
        label = clean_line(text, MAX_LABEL_LENGTH)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
    if not label:
        raise ArgumentTypeError("it is empty")
    return label


class Command(BaseCommand):
    help = "Imports result files, folders of them, or a KernelBench checkout."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
        parser.add_argument("--format", choices=IMPORTERS, help="default: recognised from the content")
        parser.add_argument("--source", type=_slug, default=LOCAL_SOURCE, metavar="SLUG", help="default: %(default)s")
        parser.add_argument("--gpu", type=_label, metavar="NAME", help="the GPU, for entries that name none")
        parser.add_argument("--machine", type=_label, metavar="LABEL", help="default: from results/timing/<machine>/")
        parser.add_argument("--name", type=_label, help="the implementation, where the file does not name it")
        parser.add_argument("--dry-run", action="store_true", help="report what would happen, and store nothing")
        parser.add_argument("--json", action="store_true", help="print the report as JSON")

    def handle(self, *args: Any, paths: list[Path], dry_run: bool, **options: Any) -> None:
        given = ImportOptions(options["source"], options["gpu"], options["machine"], options["name"])
        columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
            reading = bar.add_task("Reading", total=None)
            intake = read_paths(paths, given, options["format"], lambda count: bar.advance(reading, count))
            if intake.faults:
                raise CommandError("\n".join(["Nothing was imported.", *intake.faults]))
            bar.remove_task(reading)
            writing = bar.add_task("Publishing", total=len(intake.entries))
            report = publish(intake.entries, dry_run=dry_run, advance=lambda count: bar.advance(writing, count))
        report.skipped[:0] = intake.skipped

        sources = sorted({entry.origin.source for entry in intake.entries})
        for notice in [*intake.notices, *(warning for slug in sources for warning in source_warnings(slug))]:
            self.stderr.write(f"Note: {notice}", style_func=self.style.WARNING)
        self.stdout.write(json.dumps(asdict(report)) if options["json"] else _in_words(report, dry_run))
        if not intake.entries:
            raise CommandError("No entry could be used.")


def _in_words(report: Report, dry_run: bool) -> str:
    lines = [f"Skipped {skipped.where}: {skipped.reason}" for skipped in report.skipped]
    counts = f"{report.created:,} created, {report.unchanged:,} unchanged, {report.superseded:,} superseded"
    lines.append(f"{counts}, {len(report.skipped):,} skipped.")
    if dry_run:
        lines.append("This was a dry run: nothing was stored.")
    elif connection.vendor == "sqlite":
        lines.append(f"The catalogue is in {settings.KERNELINDEX_HOME}")
    return "\n".join(lines)
