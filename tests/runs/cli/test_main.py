"""The toolkit's own command line, and what it is built from."""

import os
import re
import subprocess
import sys
import tomllib

import pytest
from django.core.management import get_commands

from kernelindex.management.running import OWN_APPS
from runs.cli import main
from tests.support.throwaway import ROOT

SITE, TOOLS = (tomllib.loads((ROOT / name).read_text()) for name in ("pyproject.toml", "tools/pyproject.toml"))


def test_it_is_built_from_all_of_runs_but_the_site():
    packaged = set(TOOLS["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"].values())
    there = {f"runs/{path.name}" for path in (ROOT / "runs").iterdir()}
    assert packaged == there - {"runs/site", "runs/__pycache__"}


def test_it_asks_for_the_same_versions_as_the_site():
    def requirements(project):
        return {
            *project["dependencies"],
            *(one for extra in project["optional-dependencies"].values() for one in extra),
        }

    assert requirements(TOOLS["project"]) <= requirements(SITE["project"])


def test_each_of_the_sites_commands_says_what_to_install(monkeypatch):
    names = [name for name, app in get_commands().items() if app in OWN_APPS]
    assert "serve" in names
    for name in names:
        monkeypatch.setattr(sys, "argv", ["kernelindex", name])
        with pytest.raises(SystemExit) as stopped:
            main.main()
        if name != "verify":  # which is the toolkit's too
            assert "`pip install .`" in stopped.value.code


def test_where_the_site_is_installed_the_toolkit_still_starts_without_it(tmp_path):
    (tmp_path / "a.csv").write_text("implementation,n,time (ms)\nmine,1,1.5\n")
    command = [sys.executable, "-X", "importtime", ROOT / "manage.py", "diff", "a.csv", "a.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"(?m)^import time:.*\| +(\w+)", done.stderr))
    assert "pydantic" in imported
    assert not imported & {"django", "numpy", "duckdb", "celery"}


def test_a_closed_pipe_gives_no_traceback(tmp_path):
    (tmp_path / "a.csv").write_text("implementation,n,time (ms)\nmine,1,1.5\n")
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, ROOT / "manage.py", "diff", "a.csv", "a.csv"]
    done = subprocess.run(command, cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert done.returncode == 1
    assert "Error" not in done.stderr
