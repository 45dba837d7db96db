import time
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from runs.harness import HarnessFailed
from runs.harness.bundles import environment_of
from runs.harness.envelopes import public_key_of
from runs.harness.runner import Runner, runner_key
from runs.harness.site import Site, SiteAway
from runs.harness.timing import describe_machine
from runs.management.timing_options import add_timing_options

POLL_SECONDS = 30


class Command(BaseCommand):
    help = "Times the runs that a site's moderators ask for, as a controlled runner."
    needs_tables = False
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_timing_options(parser)
        parser.add_argument(
            "--show-key", action="store_true", help="print what an admin needs to register it, and stop"
        )
        parser.add_argument("--once", action="store_true", help="stop when no work is waiting")

    def handle(self, *args: Any, site: str, device: str, time_limit: float, **options: Any) -> None:
        folder = settings.KERNELINDEX_HOME / "runner"
        try:
            client, key = Site(site), runner_key(folder)
            hardware = environment_of(describe_machine(device)).spec.hardware.exact_name
            self._say(f"Hardware: {hardware}\nPublic key: {public_key_of(key)}")
            if not options["show_key"]:
                self._work(Runner(client, folder, key, device, hardware, time_limit, self._say), once=options["once"])
        except HarnessFailed as failure:
            raise CommandError(str(failure)) from None

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()

    def _work(self, runner: Runner, *, once: bool) -> None:
        while True:
            try:
                if runner.work_once():
                    continue
            except SiteAway as failure:
                if once:
                    raise
                self._say(f"{failure} Trying again in {POLL_SECONDS} seconds.")
            if once:
                self._say("No work is waiting.")
                return
            time.sleep(POLL_SECONDS)
