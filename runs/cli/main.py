"""Finds the command that was named, runs it, and turns its failure into a message and an exit status.

A command is a module of this package with `add_arguments(parser)` and `run(options)`. Only that module is imported, so
a command starts quickly, and needs only its own libraries.
"""

import io
import os
import sys
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType

from runs import __version__
from runs.cli.errors import NEEDS_SITE, CommandFailed
from runs.refusals import ToolkitError, is_full_disk

COMMANDS = {
    "diff": "Compares two results files, and exits with 3 if the new one is slower.",
    "mcp": "Runs an MCP server on standard input and output, through which an agent reads a site.",
    "reproduce": "Times a published run on this machine: a KernelBench baseline, or a kernel that came with its code.",
    "runner": "Times the runs that a site's moderators ask for, as a controlled runner.",
    "score": "Scores a KernelBench results file.",
    "search": "Asks a site, and prints a table in a terminal or JSON in a pipe.",
    "submit": "Uploads result files to a site, waits, and prints the outcome as Markdown.",
    "time": "Checks your kernels against a reference, and times them beside eager and torch.compile.",
    "verify": "Checks a saved record offline. With no file, recomputes a site's digests and ranks.",
}
SITE_COMMANDS = (
    *("adduser", "backup", "check", "export", "import", "index_kernelbench"),
    *("migrate", "reset_two_factor", "restore", "serve", "sync"),
)
_EXTRAS = {"numpy": "runner", "rich": "runner", "mcp": "mcp"}  # by a library that only that extra brings


def main() -> None:
    """Run `kernelindex` where the toolkit is installed alone."""
    arguments = sys.argv[1:]
    if arguments in (["--version"], ["version"]):
        print(__version__)
    elif arguments in ([], ["help"], ["-h"], ["--help"]):
        print(overview(COMMANDS))
    elif (name := command_named(arguments)) in COMMANDS:
        run_and_exit(arguments)
    elif name in SITE_COMMANDS:
        sys.exit(f"kernelindex {name}: {NEEDS_SITE}")
    else:
        sys.exit(f"kernelindex: there is no command {name!r}. `kernelindex help` lists them.")


def command_named(arguments: Sequence[str]) -> str:
    """Return the command that these arguments run, or ask for help on."""
    return arguments[1] if arguments[0] == "help" and len(arguments) > 1 else arguments[0]


def overview(summaries: Mapping[str, str]) -> str:
    lines = [f"  {name:<19}{summary}" for name, summary in sorted(summaries.items())]
    more = "`kernelindex help COMMAND` gives a command's options."
    return "\n".join(["Usage: kernelindex COMMAND [OPTIONS]", "", *lines, "", more])


def escape_what_cannot_be_printed() -> None:
    """Keep a terminal that has no µ from stopping the command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def run_and_exit(arguments: Sequence[str]) -> None:
    escape_what_cannot_be_printed()
    name = command_named(arguments)
    try:
        run_command(name, ["--help"] if arguments[0] == "help" else arguments[1:])
        sys.stdout.flush()
    except CommandFailed as failure:
        print(f"kernelindex {name}: {failure}", file=sys.stderr)
        sys.exit(failure.status)
    except BrokenPipeError:  # such as into `head`; Python would try to flush the rest on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def run_command(name: str, arguments: Sequence[str]) -> None:
    """Run one of `COMMANDS`. Raises CommandFailed."""
    options = parser_for(name).parse_args(arguments)
    try:
        _module_of(name).run(options)
    except ToolkitError as failure:
        raise CommandFailed(str(failure)) from None
    except OSError as error:
        if error.filename:
            raise CommandFailed(f"{error.filename}: {error.strerror}") from None
        if is_full_disk(error):
            raise CommandFailed("The disk is full.") from None
        raise


def parser_for(name: str) -> ArgumentParser:
    parser = ArgumentParser(prog=f"kernelindex {name}", description=COMMANDS[name])
    _module_of(name).add_arguments(parser)
    return parser


def _module_of(name: str) -> ModuleType:
    try:
        return import_module(f"runs.cli.{name}")
    except ModuleNotFoundError as error:
        if (extra := _EXTRAS.get(error.name or "")) is None:
            raise
        raise CommandFailed(
            f"This needs the `{extra}` extra: run `pip install './tools[{extra}]'` in a clone of KernelIndex."
        ) from None
