"""Request, lease, measure, sign, publish: each in its own process."""

import json
import re
import signal
import subprocess
from functools import partial

import pytest

from runs.harness.benchmark import time_kernel
from runs.harness.timing import describe_machine
from tests.support import kernels
from tests.support.cast import PASSWORD
from tests.support.catalogue import RELU, stats, timing_file
from tests.support.commands import call_toolkit
from tests.support.live import LiveSite, Visitor, wait_until
from tests.support.readme import run_lines
from tests.support.sweeps import RMSNORM, rmsnorm_kernel
from tests.support.throwaway import ThrowawaySite
from tests.support.upstream import CODE, commit_all, serving_folder

H100 = {"device": "cuda", "name": "NVIDIA H100 80GB HBM3", "architecture": "sm_90"}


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
    assert declined.returncode == 1
    assert "torch.relu" in declined.stdout
    assert member.get("/api/v1/cases").json()["cases"] == []
    assert re.search(r"time +5.00 ms .*\nhardware +NVIDIA H100 PCIe +CPU", answering("y\n").stdout)
    [case] = member.get("/api/v1/cases").json()["cases"]
    filed = case["contributions"][0]["latest"]
    assert (filed["type"], len(filed["samplesNs"])) == ("environment_note", 100)
    assert "1 created" in site.command("import", str(tmp_path / "b.json"))


def command_of(machine, *arguments, answer=None):
    command = [*machine.program, *map(str, arguments), "--device", "cpu"]
    return subprocess.run(command, env=machine.environment, input=answer, capture_output=True, text=True)


def test_one_command_goes_from_a_file_to_a_submission_and_anyone_can_reproduce_it(site, tmp_path):
    member = site.account("Ada")
    keys = {"KERNELINDEX_API_KEY": member.headers["Authorization"].split()[1], "KERNELINDEX_SITE": site.address}
    machine = ThrowawaySite(tmp_path / "member", keys)
    (reference := tmp_path / "problem.py").write_text(kernels.MATMUL)
    (tmp_path / "mine.py").write_text(kernels.kernel("return (y.T @ x.T).T  # <b>mine</b>"))
    (wrong := tmp_path / "zeros.py").write_text(kernels.kernel("return torch.zeros(192, 192)"))

    alone = command_of(machine, "time", wrong, "--reference", reference, "--post", "--license", "MIT")
    assert alone.returncode == 1
    assert "Constant output" in alone.stdout
    assert "Nothing was posted" in alone.stderr
    done = run_lines(
        "Time your own kernel", tmp_path, machine.environment, "--device", "cpu", "--post", "--license", "MIT", "--json"
    )
    assert done.returncode == 0, done.stderr
    [result] = json.loads(done.stdout)["results"]
    assert result["speedup"] == result["baselineNs"] / result["timeNs"]
    assert result["compiled"]["baselineNs"] > 0, result["notes"]
    assert not (tmp_path / "member/kernelindex.sqlite3").exists()

    [case] = member.get("/api/v1/cases").json()["cases"]
    site.moderator.post(f"/api/v1/cases/{case['id']}/decisions", json={"action": "approve", "version": case["version"]})
    wait_until(lambda: member.get(f"/api/v1/cases/{case['id']}").json()["state"] == "approved" and posted(member))
    runs = {run["implementation"]["name"]: run for run in posted(member)}
    own = runs["mine"]
    assert (own["primary"]["value"], own["cohort"]["size"], own["evidence"]) == (result["timeNs"], 3, "reproducible")
    page = member.get(f"/runs/{own['run']['id']}").text
    assert "&lt;b&gt;mine" in page
    assert "get_init_inputs" in page
    assert "kernelindex reproduce" in page

    again = command_of(machine, "reproduce", own["run"]["digest"], "--post", answer="y\n")
    assert re.search(r"(?s)get_inputs.*<b>mine.*A contributor wrote it.*published time.*Filed", again.stdout), again
    assert command_of(machine, "reproduce", runs["PyTorch eager"]["run"]["id"], "--yes").returncode == 0
    assert site.moderator.post(f"/api/v1/runs/{runs['PyTorch eager']['run']['id']}/reruns", json={}).status_code == 404


def posted(member):
    runs = [run for run in member.get("/api/v1/runs").json()["runs"] if run["source"].startswith("member-")]
    return [member.get(f"/api/v1/runs/{run['id']}").json() for run in runs]


def test_a_folder_is_scored_and_goes_on_after_a_stop(tmp_path):
    machine, root = ThrowawaySite(tmp_path / "home"), tmp_path / "KernelBench"
    (root / "KernelBench/level1").mkdir(parents=True)
    (root / "KernelBench/level1" / RELU).write_text(kernels.RELU)
    (folder := root / "runs/mine").mkdir(parents=True)
    forwards = ["return x.clamp(min=0)", "while True: pass", "return x"]
    for sample, forward in enumerate(forwards):
        (folder / f"level_1_problem_19_sample_{sample}_kernel.py").write_text(kernels.kernel(forward))
    (folder / "level_1_problem_19_sample_3_kernel.py").touch()
    options = ["time", str(folder), "--level", "1", "--eager-only", "--time-limit", "15"]

    command = [*machine.program, *options, "--device", "cpu"]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits it as ignored
    with subprocess.Popen(
        command, env=machine.environment, stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as stopped:
        assert "sample_0_kernel against ReLU, as changed here: correct" in stopped.stdout.readline()
        stopped.send_signal(signal.SIGINT)
    resumed = command_of(machine, *options, "--json", "--output", tmp_path / "all.json")
    report = json.loads(resumed.stdout)
    assert resumed.returncode == 1
    assert "1 of these were timed before" in resumed.stderr
    assert [one["status"] for one in report["results"]] == ["passed", "timeout", "incorrect_numerical", "compile_error"]
    assert [(score["correct"], score["problems"]) for score in report["scores"]] == [(1, 100)]
    assert str(tmp_path) not in (tmp_path / "all.json").read_text()
    assert "5 created" in machine.command("import", str(tmp_path / "all.json"))


def test_a_sweep_goes_from_one_command_to_a_curve_on_its_familys_page(site, tmp_path, monkeypatch, capsys):
    """The work is done on the CPU, which is described as an H100."""
    member, described = site.account("Ada"), describe_machine("cpu")
    monkeypatch.setenv("KERNELINDEX_API_KEY", member.headers["Authorization"].split()[1])
    monkeypatch.setattr("runs.cli.time.describe_machine", lambda device: described | H100)
    monkeypatch.setattr(
        "runs.harness.sessions.time_kernel",
        lambda own, reference, device, *more, **named: time_kernel(own, reference, "cpu", *more, **named),
    )
    (reference := tmp_path / "rmsnorm.py").write_text(RMSNORM)
    (own := tmp_path / "mine.py").write_text(rmsnorm_kernel())
    options = [
        "time",
        str(own),
        "--reference",
        str(reference),
        "--family",
        "rmsnorm",
        "--eager-only",
        "--site",
        site.address,
    ]
    call_toolkit(*options, "--size", "rows=8,16,32,64", "--backward", "--post", "--license", "MIT")
    [case] = member.get("/api/v1/cases").json()["cases"]
    site.moderator.post(f"/api/v1/cases/{case['id']}/decisions", json={"action": "approve", "version": case["version"]})
    wait_until(lambda: len(posted(member)) == 16)

    assert len({run["operation"]["slug"] for run in posted(member)}) == 1
    for timed_pass in ("forward", "backward"):
        curve = member.get(f"/api/v1/kernels/rmsnorm?gpu=h100&pass={timed_pass}").json()["curve"]
        assert sorted(curve["libraries"]) == ["PyTorch", "mine"]
        assert [point["size"] for point in curve["points"] if all(point["rates"])] == [8, 16, 32, 64]
    call_toolkit(*options, "--size", "rows=32")
    assert re.search(
        r"rows +Pass +Kernel +Rate +Of the limit .* Best known\n +32 +forward .*: yours takes",
        capsys.readouterr().out,
    )

    rows = member.get("/api/v1/kernels/rmsnorm?gpu=h100&pass=backward").json()["results"]
    eager = next(row for row in rows if row["library"] == "PyTorch")
    again = command_of(
        ThrowawaySite(tmp_path / "other"),
        "reproduce",
        eager["id"],
        "--site",
        site.address,
        "--yes",
        "--output",
        tmp_path / "again.json",
    )
    assert again.returncode == 0, again.stderr
    notes = json.loads((tmp_path / "again.json").read_text())["protocol"]["spec"]["comparability"]["notes"]
    assert (
        notes == "Backward passes, on new inputs each, in turns with the reference. The host's cold start is left out."
    )
    assert "All 27 runs" in site.command("verify")
