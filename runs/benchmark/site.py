"""A throwaway site on loopback, run by the real commands."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import IO

START_SECONDS = 60
_OPERATOR_SETTINGS = ("DATABASE_URL", "REDIS_URL", "EMAIL_URL", "SITE_URL", "SECRET_KEY", "DJANGO_SETTINGS_MODULE")


class SiteFailed(RuntimeError):
    pass


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class ThrowawaySite:
    """Ignores the operator's settings, so that it can never write to a real catalogue."""

    def __init__(self, home: Path, settings: Mapping[str, str] | None = None) -> None:
        inherited = {name: value for name, value in os.environ.items() if name not in _OPERATOR_SETTINGS}
        self.environment = {**inherited, "KERNELINDEX_HOME": str(home), **(settings or {})}
        self.program = [sys.executable, "-m", "kernelindex"]

    def command(self, *arguments: str) -> str:
        done = subprocess.run([*self.program, *arguments], env=self.environment, capture_output=True, text=True)
        if done.returncode:
            raise SiteFailed(f"`kernelindex {arguments[0]}` failed: {done.stderr}")
        return done.stdout

    @contextmanager
    def serving(self, port: int, log: IO[str] | int = subprocess.DEVNULL) -> Iterator[None]:
        with subprocess.Popen(
            [*self.program, "serve", "--port", str(port)], env=self.environment, stdout=log
        ) as server:
            try:
                _wait_for(server, port)
                yield
            finally:
                server.terminate()


def _wait_for(server: "subprocess.Popen[bytes]", port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        connection = HTTPConnection("127.0.0.1", port, timeout=START_SECONDS)
        try:
            connection.request("GET", "/healthz")
            connection.getresponse().read()
        except OSError:
            time.sleep(0.1)
        else:
            return
        finally:
            connection.close()
    raise SiteFailed("The server did not start.")
