import json
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management import BaseCommand, CommandError
from pydantic.alias_generators import to_camel

from runs.benchmark.building import ImportCost, build
from runs.benchmark.measure import WARM_UP, Figure, measure
from runs.benchmark.site import SiteFailed, ThrowawaySite, free_port, peak_megabytes

MIN_RUNS = 300


class Command(BaseCommand):
    help = "Times the site against /healthz, on a throwaway catalogue of synthetic runs."
    needs_tables = False
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--runs", type=int, default=2000, help="the catalogue's size (default: %(default)s)")
        parser.add_argument("--samples", type=int, default=500, help="requests of each kind (default: %(default)s)")
        parser.add_argument("--database", metavar="URL", help="an empty PostgreSQL database to fill (default: SQLite)")
        parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the catalogue here, and use it again")
        parser.add_argument("--json", action="store_true", help="print the figures as JSON")

    def handle(
        self, *args: Any, runs: int, samples: int, database: str | None, keep: Path | None, **options: Any
    ) -> None:
        if runs < MIN_RUNS or not 2 <= samples <= runs - WARM_UP:
            raise CommandError(
                f"--runs must be at least {MIN_RUNS}, and --samples from 2 to {max(runs, MIN_RUNS) - WARM_UP}."
            )
        with TemporaryDirectory() as scratch:
            folder, port = keep or Path(scratch), free_port()
            site = ThrowawaySite(folder / "home", {"DATABASE_URL": database or ""})
            try:
                cost = _built(site, folder, runs)
                sample = site.inside(f"sample({WARM_UP + samples})")
                with site.serving(port) as server:
                    figures, memory = measure(port, runs, sample), peak_megabytes(server)
            except SiteFailed as error:
                raise CommandError(str(error)) from None
        if options["json"]:
            report = {"figures": [*map(_camel, figures)], "webMegabytes": memory, "import": _camel(cost)}
            self.stdout.write(json.dumps(report))
            return
        lines = [
            f"{runs:,} synthetic runs on {'PostgreSQL' if database else 'SQLite'}; {samples:,} requests of each kind.",
            f"{'':<24}{'median':>10}{'p99':>11}{'× floor':>9}  target",
            *map(_row, figures),
            f"Web process at its peak: {f'{memory:.0f} MB' if memory else 'not known'} (target: under 150)",
            f"Import: {cost.seconds:,.1f} s, {cost.seconds / cost.parsing_seconds:.1f}× parsing and hashing alone "
            f"(target: 4×), in {cost.peak_megabytes:.0f} MB",
        ]
        self.stdout.write("\n".join(lines))


def _built(site: ThrowawaySite, folder: Path, runs: int) -> ImportCost:
    record = folder / f"import-{runs}.json"
    if not record.exists():
        record.write_text(json.dumps(asdict(build(site, folder / "files", runs))))
    return ImportCost(**json.loads(record.read_text()))


def _row(figure: Figure) -> str:
    met = f"  {figure.target}×, {'met' if figure.times_floor <= figure.target else 'missed'}" if figure.target else ""
    return f"{figure.name:<24}{figure.median_ms:>7.2f} ms{figure.p99_ms:>8.2f} ms{figure.times_floor:>8.1f}×{met}"


def _camel(figures: Figure | ImportCost) -> dict[str, Any]:
    return {to_camel(name): value for name, value in asdict(figures).items()}
