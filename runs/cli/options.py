"""The options that several commands share."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from runs.client import Site, SiteError

TIME_LIMIT_SECONDS = 1200


def add_site_options(parser: ArgumentParser, *, with_key: bool = False) -> None:
    parser.add_argument(
        "--site", metavar="URL", default=os.environ.get("KERNELINDEX_SITE"), help="default: KERNELINDEX_SITE"
    )
    if with_key:
        parser.add_argument("--api-key", help="default: KERNELINDEX_API_KEY")


def site_from(options: Namespace, *, with_key: bool = False) -> Site:
    """Return the site that was named. Only a command that writes sends the key."""
    if not options.site:
        raise SiteError("Name a site, with --site URL or KERNELINDEX_SITE.")
    if with_key:
        return Site(options.site, options.api_key or os.environ.get("KERNELINDEX_API_KEY"))
    return Site(options.site)


def _seconds(text: str) -> float:
    if not 0 < (seconds := float(text)) <= 86_400:
        raise ArgumentTypeError("must be above zero, and a day at most")
    return seconds


def add_timing_options(parser: ArgumentParser) -> None:
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="default: %(default)s")
    parser.add_argument(
        "--time-limit", type=_seconds, default=TIME_LIMIT_SECONDS, metavar="SECONDS", help="default: %(default)s"
    )
