import json
import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from runs.harness import HarnessFailed
from runs.harness.bundles import Bundle
from runs.harness.reproduction import Reproduction
from runs.harness.site import Site
from runs.harness.timeable import Problem
from runs.harness.timing import describe_machine, time_problem
from runs.management.timing_options import add_timing_options
from runs.manifests.faults import printable
from runs.records.addresses import reference_in


class Command(BaseCommand):
    help = "Times a published KernelBench run on this machine."
    needs_tables = False
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", metavar="RUN", help="its digest, id or address")
        add_timing_options(parser)
        parser.add_argument("--code", type=Path, metavar="FILE", help="your copy of the problem, if the site has none")
        parser.add_argument("--yes", action="store_true", help="run the code without asking")
        parser.add_argument("--output", type=Path, metavar="FILE", help="write the manifests and samples here")
        parser.add_argument("--post", action="store_true", help="file the result as an attestation")
        parser.add_argument("--api-key", help="an API key for --post (default: KERNELINDEX_API_KEY)")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self._reproduce(**options)
        except HarnessFailed as failure:
            raise CommandError(str(failure)) from None
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}") from None

    def _reproduce(
        self, run: str, device: str, code: Path | None, output: Path | None, post: bool, **options: Any
    ) -> None:
        key = options["api_key"] or os.environ.get("KERNELINDEX_API_KEY")
        if (reference := reference_in(run)) is None:
            raise HarnessFailed("RUN must be a run's digest, id or address.")
        if post and not key:
            raise HarnessFailed("--post needs an API key, in KERNELINDEX_API_KEY or --api-key. Make one at /account.")
        site = Site(options["site"], key if post else None)
        if post and "contribute" not in site.ask("me")["scopes"]:
            raise HarnessFailed("This key lacks the scope `contribute`.")
        problem = Problem.checked(site.ask(f"runs/{reference}/problem"), code.read_bytes() if code else None)
        if isinstance(reference, str) and problem.run.digest != reference:
            raise HarnessFailed("The site sent another run than the one with this digest. Nothing was run.")
        self._confirm(problem, describe_machine(device)["name"] or device, ask=not options["yes"])
        measured = time_problem(problem.code, problem.compile_options, device, options["time_limit"])
        result = Reproduction(problem, Bundle.of(problem.run.spec, measured))
        self.stdout.write(result.report())
        if output:
            output.write_text(json.dumps(result.bundle.as_json(), indent=2) + "\n")
        if post:
            filed = site.ask(f"runs/{reference}/attestations", json.dumps(result.attestation()).encode())
            self.stdout.write(f"Filed for review: {site.url}/cases/{int(filed['case']['id'])}")

    def _confirm(self, problem: Problem, hardware: str, *, ask: bool) -> None:
        for line in problem.code.decode(errors="replace").expandtabs().splitlines():
            self.stdout.write(f"    {printable(line, len(line) * 10)}")  # control characters could hide a line
        how = printable(problem.implementation.title)
        self.stdout.write(
            f"\nThe code above has the run's digest. It will run on {hardware}, as {how}, with your rights."
        )
        try:
            agreed = not ask or input("Run it? [y/N] ").strip().lower() in ("y", "yes")
        except EOFError:
            agreed = False
        if not agreed:
            raise HarnessFailed("Nothing was run. Give --yes to run it without being asked.")
