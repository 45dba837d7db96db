"""The harness's side of things that need no PyTorch."""

import json

import pytest

from runs.cli.errors import CommandFailed
from runs.evidence.gpus import HardwareMatch, hardware_named, match_hardware
from runs.evidence.levels import Agreement, agreement
from runs.harness import HarnessFailed
from runs.harness.bundles import Bundle
from runs.harness.reproduction import Reproduction
from runs.harness.timeable import Problem
from runs.harness.timing import describe_machine
from runs.importers.kernelbench.starter import starter_entries
from runs.site.catalog.known_parts import PublicParts
from tests.support import cast
from tests.support.catalogue import Read
from tests.support.commands import call_toolkit
from tests.support.pages import text_of
from tests.support.reruns import PCIE, curated_run, measured
from tests.support.servers import QuietHandler, http_server
from tests.support.upstream import CODE


@pytest.fixture
def sent(db, client, tmp_path):
    return client.get(f"/api/v1/runs/{curated_run(tmp_path).digest}/problem").json()


def test_without_pytorch_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(HarnessFailed, match=r"PyTorch is not installed.*\[runner\]"):
        describe_machine("cpu")


def test_code_is_checked_against_the_runs_digest(sent):
    assert Problem.checked(sent | {"code": None}, CODE.replace("\n", "\r\n").encode()).code == CODE.encode()
    for changes, cause in (
        ({"code": CODE + "import os"}, "does not have the run's digest"),
        ({"code": None}, "--code"),
    ):
        with pytest.raises(HarnessFailed, match=cause):
            Problem.checked(sent | changes)
    sent["implementation"]["spec"]["source"]["contentDigest"] = "sha256:" + "0" * 64
    with pytest.raises(HarnessFailed, match="not those that the run names"):
        Problem.checked(sent)


def test_a_site_cannot_swap_the_run_that_a_digest_names(sent, monkeypatch):
    class Swapping(QuietHandler):
        def do_GET(self):
            self.answer(200, json.dumps(sent).encode())

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http_server(Swapping) as address, pytest.raises(CommandFailed, match="another run"):
        call_toolkit("reproduce", "sha256:" + "0" * 64, "--site", address, "--yes")
    with pytest.raises(CommandFailed, match="cannot be reached"):
        call_toolkit("reproduce", "sha256:" + "0" * 64, "--site", address, "--yes")


@pytest.mark.parametrize(
    ("ns", "hardware", "kind"),
    [(5_400_000, PCIE, "reproduced"), (6_000_000, PCIE, "could_not_reproduce"), (5_000_000, "CPU", "environment_note")],
)
def test_the_attestation_says_what_the_measurement_shows(sent, member, moderator, client, ns, hardware, kind):
    problem = Problem.checked(sent)
    result = Reproduction(problem, Bundle.of(problem.run.spec, measured(ns, hardware)))
    assert "5.00 ms" in result.report()
    filed = cast.post_json(
        cast.program_of(member), f"/api/v1/runs/{problem.run.digest}/attestations", result.attestation()
    )
    cast.decide(moderator, member.contributions.get().case, "approve")
    [shown] = client.get(f"/api/v1/runs/{problem.run.digest}").json()["attestations"]
    assert (shown["type"], shown["observedNs"], shown["samplesNs"]) == (kind, ns, result.bundle.samples)
    assert "samples 100, from" in text_of(client.get(f"/runs/{filed.json()['runId']}"))


@pytest.mark.parametrize(
    ("samples", "reason"),
    [([1, 2], "that of its samples"), (["x", 2], "whole nanoseconds"), ([5_000_000] * 2, "digest")],
)
def test_a_bundles_samples_must_be_its_own(sent, samples, reason):
    bundle = Bundle.of(Problem.checked(sent).run.spec, measured(5_000_000)).as_json() | {"rawSamples": samples}
    assert reason in Read(("b.json", json.dumps(bundle)), catalogue=PublicParts()).skipped[0]


@pytest.mark.parametrize(
    ("machine", "times", "kind"),
    [("PCIe", 1.5, "environment_note"), ("PCIe", 0.5, "could_not_reproduce"), ("Modal", 1.5, "could_not_reproduce")],
)
def test_a_baseline_from_before_the_l2_flush_is_not_refuted_by_a_slower_time(machine, times, kind):
    entry = next(one for one in starter_entries() if machine in one.facts.machine and one.run.spec.timing)
    problem = Problem(entry.run, entry.environment, entry.implementation.revision, b"")
    timed = measured(round(problem.published_ns * times), entry.environment.spec.hardware.exact_name)
    found, sentence = Reproduction(problem, Bundle.of(entry.run.spec, timed)).outcome
    assert (found, "before KernelBench flushed the L2 cache" in sentence) == (kind, machine == "PCIe")


@pytest.mark.parametrize("name", ["AMD Radeon Graphics", "AMD Radeon(TM) Graphics"])
def test_rocms_name_for_any_card_agrees_with_nothing(name):
    assert agreement(1000, hardware_named(name), 1000, hardware_named(name)) is Agreement.OTHER_HARDWARE
    assert match_hardware(name, name) is HardwareMatch.OTHER_VARIANT
