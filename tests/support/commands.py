"""Runs a command of the toolkit in this process."""

from runs.cli.main import run_command


def call_toolkit(command, /, *arguments, **options):
    """Each keyword is an option, as with Django's `call_command`. Raises CommandFailed."""
    words = list(map(str, arguments))
    for option, value in options.items():
        if value is True:
            words.append(f"--{option.replace('_', '-')}")
        elif value is not None:
            words += [f"--{option.replace('_', '-')}", str(value)]
    run_command(command, words)
