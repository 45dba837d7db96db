"""What the commands share that run on a user's machine, with no database."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from typing import Any

from django.core.management import BaseCommand, CommandError

from runs.client import Site, SiteError
from runs.harness import HarnessFailed

TIME_LIMIT_SECONDS = 1200
SLOWER = 3  # the exit status; 1 is an error, and 2 a wrong option


class UserSideCommand(BaseCommand):
    needs_tables = False
    requires_system_checks = []
    run: Callable[..., None]  # takes the options

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self.run(**options)
        except (HarnessFailed, SiteError) as failure:
            raise CommandError(str(failure)) from None
        except OSError as error:
            if not error.filename:
                raise
            raise CommandError(f"{error.filename}: {error.strerror}") from None


def add_site_options(parser: ArgumentParser, *, with_key: bool = False) -> None:
    parser.add_argument(
        "--site", metavar="URL", default=os.environ.get("KERNELINDEX_SITE"), help="default: KERNELINDEX_SITE"
    )
    if with_key:
        parser.add_argument("--api-key", help="default: KERNELINDEX_API_KEY")


def site_from(options: dict[str, Any]) -> Site:
    """The key goes only with a command that writes."""
    if not options["site"]:
        raise SiteError("Name a site, with --site URL or KERNELINDEX_SITE.")
    writes = "api_key" in options and options.get("post", True)
    return Site(options["site"], (options["api_key"] or os.environ.get("KERNELINDEX_API_KEY")) if writes else None)


def _seconds(text: str) -> float:
    if not 0 < (seconds := float(text)) <= 86_400:
        raise ArgumentTypeError("must be above zero, and a day at most")
    return seconds


def add_timing_options(parser: ArgumentParser) -> None:
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="default: %(default)s")
    parser.add_argument(
        "--time-limit", type=_seconds, default=TIME_LIMIT_SECONDS, metavar="SECONDS", help="default: %(default)s"
    )
