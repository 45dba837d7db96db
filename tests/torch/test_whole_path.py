"""Request, lease, measure, sign, publish: each in its own process."""

import re
import subprocess

import pytest

from runs.benchmark.site import ThrowawaySite
from tests.support.cast import PASSWORD
from tests.support.catalogue import RELU, stats, timing_file
from tests.support.live import LiveSite, Visitor
from tests.support.upstream import CODE, commit_all, serving_folder


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    root = tmp_path / "repository"
    (root / "KernelBench/level1").mkdir(parents=True)
    (root / "KernelBench/level1" / RELU).write_text(CODE)
    timing_file(root / "results/timing/box", {RELU: stats(5)})
    with LiveSite(tmp_path) as site, serving_folder(root) as address:
        site.moderator = site.account("Root", "admin")
        site.admin = Visitor(site.address)
        site.admin.submit("/accounts/login/", login="root@example.org", password=PASSWORD)
        source = {"name": "KernelBench", "url": f"{address}/.git", "pinned_version": commit_all(root, 1)}
        site.admin.submit("/admin/runs/source/1/change/", **source, may_redistribute="on")
        site.command("sync", "kernelbench")
        site.run = site.moderator.get("/api/v1/runs").json()["runs"][-1]
        yield site


def test_a_runner_measures_signs_and_is_published(site, tmp_path):
    machine = ThrowawaySite(tmp_path / "runner")
    options = ["runner", "--site", site.address, "--device", "cpu"]
    hardware, key = re.findall(r": (.+)", machine.command(*options, "--show-key"))
    site.admin.submit("/admin/runs/runner/add/", operator="Acme", hardware=hardware, public_key=key)
    assert "It waits for a runner." in site.admin.submit(f"/runs/{site.run['id']}/rerun", hardware=hardware).text
    assert "other hardware" in machine.command(*options, "--once")

    original = site.moderator.get(f"/api/v1/runs/{site.run['id']}").json()
    [rerun] = original["reruns"]
    assert (original["evidence"], rerun["hardware"][:3], rerun["publicKey"]) == ("reported", "CPU", key)
    (saved := tmp_path / "envelope.json").write_bytes(site.admin.get(f"/runs/{rerun['runId']}/envelope.json").content)
    assert "Its 100 samples give its figures" in machine.command("verify", str(saved), "--public-key", key)
    assert "All 12 runs" in site.command("verify")
    assert not (tmp_path / "runner/kernelindex.sqlite3").exists()


def test_a_member_is_asked_first_then_reproduces_and_posts(site, tmp_path):
    member = site.account("Ada")
    machine = ThrowawaySite(tmp_path / "member", {"KERNELINDEX_API_KEY": member.headers["Authorization"].split()[1]})
    options = [site.run["digest"], "--site", site.address, "--device", "cpu", "--post", "--output", tmp_path / "b.json"]

    def answering(answer):
        command = [*machine.program, "reproduce", *options]
        return subprocess.run(command, env=machine.environment, input=answer, capture_output=True, text=True)

    declined = answering("n\n")
    assert (declined.returncode, "torch.relu" in declined.stdout, member.get("/api/v1/cases").json()["cases"]) == (
        1,
        True,
        [],
    )
    assert re.search(r"time +5.00 ms .*\nhardware +NVIDIA H100 PCIe +CPU", answering("y\n").stdout)
    [case] = member.get("/api/v1/cases").json()["cases"]
    filed = case["contributions"][0]["latest"]
    assert (filed["type"], len(filed["samplesNs"])) == ("environment_note", 100)
    assert "1 created" in site.command("import", str(tmp_path / "b.json"))
