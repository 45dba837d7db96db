"""Runs one of the site's commands, or Django's, after bringing a local database up to date."""

import sys
import tempfile

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import DatabaseError

from kernelindex.memory import freeze_gc
from runs import __version__
from runs.cli import main as toolkit
from runs.refusals import is_full_disk

_DJANGO_COMMANDS_WITHOUT_TABLES = {"check", "makemigrations", "migrate", "showmigrations", "spectacular", "sqlmigrate"}
OWN_APPS = ("kernelindex", "runs.site", "attestations")


def run_site_command(arguments: list[str]) -> None:
    toolkit.escape_what_cannot_be_printed()
    try:
        django.setup()
        freeze_gc()
        if arguments in (["--version"], ["version"]):
            print(__version__)
        elif arguments in ([], ["help"], ["-h"], ["--help"]):
            print(toolkit.overview(_summaries() | toolkit.COMMANDS), "`kernelindex help --commands` adds Django's own.")
        else:
            if _needs_tables(arguments):
                from kernelindex.database import prepare_database  # noqa: PLC0415 - takes 0.1 s to import

                prepare_database()
            execute_from_command_line(["kernelindex", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(f"kernelindex: {error}")
    except DatabaseError as error:
        sys.exit(f"kernelindex: the database cannot be used: {error}")
    except OSError as error:
        if not is_full_disk(error):
            raise
        sys.exit(
            f"kernelindex: the disk is full: that of {error.filename or tempfile.gettempdir()}, or of the site's files"
        )
    except KeyboardInterrupt:
        sys.exit(130)


def _summaries() -> dict[str, str]:
    """Return the help text of each of the project's management commands, by name."""
    return {name: load_command_class(app, name).help for name, app in get_commands().items() if app in OWN_APPS}


def _needs_tables(arguments: list[str]) -> bool:
    name, app = arguments[0], get_commands().get(arguments[0])
    if app is None or name in _DJANGO_COMMANDS_WITHOUT_TABLES or {"-h", "--help"} & set(arguments):
        return False
    return bool(getattr(load_command_class(app, name), "needs_tables", True))
