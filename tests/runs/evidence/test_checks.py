import json
from collections import Counter
from dataclasses import replace
from datetime import date

import pytest

from runs.evidence.checks import Observation, findings, reason_to_hold
from runs.evidence.work import InputTensor, Work
from runs.importers.kernelbench.index import level_problems
from runs.importers.observations import observation_of
from tests.support.catalogue import Read, read_timings, stats
from tests.support.samples import CUTLASS, LIGER_HEADER, liger_row

GIGABYTE = Work("ReLU", "activation", [InputTensor([250_000_000], "fp32")], {}, ["fp32"])
CACHEABLE = replace(GIGABYTE, tensors=[InputTensor([2**26], "fp32")])
PRODUCT = Work(
    "product", "gemm", [InputTensor([1000, 500], "fp32", "mk"), InputTensor([500, 1000], "fp32", "kn")], {}, ["fp32"]
)  # a GFLOP
RUN = Observation(GIGABYTE, "NVIDIA H100 PCIe", ns=1e6)
DAY, LATER = date(2026, 1, 1), date(2026, 1, 2)


@pytest.mark.parametrize(
    ("check", "changes", "result", "words"),
    [
        ("memory_floor", {}, "ok", "takes 500 µs, so 1.00 ms is 50% of peak"),
        ("memory_floor", {"ns": 500_000}, "ok", "100% of peak"),
        ("memory_floor", {"ns": 499_000}, "warning", "1.00 GB of inputs at the GPU's peak of 2,000 GB/s"),
        ("memory_floor", {"ns": 1, "gpu": "Acme 1"}, "cannot_tell", "not known"),
        ("memory_floor", {"ns": 1, "gpu": "NVIDIA H100"}, "warning", "peak of 3,938 GB/s"),
        ("memory_floor", {"ns": 1, "gpu": "H100 SXM"}, "warning", "peak of 3,350 GB/s"),
        ("memory_floor", {"ns": 1, "gpu_count": 8}, "cannot_tell", "8 ×"),
        ("memory_floor", {"ns": 13_500, "work": CACHEABLE}, "cannot_tell", "may be served from a cache"),
        ("memory_floor", {"ns": 13_400, "work": CACHEABLE}, "warning", "takes 13.4 µs even from a cache"),
        (
            "memory_floor",
            {"ns": 1, "work": replace(GIGABYTE, tensors=[InputTensor([8], "fp32")])},
            "cannot_tell",
            "cache",
        ),
        ("memory_floor", {"ns": 500, "work": replace(GIGABYTE, name="gqa_paged_decode")}, "cannot_tell", "read all"),
        ("memory_floor", {"ns": 500, "work": replace(GIGABYTE, settings={"stride": 2})}, "cannot_tell", "read all"),
        ("memory_floor", {"ns": 499, "work": replace(GIGABYTE, settings={"stride": 2})}, "warning", "No kernel runs"),
        (
            "memory_floor",
            {"work": replace(GIGABYTE, tensors=[*GIGABYTE.tensors, InputTensor([8], "int32")])},
            "cannot_tell",
            "read all",
        ),
        ("compute_floor", {}, "cannot_tell", "plain matrix product"),
        ("compute_floor", {"work": PRODUCT, "ns": 20_000}, "ok", "50.0 TFLOP/s, within"),
        ("compute_floor", {"work": PRODUCT, "ns": 10_000}, "ok", "probably ran in lower precision"),
        (
            "compute_floor",
            {"work": PRODUCT, "ns": 1000},
            "warning",
            "1000 TFLOP/s, above the GPU's most generous peak of 756",
        ),
        ("compute_floor", {"work": replace(PRODUCT, dtypes=["fp8"]), "ns": 1}, "warning", "fp8 peak"),
        ("compute_floor", {"work": replace(PRODUCT, dtypes=["fp4"]), "ns": 1000}, "cannot_tell", "for fp4"),
        ("compute_floor", {"work": PRODUCT, "ns": None, "teraflops": 5000}, "warning", "It reaches 5000 TFLOP/s"),
        ("outlier", {"statistics": {"mean": 100, "max": 200, "std": 25}}, "ok", "200 ns"),
        ("outlier", {"statistics": {"mean": 100, "max": 201}}, "warning", "2.01×"),
        ("outlier", {"statistics": {"mean": 100, "std": 26}}, "warning", "26.0%"),
        ("outlier", {"statistics": {"median": 100}}, "cannot_tell", ""),
        ("precision", {"statistics": {"std": 25}, "samples": 100, "rounding_step": 10}, "warning", "±4.90 ns"),
        ("precision", {"statistics": {"std": 26}, "samples": 100, "rounding_step": 10}, "ok", "±5.10 ns"),
        ("precision", {"statistics": {"std": 26}, "samples": 100}, "cannot_tell", "rounding step"),
        ("problem_changed", {"figures_changed_on": DAY, "problem_changed_on": LATER}, "warning", "2026-01-01"),
        ("problem_changed", {"figures_changed_on": DAY, "problem_changed_on": DAY}, "ok", "2026-01-01"),
        ("problem_changed", {"problem_changed_on": DAY}, "cannot_tell", ""),
        ("launch_bound", {"ns": 9999}, "warning", "10 µs"),
        ("launch_bound", {"ns": 10_000}, "ok", ""),
        ("launch_bound", {"ns": None}, "cannot_tell", "no time"),
        ("source_flag", {"flags": ["excessive_speedup"]}, "warning", "excessive speedup"),
        ("source_flag", {"was_inspected": True}, "ok", ""),
        ("source_flag", {}, "cannot_tell", ""),
    ],
)
def test_a_check(check, changes, result, words):
    found = findings(replace(RUN, **changes))[check]
    assert found.result == result
    assert words in found.detail


def test_only_a_time_under_half_of_a_floor_is_held():
    times = [replace(RUN, ns=ns) for ns in (250_000, 249_000)] + [
        replace(RUN, work=PRODUCT, ns=ns) for ns in (700, 600)
    ]
    assert [bool(reason_to_hold(run)) for run in times] == [False, True, False, True]


def test_ligers_equal_quantiles_cannot_tell_and_cutlass_has_a_count_of_operations():
    [liger] = Read(("l.csv", LIGER_HEADER + liger_row(spread=0))).entries
    assert findings(observation_of(liger))["precision"].result == "cannot_tell"
    assert observation_of(Read(("p.csv", CUTLASS), gpu="L4").entries[0]).work.flops == 2 * 128 * 256 * 512


def test_the_pinned_runs_get_the_warnings_that_their_files_give(shared):
    entries = Read(shared / "data/kernelbench/results/timing").entries
    warned = [
        (name, item)
        for item in entries
        for name, found in findings(observation_of(item)).items()
        if found.result == "warning"
    ]
    counts = Counter(name for name, _ in warned)
    assert counts == {"precision": 477, "outlier": 27, "problem_changed": 10}
    changed = Counter(
        (item.subject.label[12:], item.facts.machine_title) for name, item in warned if name == "problem_changed"
    )
    both = [(f"level 1 #{number}", machine) for number in (12, 97) for machine in ("Modal", "Lambda Labs")]
    assert changed == dict.fromkeys([*both, ("level 1 #92", "Lambda Labs")], 2)


def test_counted_operations_match_those_that_pytorch_counts(shared):
    answers = json.loads((shared / "data/kernelbench/problem-facts.json").read_bytes())
    entries = read_timings({key.partition("/")[2]: stats(500) for key in level_problems(1).values()})
    counted = {item.where: flops for item in entries if (flops := observation_of(item).work.flops)}
    assert len(counted) >= 12
    assert counted == {key: answers[key]["matmulConvFlops"] for key in counted}
