import time
from argparse import ArgumentParser, Namespace

from runs.cli.options import add_site_options, add_timing_options, site_from
from runs.client import SiteAway
from runs.harness.bundles import environment_of
from runs.harness.envelopes import public_key_of
from runs.harness.runner import Runner, runner_key
from runs.harness.timing import describe_machine
from runs.home import home_folder

POLL_SECONDS = 30


def add_arguments(parser: ArgumentParser) -> None:
    add_site_options(parser)
    add_timing_options(parser)
    parser.add_argument("--show-key", action="store_true", help="print what an admin needs to register it, and stop")
    parser.add_argument("--once", action="store_true", help="stop when no work is waiting")


def run(options: Namespace) -> None:
    folder = home_folder() / "runner"
    site, key = site_from(options), runner_key(folder)
    hardware = environment_of(describe_machine(options.device)).spec.hardware.exact_name
    _say(f"Hardware: {hardware}\nPublic key: {public_key_of(key)}")
    if not options.show_key:
        _work(Runner(site, folder, key, options.device, hardware, options.time_limit, _say), once=options.once)


def _say(line: str) -> None:
    print(line, flush=True)


def _work(runner: Runner, *, once: bool) -> None:
    while True:
        try:
            if runner.work_once():
                continue
        except SiteAway as failure:
            if once:
                raise
            _say(f"{failure} Trying again in {POLL_SECONDS} seconds.")
        if once:
            _say("No work is waiting.")
            return
        time.sleep(POLL_SECONDS)
