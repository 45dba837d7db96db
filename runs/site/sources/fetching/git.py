"""Clones a repository with its history, and checks out some folders at one commit. Nothing in it is run."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from runs.manifests.faults import printable
from runs.site.sources.fetching import FetchFailed, Unreachable

MAX_BYTES = 1024 * 2**20
MAX_SECONDS = 600
STALL_SECONDS = 30

_SETTINGS = {
    "protocol.allow": "never",
    "protocol.https.allow": "always",
    "protocol.http.allow": "always",
    "http.lowSpeedLimit": "1000",
    "http.lowSpeedTime": str(STALL_SECONDS),
    "credential.helper": "",
    "core.hooksPath": os.devnull,
    "core.symlinks": "false",  # a link could lead the reader to a file of this machine
    "core.autocrlf": "false",
}


def fetch_commit(url: str, commit: str, parent: Path, folders: list[str], advance: Callable[[int], None]) -> Path:
    """Clone into a new folder under `parent`, check out `folders` at the commit, and return the clone's path."""
    root = Path(tempfile.mkdtemp(dir=parent))
    deadline = time.monotonic() + MAX_SECONDS
    if cause := _git(root, ["clone", "--quiet", "--no-checkout", "--", url, "."], deadline, advance):
        raise Unreachable(f"its repository cannot be reached: {cause}")
    if _git(root, ["cat-file", "-e", f"{commit}^{{commit}}"], deadline, advance):
        raise FetchFailed(f"its repository has no commit {commit}")
    for command in (["update-ref", "--no-deref", "HEAD", commit], ["checkout", "--quiet", commit, "--", *folders]):
        if cause := _git(root, command, deadline, advance):
            raise FetchFailed(f"commit {commit[:8]} cannot be checked out: {cause}")
    return root


def _git(root: Path, arguments: list[str], deadline: float, advance: Callable[[int], None]) -> str | None:
    """Run a git command. Return None if it succeeded, else the last line of its output."""
    command = ["git", *(part for name, value in _SETTINGS.items() for part in ("-c", f"{name}={value}")), *arguments]
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                cwd=root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError:
            raise FetchFailed("git is not installed") from None
        try:
            while not _has_ended(process, root, deadline):
                advance(0)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # with the helper that does the download
                process.wait()
        output.seek(0)
        last_line = (output.read().decode(errors="replace").strip().splitlines() or ["git failed"])[-1]
    return printable(last_line.removeprefix("fatal: "), 300) if process.returncode else None


def _has_ended(process: "subprocess.Popen[bytes]", root: Path, deadline: float) -> bool:
    """Wait briefly for git, and return whether it has exited. Raise FetchFailed past the size or time limit."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(0.5)
    size = 0
    for path in root.rglob("*"):
        with suppress(OSError):  # git renames files as it goes
            size += path.lstat().st_size
    if size > MAX_BYTES:
        raise FetchFailed(f"its repository is larger than {MAX_BYTES // 2**20:,} MiB")
    if process.returncode is None and time.monotonic() > deadline:
        raise FetchFailed(f"its repository took more than {MAX_SECONDS} seconds to fetch")
    return process.returncode is not None
