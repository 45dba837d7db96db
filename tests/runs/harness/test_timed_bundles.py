"""What `kernelindex time` does before and after the timing, which needs no PyTorch."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from runs.cli.errors import CommandFailed
from runs.evidence.ranking import Verdict
from runs.harness import Failed, HarnessFailed, MachineFault
from runs.harness.calls import CallRecord
from runs.harness.kernel_files import KernelFile, KernelFinder, Reference, code_in
from runs.harness.outcomes import Outcome, Speedup
from runs.harness.reproduction import Refutation
from runs.harness.sessions import Timed, TimingSession
from runs.harness.timeable import Problem
from runs.harness.tricks import Trick, examine_clock
from runs.importers.base import Batch
from runs.importers.inputs import InputFile
from runs.importers.kernelbench.index import level_problems
from runs.importers.kernelbench.subjects import level_subjects
from runs.importers.timed import Input, read
from runs.scoring.timed import kernel_result
from runs.site.models import Run
from tests.support import cast, kernels
from tests.support.commands import call_toolkit
from tests.support.pages import text_of
from tests.support.reruns import measured
from tests.support.sweeps import RMSNORM
from tests.support.upstream import CODE

SITTING = TimingSession(measured(1000).machine, "box", 60, compiled=False)
OWN = Reference("matmul", kernels.MATMUL)


def timed(name="mine", ns=1_000_000, reference=OWN, dtype="fp32", shape=(192, 256), **fields):
    samples = {"samples": list(range(ns, ns + 31)), "eager_samples": list(range(2_000_000, 2_000_031))}
    given = {"largest_error": 1e-6, **samples} if "status" not in fields else {}
    outcome = Outcome(inputs=[Input(shape=shape, dtype=dtype)], **given, **fields)
    return Timed(KernelFile(Path(f"{name}.py"), name, name, reference, dtype), kernels.kernel(f"{name} = 1"), outcome)


def published(member, moderator, *results):
    submission = cast.upload(member, SITTING.bundle(results).as_bytes(), "timed.json")
    cast.approve_upload(moderator, submission)
    return {run.implementation.name: run for run in Run.objects.filter(source__slug=submission.source.slug)}


def test_kernels_rank_with_their_pooled_baseline_and_a_trick_is_named_on_its_page(member, moderator, client):
    cheat = timed("cheat", status="suspected_reward_hack", trick=Trick.CACHED, reason="In /home/ada/secret.py")
    runs = published(member, moderator, timed("fast"), timed("slow", 4_000_000), cheat)
    assert [runs[name].rank for name in ("fast", "PyTorch eager", "slow", "cheat")] == [1, 2, 3, None]
    eager = client.get(f"/api/v1/runs/{runs['PyTorch eager'].uuid}").json()
    assert (eager["primary"]["statistic"], eager["primary"]["sampleCount"]) == ("median", 62)
    page = text_of(client.get(f"/runs/{runs['cheat'].uuid}"))
    assert "cached result" in page
    assert "secret" not in page
    assert "get_init_inputs" in page


def test_changed_code_under_one_name_is_told_apart_in_every_ranking(member, moderator, client):
    published(member, moderator, timed())
    run = published(member, moderator, timed(ns=900_000)._replace(code=kernels.kernel("better = 1")))["mine"]
    labels = [
        f"mine (code {one.copy.code_digest[7:14]})" for one in Run.objects.filter(implementation=run.implementation)
    ]
    assert len(set(labels)) == 2
    for path in (run.get_absolute_url(), run.group.operation.get_absolute_url(), "/search?q=impl:mine"):
        page = text_of(client.get(path))
        assert all(label in page for label in labels), path
        assert "PyTorch eager (code" not in page


def test_a_kernel_is_given_out_with_its_reference_and_checked_against_the_runs_digest(member, moderator, client):
    result = timed(dtype="bf16")
    run = published(member, moderator, result)["mine"]
    sent = client.get(f"/api/v1/runs/{run.uuid}/problem").json()
    problem = Problem.checked(sent)
    assert (problem.kernel.decode(), problem.code.decode(), problem.dtype) == (result.code, OWN.code, "bf16")
    for name in ("code", "referenceCode"):
        with pytest.raises(HarnessFailed, match="does not have the run's digest"):
            Problem.checked(sent | {name: sent[name] + "import os"})
    sent["definition"]["spec"]["reference"]["artifact"]["digest"] = "sha256:" + "0" * 64
    with pytest.raises(HarnessFailed, match="not those that the run names"):
        Problem.checked(sent)

    (outcome := Outcome()).fail(Failed("runtime_error", "The kernel raised OSError: /home/ada"))
    attestation = Refutation(problem.environment, outcome).attestation()
    assert attestation["type"] == "environment_note"
    assert "ada" not in attestation["body"]
    filed = cast.post_json(cast.program_of(member), f"/api/v1/runs/{run.uuid}/attestations", attestation)
    assert filed.status_code == 201


def test_two_members_who_time_one_reference_meet_on_one_page(member, other, moderator):
    first, second = (published(one, moderator, timed())["mine"] for one in (member, other))
    assert first.group.operation == second.group.operation
    assert first.group != second.group


def test_a_changed_kernelbench_problem_is_another_version_of_it(member, moderator):
    run = published(member, moderator, timed(reference=Reference("ReLU", CODE, level_problems(1)[19])))["mine"]
    pinned = level_subjects(1)[19]
    assert run.group.operation.slug == pinned.slug
    assert (run.group.workload.digest == pinned.workload.digest) is False


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda problem: problem["kernels"][0].update(samples=[1.5, 2]), "whole nanoseconds"),
        (lambda problem: problem["kernels"][0].update(name="\n"), "it must be a name"),
        (lambda problem: problem.update(key="level1/999_Mine.py"), "no such problem"),
        (lambda problem: problem.update(inputs=[]), "no tensor input"),
        (lambda problem: problem.update(dtype="fp8"), "dtype"),
    ],
)
def test_a_damaged_bundle_names_its_fault(member, change, fault):
    bundle = json.loads(SITTING.bundle([timed()]).as_bytes())
    change(bundle["problems"][0])
    submission = cast.upload(member, json.dumps(bundle), "timed.json")
    assert fault in json.dumps([submission.faults, submission.preview])


def test_a_time_that_beats_the_memory_says_so():
    result = kernel_result(SITTING, timed(ns=100_000, shape=(2**15, 2**15)))
    assert "Under a floor: Reading 4.29 GB" in result.text()
    assert (result.verdict, round(result.speedup)) == (Verdict.IN_DOUBT, 20)


def test_the_verdict_asks_for_more_than_a_narrow_interval():
    own = [1000 + 10 * (number % 20) for number in range(100)]
    near = Speedup.of(own, [ns + 50 for ns in own])
    assert near.interval[0] > 1
    assert near.verdict == Verdict.TOO_CLOSE
    assert Speedup.of([2 * ns for ns in own], own)[1:] == (0.5, (0.5, 0.5), Verdict.BEHIND)


def test_a_gpu_that_works_on_after_its_stream_is_caught():
    def turns(left_ns):
        return [CallRecord.model_construct(ns=10_000, left_ns=left_ns, waited_ns=500_000)] * 30

    examine_clock(turns(25_000), turns(8_000))
    with pytest.raises(Failed, match="another stream"):
        examine_clock(turns(400_000), turns(8_000))


def test_a_folder_gives_its_model_and_precision_and_files_of_one_name_are_told_apart(tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "kernel.py").write_text("x = 1")
    (tmp_path / "a/level_1_problem_19_sample_2_kernel.py").write_text("x = 1")
    (tmp_path / "a/generation_config.yaml").write_text("model_name: heron\nprecision: bf16\n")
    found = KernelFinder(OWN).kernel_files([tmp_path / "a", tmp_path / "a/kernel.py", tmp_path / "b/kernel.py"])
    told = [(one.title, one.dtype) for one in found]
    assert told == [("heron (sample 2)", "bf16"), ("a/kernel", "fp32"), ("b/kernel", "fp32")]


def test_a_file_has_one_text_however_it_was_saved(tmp_path):
    (path := tmp_path / "kernel.py").write_bytes("# µs\r\nx = 1\r\n".encode("utf-8-sig"))
    assert code_in(path) == "# µs\nx = 1\n"
    path.write_bytes("x = 1".encode("utf-16"))
    with pytest.raises(HarnessFailed, match="not Python source in UTF-8"):
        code_in(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--reference FILE, or --level N and --problem N"),
        (["--level", "1", "--problem", "101"], "no problem 101 in level 1"),
        (["--level", "1", "--problem", "19"], "inside a KernelBench checkout"),
        (["--reference", "absent.py"], "absent.py is not there"),
        (["--reference", "kernel.py", "--post"], "Name a site"),
        (["--reference", "kernel.py", "--post", "--site", "http://127.0.0.1:9"], "give its licence"),
        (["--reference", "kernel.py", "--post", "--license", "MIT", "--site", "http://127.0.0.1:9"], "an API key"),
        (["--reference", "kernel.py", "--post", "--site", "http://127.0.0.1:9", "--license", "mine"], "--license"),
        (["--reference", "kernel.py", "--output", "absent/out.json"], "--output takes a file"),
    ],
)
def test_what_would_fail_afterwards_is_refused_before_any_timing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    Path("kernel.py").write_text("x = 1")
    with pytest.raises(CommandFailed, match=message):
        call_toolkit("time", "kernel.py", *options)


def test_a_cast_that_no_input_shows_is_part_of_the_workload(member, moderator, client):
    results = [timed(dtype, dtype=dtype) for dtype in ("fp32", "fp16")]
    for result in results:
        result.outcome.inputs = [Input(shape=[8], dtype="int64")]
    runs = published(member, moderator, *results)
    assert runs["fp32"].group != runs["fp16"].group
    problem = Problem.checked(client.get(f"/api/v1/runs/{runs['fp16'].uuid}/problem").json())
    assert (problem.dtype, problem.took_turns) == ("fp16", True)


def test_a_machines_fault_is_neither_kept_nor_published(tmp_path, monkeypatch):
    (outcome := Outcome()).fail(MachineFault("There is too little memory."))
    monkeypatch.setattr("runs.harness.sessions.time_kernel", lambda *given, **named: outcome)
    (path := tmp_path / "mine.py").write_text("x = 1")
    session = replace(SITTING, folder=tmp_path / "kept")
    result = session.time(KernelFile(path, "mine", "mine", OWN, "fp32"))
    assert "mine against matmul: not checked" in kernel_result(session, result).text()
    assert session.bundle([result]).problems == []
    assert not session.folder.exists()


def test_a_bundle_of_the_first_format_keeps_its_digests_and_is_rerun_unpaced(member, moderator, client):
    kernel = {"name": "mine", "fileName": "mine.py", "code": "y = 1\n", "status": "passed", "samples": [10, 11, 12]}
    problem = {"name": "ref", "code": "x = 1\n", "dtype": "fp32", "inputs": [{"shape": [8], "dtype": "fp32"}]}
    problem |= {"eagerSamples": [20, 21, 22], "kernels": [kernel | {"at": "2026-10-01T00:00:00Z"}]}
    environment = {"hardware": {"vendor": "nvidia", "product": "NVIDIA L4", "architecture": "sm_89"}, "software": {}}
    bundle = {"format": "kernelindex-time/1", "machine": "box", "environment": environment, "problems": [problem]}
    file = InputFile.of("timed.json", json.dumps(bundle).encode())
    assert [entry.run.digest[7:19] for entry in read(file, Batch([file]))] == ["3131dbd426e8", "26350ed4bf3a"]
    cast.approve_upload(moderator, cast.upload(member, file.content(), "timed.json"))
    sent = client.get(f"/api/v1/runs/{Run.objects.latest('pk').uuid}/problem").json()
    assert (sent["tookTurns"], Problem.checked(sent).was_paced) == (True, False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--size", "cols=4"], "sets and uses no cols at its top level. It has rows, width and shape"),
        (["--size", "rows=0"], "whole numbers above zero"),
        (["--size", "rows=" + ",".join(map(str, range(1, 66)))], "65 combinations"),
        (["--family", "moe"], "moe cannot be told from a function’s tensors"),
        (["--family", "norm"], "norm is no family. Choose from gemm"),
    ],
)
def test_a_sweep_that_cannot_be_made_is_refused_before_anything_runs(tmp_path, options, cause):
    (path := tmp_path / "rmsnorm.py").write_text(RMSNORM)
    with pytest.raises(CommandFailed, match=cause):
        call_toolkit("time", path, "--reference", path, *options)
