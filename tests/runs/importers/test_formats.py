"""What each format's fields mean."""

import json

import pytest

from runs.importers.inputs import UnreadableFile
from runs.site.catalog.known_parts import PublicParts
from runs.site.catalog.publish import publish
from tests.support.catalogue import RELU, Read, entry, read_timings, stats
from tests.support.samples import (
    CUTLASS,
    DEFINITION,
    LIGER,
    LIGER_HEADER,
    OPTIONS,
    SAMPLES,
    bundle,
    json_lines,
    liger_row,
    sample,
    trace,
)

TEXT_FORMATS = [name for name in SAMPLES if name != "xlsx"]


def traces(*lines):
    return Read(("t.jsonl", json_lines(*lines)), ("d.json", json.dumps(DEFINITION)))


def evaluations(results, **options):
    return Read(("eval_results.json", json.dumps(results)), **{"level": 1, "name": "mine", "machine": "box"} | options)


@pytest.mark.parametrize("name", TEXT_FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_format_is_recognised_by_content_in_any_encoding(name, encoding):
    saved = [
        (file if name == "baselines" else "data.txt", text.replace("\n", "\r\n").encode(encoding))
        for file, text in SAMPLES[name]
    ]
    read, clean = Read(*saved, **OPTIONS, dtype="fp32"), Read(*SAMPLES[name], **OPTIONS)
    assert read.times == clean.times != []


def test_a_liger_run_has_its_quantiles_and_the_memory_row_that_matches():
    liger, torch = Read(("l.csv", LIGER)).entries
    assert [(m.statistic, m.value) for m in liger.run.spec.measurements] == [
        ("p20", 499_500),
        ("p80", 500_500),
        ("median", 96 * 2**20),
    ]
    assert {m.metric for m in torch.run.spec.measurements} == {"latency"}
    assert liger.subject.workload.spec.axes == {"h": 4096, "m": 2048}


def test_ligers_passes_are_never_ranked_together_and_equal_quantiles_are_no_spread():
    forward, backward = Read(("l.csv", LIGER_HEADER + liger_row(spread=0) + liger_row(mode="backward"))).entries
    assert forward.protocol.digest != backward.protocol.digest
    assert forward.run.spec.measurements is None


def test_cutlass_keeps_failures_and_says_what_was_not_checked():
    read = Read(("p.csv", CUTLASS + CUTLASS.splitlines()[1].replace(",128,", ",n/a,")), gpu="NVIDIA L4")
    outcomes = [(item.run.spec.status, bool(item.run.spec.correctness)) for item in read.entries]
    assert outcomes == [("passed", True), ("passed", False), ("runtime_error", False)]
    assert read.times == [250_000, 500_000, None]
    assert len({item.subject.workload.digest for item in read.entries}) == 1
    assert read.skipped == ["line 5: m is “n/a”, not a number"]


def test_a_trace_takes_its_shapes_from_its_definition_and_keeps_no_path():
    [run] = traces(trace()).entries
    assert run.subject.workload.spec.tensors["x"].shape == [8, 128]
    assert run.run.spec.source_native.metrics == {"latency_ms": 0.0125}
    assert run.run.spec.correctness.as_json() == {"comparator": "flashinfer_bench_eval", "maximumRelativeError": 0.5}
    assert "someone" not in run.run.text + run.subject.workload.text


def test_equal_axes_with_other_data_are_another_workload_and_a_whole_float_is_not():
    one, other, same = traces(trace(), trace(uuid="a-2"), trace(axes={"B": 8.0})).entries
    assert same.subject.workload.digest == one.subject.workload.digest != other.subject.workload.digest


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (trace() | {"evaluation": None}, "no evaluation"),
        (trace() | {"definition": "other"}, "no definition named other"),
        (trace(axes={}), "no size for the axis b"),
        (trace(tolerance={"max_atol": "tight"}), "tolerance.max_atol"),
        (trace(status="GREAT"), "status GREAT is not known"),
    ],
)
def test_a_trace_that_cannot_be_used_says_why(line, reason):
    assert reason in traces(line).skipped[0]


def test_traces_without_definitions_ask_for_them():
    with pytest.raises(UnreadableFile, match="need their definitions"):
        Read(("t.jsonl", json_lines(trace())))


def test_nvbench_has_seconds_a_relative_deviation_and_its_own_architecture():
    read = Read(*SAMPLES["nvbench"])
    [run] = read.entries
    assert run.run.spec.timing.latency_ns.as_json() == {"mean": 20_000, "confidence95": [19_804, 20_196]}
    assert run.environment.spec.hardware.architecture == "sm_90"
    assert read.skipped == ["copy, state 2: nvbench skipped it: too big"]


def test_an_evaluated_kernel_shares_the_baselines_workload_and_protocol():
    [kernel], [baseline] = evaluations({"19": sample()}).entries, read_timings({RELU: stats()})
    shared = ("workload_digest", "protocol_digest", "environment_digest")
    assert [getattr(kernel.run.spec, name) for name in shared] == [getattr(baseline.run.spec, name) for name in shared]


@pytest.mark.parametrize(
    ("changes", "status", "time"),
    [
        ({"runtime": -1.0}, "passed", None),
        ({"correctness": False, "metadata": {"correctness_issue": "Output mismatch"}}, "incorrect_numerical", None),
        ({"compiled": False, "metadata": {"error": "Evaluation timed out"}}, "timeout", None),
        ({"compiled": False, "metadata": {"cuda_error": "illegal access"}}, "runtime_error", None),
        ({"metadata": {"excessive_speedup": True}}, "passed", 4_500_000),
    ],
)
def test_an_evaluations_outcome(changes, status, time):
    read = evaluations({"19": sample(**changes)}, gpu="NVIDIA L4")
    assert (read.entries[0].run.spec.status, read.times) == (status, [time])


def test_evaluations_ask_for_their_level_and_author():
    with pytest.raises(UnreadableFile, match=r"give --level.*give --name"):
        evaluations({"19": sample()}, level=None, name=None)


def test_a_bundle_in_json_or_yaml_keeps_its_digests():
    assert Read(*SAMPLES["manifests"]).digests == Read(*SAMPLES["yaml"]).digests == [entry(native=False).run.digest]


def test_a_run_may_point_at_the_catalogue_but_not_at_nothing(db):
    second = entry(ns=900, native=False)
    file = ("run.json", json.dumps(bundle(second)[:3]))
    assert second.run.spec.workload_digest in Read(file, catalogue=PublicParts()).skipped[0]
    publish([entry(native=False)])
    assert Read(file, catalogue=PublicParts()).digests == [second.run.digest]


def test_a_setting_that_is_not_finite_skips_its_row():
    read = Read(("l.csv", LIGER_HEADER + liger_row().replace("1e-06", "1e400")))
    assert read.skipped == ["line 2: eps: must be a finite number"]


def test_a_name_is_the_same_with_composed_or_decomposed_accents():
    assert len(set(traces(trace("caf\u00e9"), trace("cafe\u0301")).digests)) == 1
