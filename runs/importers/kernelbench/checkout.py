"""A KernelBench checkout on this machine."""

import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

TIMING_FOLDER = "results/timing"
PROBLEM_FOLDER = "KernelBench"


def is_checkout(folder: Path) -> bool:
    return any((folder / PROBLEM_FOLDER).glob("level*"))


@dataclass(frozen=True)
class LastChange:
    commit: str
    at: datetime


@dataclass(frozen=True)
class Checkout:
    root: Path

    @classmethod
    def around(cls, timing_file: Path | None) -> "Checkout | None":
        """Return the checkout that has this file in results/timing/<machine>/, if there is one."""
        if timing_file and machine_of(timing_file) and is_checkout(root := timing_file.parents[3]):
            return cls(root)
        return None

    def problem_code(self, key: str) -> bytes | None:
        try:
            return (self.root / PROBLEM_FOLDER / key).read_bytes()
        except (OSError, ValueError):
            return None

    def last_change(self, path: str) -> LastChange | None:
        """Return the commit that last changed a file or folder.

        Return None if git cannot tell, or if the file has been edited since.
        """
        if self._git("rev-parse", "--is-shallow-repository") != b"false\n":
            return None
        if (file := self.root / path).is_file() and self._git("cat-file", "blob", f"HEAD:{path}") != file.read_bytes():
            return None
        line = self._git("log", "-1", "--no-show-signature", "--format=%H %ct", "--", path)
        if not line:
            return None
        commit, seconds = line.decode().split()
        return LastChange(commit, datetime.fromtimestamp(int(seconds), UTC))

    def _git(self, *arguments: str) -> bytes | None:
        # Only commands that read history: others can run programs that a checkout's configuration names.
        command = ["git", "--literal-pathspecs", f"--git-dir={self.root / '.git'}", *arguments]
        try:
            return subprocess.run(command, capture_output=True, check=True, timeout=60, cwd=self.root).stdout
        except (OSError, subprocess.SubprocessError):
            return None


def machine_of(timing_file: Path) -> str | None:
    """Return the machine's name from a path that ends in results/timing/<machine>/<file>, or else None."""
    folders = timing_file.parts[:-1]
    return folders[-1] if "/".join(folders[-3:-1]) == TIMING_FOLDER else None
