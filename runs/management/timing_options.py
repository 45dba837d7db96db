from argparse import ArgumentParser, ArgumentTypeError

from runs.harness.timing import TIME_LIMIT_SECONDS


def _seconds(text: str) -> float:
    if not 0 < (seconds := float(text)) <= 86_400:
        raise ArgumentTypeError("must be above zero, and a day at most")
    return seconds


def add_timing_options(parser: ArgumentParser) -> None:
    parser.add_argument("--site", required=True, metavar="URL")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="default: %(default)s")
    parser.add_argument(
        "--time-limit", type=_seconds, default=TIME_LIMIT_SECONDS, metavar="SECONDS", help="default: %(default)s"
    )
