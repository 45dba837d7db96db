"""`kernelindex X` and `python manage.py X`."""

import gc
import io
import os
import sys
import tempfile

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import DatabaseError

from kernelindex import __version__
from kernelindex.refusals import is_full_disk

_DJANGO_COMMANDS_WITHOUT_TABLES = {"check", "makemigrations", "migrate", "showmigrations", "spectacular", "sqlmigrate"}
_ON_THE_USERS_SIDE = {"diff", "mcp", "reproduce", "runner", "score", "search", "submit", "time"}
_OWN_APPS = ("kernelindex", "runs", "attestations")


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelindex.settings")
    arguments = sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may have no µ
    try:
        if arguments[:1] and arguments[0] in _ON_THE_USERS_SIDE:
            settings.configure()  # so that no setting of a site is read, and none of its apps is loaded
            load_command_class("runs", arguments[0]).run_from_argv(["kernelindex", *arguments])
            return
        django.setup()
        spare_the_collector()
        if arguments in (["--version"], ["version"]):
            print(__version__)
        elif arguments in ([], ["help"], ["-h"], ["--help"]):
            print(_overview())
        else:
            if _needs_tables(arguments):
                from kernelindex.database import prepare_database  # noqa: PLC0415 - a tenth of a second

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


def spare_the_collector() -> None:
    """All that is loaded by now stays for good, so the garbage collector need not walk it again and again."""
    gc.freeze()
    gc.set_threshold(10_000)


def _overview() -> str:
    own = sorted((name, app) for name, app in get_commands().items() if app in _OWN_APPS)
    lines = [f"  {name:<19}{load_command_class(app, name).help}" for name, app in own]
    more = "`kernelindex help COMMAND` gives a command's options; `kernelindex help --commands` adds Django's own."
    return "\n".join(["Usage: kernelindex COMMAND [OPTIONS]", "", *lines, "", more])


def _needs_tables(arguments: list[str]) -> bool:
    name, app = arguments[0], get_commands().get(arguments[0])
    if app is None or name in _DJANGO_COMMANDS_WITHOUT_TABLES or {"-h", "--help"} & set(arguments):
        return False
    needs = getattr(load_command_class(app, name), "needs_tables", True)
    return bool(needs(arguments[1:]) if callable(needs) else needs)
