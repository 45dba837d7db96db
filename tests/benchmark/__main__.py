"""Times every page against /healthz, on a throwaway catalogue of synthetic runs. `make benchmark` runs it."""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic.alias_generators import to_camel

from tests.benchmark.building import parsing_seconds, timed_import
from tests.benchmark.synthetic import write_catalogue
from tests.benchmark.targets import CONNECTIONS, LOAD_CONNECTIONS, TARGET_MS
from tests.support.throwaway import SiteFailed, ThrowawaySite, free_port

MIN_RUNS = 300


def main(arguments: list[str]) -> None:
    parser = ArgumentParser(prog="make benchmark ARGS=…", description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="the catalogue's size (default: %(default)s)")
    parser.add_argument("--samples", type=int, default=500, help="requests to a hot page (default: %(default)s)")
    parser.add_argument("--database", metavar="URL", help="an empty PostgreSQL database to fill (default: SQLite)")
    parser.add_argument("--redis", metavar="URL", help="run jobs through this Redis, in a Celery worker")
    parser.add_argument(
        "--load-seconds", type=float, default=20, help="how long each load lasts; 0 for none (default: %(default)s)"
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the catalogue here, and use it again")
    parser.add_argument(
        "--surveys",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="also load AIConfigurator's wheel, and other sources' files",
    )
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="also time this other release's import")
    parser.add_argument("--against-database", metavar="URL", help="with --database: another empty one, for that")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")

    options = parser.parse_args(arguments)
    runs, samples, keep = options.runs, options.samples, options.keep
    database, other = options.database, options.against
    if runs < MIN_RUNS or not 2 <= samples <= runs:
        sys.exit(f"--runs must be at least {MIN_RUNS}, and --samples from 2 to {max(runs, MIN_RUNS)}.")
    if not 0 <= options.load_seconds <= 60:
        sys.exit("--load-seconds must be from 0 to 60.")
    if other and not (other / "kernelindex").is_dir():
        sys.exit(f"{other} is not a checkout of KernelIndex.")
    if bool(other and database) != bool(options.against_database):
        sys.exit("--against-database goes with --against and --database, and they need it.")
    with TemporaryDirectory() as scratch:
        folder, port = keep or Path(scratch), free_port()
        site = ThrowawaySite(folder / "home", {"DATABASE_URL": database or "", "REDIS_URL": options.redis or ""})
        settings = {"DATABASE_URL": options.against_database or "", "PYTHONPATH": str(other)}
        try:
            cost = _built(site, other and ThrowawaySite(Path(scratch, "other"), settings), folder, runs)
            if options.surveys:
                site.command("import", *map(str, options.surveys))
            with site.serving(port) as server, site.working() if options.redis else nullcontext():
                report = site.call(
                    "tests.benchmark.inside", f"measure({port}, {server}, {runs}, {samples}, {options.load_seconds})"
                )
                report |= {"import": cost}
        except SiteFailed as error:
            sys.exit(str(error))
    heading = f"{runs:,} synthetic runs on {'PostgreSQL' if database else 'SQLite'}; signed in, and after a write."
    print(json.dumps(report) if options.json else "\n".join([heading, *_lines(report, runs)]))


def _built(site: ThrowawaySite, other: ThrowawaySite | None, folder: Path, runs: int) -> Any:
    record, files = folder / f"import-{runs}.json", folder / "files"
    if not record.exists():
        write_catalogue(files, runs)
        cost = dict(zip(("seconds", "peak_megabytes"), timed_import(site, files), strict=True))
        cost["parsing_seconds"] = parsing_seconds(files)
        cost["other_seconds"] = timed_import(other, files)[0] if other else 0
        site.call("tests.benchmark.inside", f"finish({runs})")
        record.write_text(json.dumps(cost))
    site.command("migrate")  # it may have been kept by an earlier release
    return {to_camel(name): value for name, value in json.loads(record.read_text()).items()}


def _lines(report: dict[str, Any], runs: int) -> Iterator[str]:
    yield f"{'':<52}status{'median':>11}{'p99':>11}{'× floor':>9}  target"
    for row in report["figures"]:
        outcome = "met" if row["timesFloor"] <= (row["target"] or 0) else "MISSED"
        met = f"  {row['target']}×, {outcome}" if row["target"] else ""
        times = f"{row['medianMs']:>8.2f} ms{row['p99Ms']:>8.2f} ms{row['timesFloor']:>8.1f}×"
        yield f"{row['name']:<55}{row['status']}{times}{met}"
    for name, rate in report["requestsPerSecond"].items():
        yield f"{name}: {rate:,.0f} requests a second over {CONNECTIONS} connections"
    for load in report["underLoad"]:
        times = ", ".join(f"{name} {ms:,.0f} ms" for name, ms in load["slowestMs"].items())
        outcome = "met" if max(load["slowestMs"].values()) <= TARGET_MS else "MISSED"
        statuses = "; ".join(f"{count:,} × {status}" for status, count in load["statuses"].items())
        yield f"{load['name']}, on {LOAD_CONNECTIONS} connections ({statuses})"
        yield f"  at the slowest: {times} (target: {TARGET_MS:,} ms, {outcome})"
    cost, memory = report["import"], report["webMegabytes"]
    if memory:
        loaded = report["webMegabytesUnderLoad"]
        yield f"Web process at its peak: {memory:.0f} MB (target: under 250), and under those loads {loaded:.0f} MB"
    yield f"Import: {cost['seconds']:,.1f} s, {runs / cost['seconds']:,.0f} a second, in {cost['peakMegabytes']:.0f} MB"
    if other := cost.get("otherSeconds"):
        yield f"The other release's: {other:,.1f} s, {other / cost['seconds']:.2f}× as long"


if __name__ == "__main__":
    main(sys.argv[1:])
