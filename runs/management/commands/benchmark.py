import json
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management import BaseCommand, CommandError

from runs.benchmark.measure import WARM_UP_RUNS, Figure, measure
from runs.benchmark.site import SiteFailed, ThrowawaySite, free_port
from runs.benchmark.synthetic import questions, write_catalogue


class Command(BaseCommand):
    help = "Times the site against /healthz, on a throwaway catalogue of synthetic runs."
    needs_tables = False
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--runs", type=int, default=2000, help="the catalogue's size (default: %(default)s)")
        parser.add_argument("--samples", type=int, default=1000, help="requests of each kind (default: %(default)s)")
        parser.add_argument("--json", action="store_true", help="print the figures as JSON")

    def handle(self, *args: Any, runs: int, samples: int, **options: Any) -> None:
        if not 2 <= samples <= runs - WARM_UP_RUNS:
            raise CommandError(
                f"--samples must be at least 2, and {WARM_UP_RUNS} fewer than --runs: each is a new run."
            )
        with TemporaryDirectory() as folder:
            site, files, port = ThrowawaySite(Path(folder, "home")), Path(folder, "files"), free_port()
            write_catalogue(files, runs)
            try:
                site.command("import", str(files), "--source", "synthetic")
                with site.serving(port):
                    figures = measure(port, samples, questions(runs, WARM_UP_RUNS + samples))
            except SiteFailed as error:
                raise CommandError(str(error)) from None
        if options["json"]:
            self.stdout.write(json.dumps([asdict(figure) for figure in figures]))
            return
        self.stdout.write(f"{runs:,} synthetic runs on SQLite; {samples:,} requests of each kind, on one connection.")
        self.stdout.write(f"{'':<24}{'median':>10}{'p99':>10}{'× floor':>9}  target")
        for figure in figures:
            self.stdout.write(_row(figure))


def _row(figure: Figure) -> str:
    verdict = (
        f"  {figure.target}×, {'met' if figure.times_floor <= figure.target else 'missed'}" if figure.target else ""
    )
    return f"{figure.name:<24}{figure.median_ms:>7.2f} ms{figure.p99_ms:>7.2f} ms{figure.times_floor:>8.1f}×{verdict}"
