"""PostgreSQL, Redis, SMTP and the product's own processes, each on loopback and each able to stop and start again."""

import email
import email.policy
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
from aiosmtpd.controller import Controller

from tests.support.live import wait_until
from tests.support.throwaway import free_port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Service:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()


class Process(Service):
    """In a process group of its own, so that SIGKILL takes its children too."""

    def __init__(self, command, log, port=None, **options):
        self.command, self.log, self.port, self.options = command, log, port, options

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self.options
            )
        if self.port:
            wait_until(lambda: is_listening(self.port))

    def stop(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        if self.port:
            wait_until(lambda: not is_listening(self.port))


class Redis(Process):
    def __init__(self, folder):
        port = free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        super().__init__(command, folder / "redis.log", port, cwd=folder)
        self.url = f"redis://127.0.0.1:{port}"


class Smtp(Service):
    def __init__(self, **options):
        self.port, self.inbox, self.controller, self.options = free_port(), [], None, options
        self.url = f"smtp://127.0.0.1:{self.port}"

    async def handle_DATA(self, server, session, envelope):
        self.inbox.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def start(self):
        self.controller = Controller(self, hostname="127.0.0.1", port=self.port, **self.options)
        self.controller.start()

    def stop(self):
        if self.controller:
            self.controller.stop()
        self.controller = None


class Postgres(Service):
    """A cluster of its own. It is not under pytest's folder, which only its owner may enter."""

    def __init__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="kernelindex-postgres-"))
        self.url = f"postgres://kernelindex@127.0.0.1:{self.port}/postgres"
        if os.getuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "postgres")
        self.run("initdb", "-U", "kernelindex", "--auth", "trust", "--encoding", "UTF8", "--locale", "C.UTF-8")

    def run(self, program, *arguments, check=True):
        path = shutil.which(program) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
        user = "postgres" if os.getuid() == 0 else None
        command = [path, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=user, check=check, stdout=subprocess.DEVNULL)

    def new_database(self):
        """Return the address of an empty one."""
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url.rpartition('/')[0]}/{name}"

    def start(self):
        self.run("pg_ctl", "-l", "log", "-w", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder}", "start")

    def stop(self):
        """As in a crash: the next start has to recover."""
        self.run("pg_ctl", "-m", "immediate", "stop", check=False)

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)
