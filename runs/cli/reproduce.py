import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from runs.cli.options import add_site_options, add_timing_options, site_from
from runs.harness import HarnessFailed
from runs.harness.reproduction import reproduce
from runs.harness.timeable import Problem
from runs.harness.timing import describe_machine
from runs.manifests.faults import printable
from runs.manifests.references import reference_in


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="its digest, id or address")
    add_site_options(parser, with_key=True)
    add_timing_options(parser)
    parser.add_argument("--code", type=Path, metavar="FILE", help="your copy of the problem, if the site has none")
    parser.add_argument("--yes", action="store_true", help="run the code without asking")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write the manifests and samples here")
    parser.add_argument("--post", action="store_true", help="file the result as an attestation")


def run(options: Namespace) -> None:
    if (reference := reference_in(options.run)) is None:
        raise HarnessFailed("RUN must be a run's digest, id or address.")
    site = site_from(options, with_key=options.post)
    if options.post:
        site.require_scope("contribute")
    problem = Problem.checked(
        site.ask(f"runs/{reference}/problem"), options.code.read_bytes() if options.code else None
    )
    if isinstance(reference, str) and problem.run.digest != reference:
        raise HarnessFailed("The site sent another run than the one with this digest. Nothing was run.")
    machine = describe_machine(options.device)
    _confirm(problem, machine["name"] or options.device, ask=not options.yes)
    result = reproduce(problem, machine, options.time_limit)
    print(result.report())
    if options.output and result.bundle:
        options.output.write_text(json.dumps(result.bundle.as_json(), indent=2) + "\n")
    if options.post:
        filed = site.ask(f"runs/{reference}/attestations", json.dumps(result.attestation()).encode())
        print(f"Filed for review: {site.url}/cases/{int(filed['case']['id'])}")
    if result.bundle is None:
        raise HarnessFailed("The kernel did not pass its checks, so it has no time.")


def _confirm(problem: Problem, hardware: str, *, ask: bool) -> None:
    files = {"The problem:": problem.code, "The kernel:": problem.kernel}
    for title, code in files.items():
        if problem.kernel:
            print(title)
        for line in (code or b"").decode(errors="replace").expandtabs().splitlines():
            print(f"    {printable(line, len(line) * 10)}")  # control characters could hide a line
    how = printable(problem.implementation.title)
    warning = f"The code above has the run's digest. It will run on {hardware}, as {how}, with your rights."
    if problem.is_contributed:
        warning += " A contributor wrote it, and the site has never run it."
    print(f"\n{warning}")
    try:
        agreed = not ask or input("Run it? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        agreed = False
    if not agreed:
        raise HarnessFailed("Nothing was run. Give --yes to run it without being asked.")
