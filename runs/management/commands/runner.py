import time
from argparse import ArgumentParser
from typing import Any

from kernelindex.environment import home
from runs.client import SiteAway
from runs.harness.bundles import environment_of
from runs.harness.envelopes import public_key_of
from runs.harness.runner import Runner, runner_key
from runs.harness.timing import describe_machine
from runs.management.user_side import UserSideCommand, add_site_options, add_timing_options, site_from

POLL_SECONDS = 30


class Command(UserSideCommand):
    help = "Times the runs that a site's moderators ask for, as a controlled runner."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_site_options(parser)
        add_timing_options(parser)
        parser.add_argument(
            "--show-key", action="store_true", help="print what an admin needs to register it, and stop"
        )
        parser.add_argument("--once", action="store_true", help="stop when no work is waiting")

    def run(self, device: str, time_limit: float, **options: Any) -> None:
        folder = home() / "runner"
        site, key = site_from(options), runner_key(folder)
        hardware = environment_of(describe_machine(device)).spec.hardware.exact_name
        self._say(f"Hardware: {hardware}\nPublic key: {public_key_of(key)}")
        if not options["show_key"]:
            self._work(Runner(site, folder, key, device, hardware, time_limit, self._say), once=options["once"])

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
