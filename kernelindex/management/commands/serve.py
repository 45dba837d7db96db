import errno
import multiprocessing
import os
import socket
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection
from django.urls import reverse
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from kernelindex import hooks
from kernelindex.accounts.members import renew_setup_link
from kernelindex.checks import require_mail_if_public
from kernelindex.jobs.embedded import start_embedded_worker
from kernelindex.web.admission import THREADS
from runs.refusals import Refusal


class Command(BaseCommand):
    help = "Runs the site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument("--workers", type=int, default=1, help="web processes (default: %(default)s)")
        parser.add_argument(
            "--sync", nargs="*", metavar="SOURCE", help="fetch curated sources meanwhile (default: all)"
        )

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if not 0 < port < 65536 or workers < 1:
            raise CommandError("--port must be from 1 to 65535, and --workers at least 1.")
        ip = _listen_address(host, port)
        everywhere = ip in ("0.0.0.0", "::")
        shown = "127.0.0.1" if everywhere else f"[{host}]" if ":" in host else host
        address = settings.SITE_URL or f"http://{shown}:{port}"
        if not settings.SITE_URL and (everywhere or shown not in settings.ALLOWED_HOSTS):
            raise CommandError(
                f"Others can reach a site on {host}, so set SITE_URL to its public address, and EMAIL_URL. "
                "Without them it has no limits on requests, and no check of members' addresses."
            )
        require_mail_if_public()

        try:
            lines = [hook(options["sync"]) for hook in hooks.before_serving]
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        folder = settings.KERNELINDEX_HOME if connection.vendor == "sqlite" else settings.MEDIA_ROOT
        lines += [f"KernelIndex is at {address}", f"Its files are in {folder}"]
        if token := renew_setup_link():
            lines.append(f"No admin yet. This link creates one, once: {address}{reverse('setup', args=[token])}")
        connection.close()

        # glibc would give threads heaps of their own, each of which stays as large as it has ever been.
        os.environ.setdefault("MALLOC_ARENA_MAX", "2")
        # Forking is unsafe once the job thread runs.
        multiprocessing.set_start_method("spawn", force=True)
        server = Granian(
            "kernelindex.wsgi:application",
            address=ip,
            port=port,
            interface=Interfaces.WSGI,
            http=HTTPModes.http1,
            websockets=False,
            workers=workers,
            blocking_threads=THREADS,
            respawn_failed_workers=True,
            workers_kill_timeout=5,
            log_level=LogLevels.error,
        )
        server.on_startup(lambda: print(*filter(None, lines), sep="\n", flush=True))
        if not settings.REDIS_URL:
            server.on_shutdown(start_embedded_worker().set)
        server.serve()


def _listen_address(host: str, port: int) -> str:
    """Return the IP address to listen on, or raise CommandError if the port cannot be bound.

    The port is tried here first, since granian would share it with another copy of itself.
    """
    try:
        family, _, _, _, address = min(
            socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda info: info[0]
        )
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            suggestion = f"make run PORT={port + 1}, or kernelindex serve --port {port + 1}"
            raise CommandError(f"Port {port} is in use by another program. Choose another: {suggestion}") from None
        raise CommandError(f"Cannot listen on {host}, port {port}: {error}") from None
    return str(address[0])
