"""A throwaway site on loopback, run by the real commands."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parents[2]
START_SECONDS = 60
_OPERATOR_SETTINGS = re.compile(
    r"(DATABASE|REDIS|EMAIL|SITE)_URL|SECRET_KEY|DJANGO_SETTINGS_MODULE|FILES_DIR|PROXY_COUNT|\w+_RATE"
)


class SiteFailed(RuntimeError):
    pass


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class ThrowawaySite:
    """Ignores the operator's settings, so that it can never write to a real catalogue."""

    def __init__(self, home: Path, settings: Mapping[str, str] | None = None) -> None:
        inherited = {name: value for name, value in os.environ.items() if not _OPERATOR_SETTINGS.fullmatch(name)}
        self.environment = {**inherited, "KERNELINDEX_HOME": str(home), **(settings or {})}
        self.program = [sys.executable, "-P", "-m", "kernelindex"]

    def command(self, *arguments: str) -> str:
        done = subprocess.run([*self.program, *arguments], env=self.environment, capture_output=True, text=True)
        if done.returncode:
            raise SiteFailed(f"`kernelindex {arguments[0]}` failed: {done.stderr}")
        return done.stdout

    def call(self, module: str, call: str) -> Any:
        """Call a function of one of the tests' modules inside the site, and return its result."""
        code = f"import json, sys; sys.path.append({str(ROOT)!r}); import {module}"
        code += f"; print(json.dumps({module}.{call}, default=str))"
        return json.loads(self.command("shell", "-v0", "-c", code).splitlines()[-1])

    @contextmanager
    def serving(self, port: int, log: IO[str] | int = subprocess.DEVNULL) -> Iterator[int]:
        """Yields the server's process id."""
        with subprocess.Popen(
            [*self.program, "serve", "--port", str(port)], env=self.environment, stdout=log, stderr=log
        ) as server:
            try:
                _wait_for(server, port)
                yield server.pid
            finally:
                server.terminate()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Runs a Celery worker, with the scheduler."""
        command = [sys.executable, "-P", "-m", "celery", "--app", "kernelindex", "worker", "--beat"]
        with subprocess.Popen(
            command, env=self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as worker:
            try:
                yield
            finally:
                worker.terminate()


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


def peak_megabytes(server: int) -> float | None:
    """Of the server's largest process. None where there is no /proc."""
    try:
        children = [
            pid for task in Path(f"/proc/{server}/task").iterdir() for pid in (task / "children").read_text().split()
        ]
        reports = [Path(f"/proc/{pid}/status").read_text() for pid in (server, *children)]
    except OSError:
        return None
    return max(int(size) for report in reports for size in re.findall(r"VmHWM:\s*(\d+)", report)) * 1024 / 1e6
