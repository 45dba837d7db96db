"""The committed project, installed the ways that people install it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.live import LiveSite, Visitor, wait_until
from tests.support.services import is_listening
from tests.support.throwaway import free_port

ROOT = Path(__file__).resolve().parents[2]


def assert_serves_a_styled_run_page(address):
    visitor = Visitor(address)
    page = visitor.get("/runs/sha256:df745b0c940bc78e741e0e134d740c2fb43a87ab05fddb12ece8ddffa26c8a4c")
    assert "Rank 2 in its comparison group" in page.text
    assets = re.findall(r'"(/static/[^"]+)"', page.text)
    assert [visitor.get(asset).status_code for asset in assets] == [200] * 4


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installation_outside_the_checkout_serves_imports_and_searches(tmp_path, monkeypatch, origin):
    requirement = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
        [requirement] = tmp_path.glob("*.whl")
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
    subprocess.run(
        ["venv/bin/pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", requirement], check=True
    )
    site = LiveSite(tmp_path, is_new=True)
    site.program = [str(tmp_path / "venv/bin/kernelindex")]
    with site:
        assert_serves_a_styled_run_page(site.address)
        Path("times.csv").write_text("operation,gpu,n,mine (ms),theirs (ms)\ngelu,NVIDIA L4,8,1.5,2\n")
        assert site.command("import", "times.csv", "--machine", "box").startswith("2 created")
        [group] = json.loads(site.command("search", "gelu", "l4", "--site", site.address))["groups"]
        assert [(run["implementation"], run["value"]) for run in group["leaders"]] == [("mine", 1.5e6), ("theirs", 2e6)]


def test_make_run_explains_an_unsuitable_python_and_serves_with_a_suitable_one(tmp_path):
    clone, port = tmp_path / "a clone", free_port()
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    environment = {
        name: value for name, value in os.environ.items() if not re.match("KERNELINDEX|DJANGO|DATABASE|MAKE", name)
    }
    old_python = tmp_path / "python"
    old_python.write_text('#!/bin/sh\n[ "$1" = --version ] && echo Python 3.9.2\n')
    old_python.chmod(0o755)
    refused = subprocess.run(
        ["make", "run", f"PYTHON={old_python}"], cwd=clone, env=environment, capture_output=True, text=True
    )
    assert re.search(r"needs Python 3\.11 or later.*Python 3\.9\.2", refused.stderr)

    command = ["make", "run", f"PORT={port}", "SYNC="]
    with subprocess.Popen(command, cwd=clone, env=environment, stdout=subprocess.PIPE, text=True) as make:
        try:
            assert any("/setup/" in line for line in make.stdout)
            wait_until(lambda: is_listening(port))
            assert_serves_a_styled_run_page(f"http://127.0.0.1:{port}")
        finally:
            make.terminate()
    assert (clone / ".state/secret-key").exists()
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=clone) == b""
