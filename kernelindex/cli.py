"""The entry point of `kernelindex X` and `python manage.py X` when the site is installed."""

import os
import sys

from runs.cli import main as toolkit


def main() -> None:
    """Run a toolkit command without Django, or else a management command. A bare `verify` is the site's."""
    arguments = sys.argv[1:]
    if arguments and arguments != ["verify"] and toolkit.command_named(arguments) in toolkit.COMMANDS:
        toolkit.run_and_exit(arguments)
        return
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelindex.settings")
    from kernelindex.management.running import run_site_command  # noqa: PLC0415 - the toolkit starts without Django

    run_site_command(arguments)
