"""The README's own lines, for tests to run."""

import os
import re
import subprocess
import sys
from pathlib import Path

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


def lines_under(heading):
    return re.search(rf"## {heading}\n\n```\w+\n(.*?)\n```", README, re.DOTALL)[1]


def run_lines(heading, folder, environment, *options):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    command = ["sh", "-c", f'{lines_under(heading)} "$@"', "sh", *options]
    return subprocess.run(command, cwd=folder, env=environment | {"PATH": path}, capture_output=True, text=True)
