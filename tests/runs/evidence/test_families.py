"""The families' least work, by hand, and the hardware's limit."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.evidence.families import activation, all_reduce, attention, conv, cross_entropy, gemm, mla, moe, rmsnorm
from runs.evidence.gpus import KNOWN_GPUS, gpus_meant, only_variant
from runs.evidence.limits import arithmetic_peak, limit_of
from runs.importers.kernelbench.index import level_problems
from runs.importers.kernelbench.work import _in_family, computation_of, shipped_work
from runs.replies.efficiency import Efficiency

HEADS = {"batch": 2, "heads": 8, "kv_heads": 2, "head_dim": 64, "dtype": "bf16"}
EXPERTS = {"hidden": 100, "inter": 10, "experts": 8, "topk": 2, "dtype": "bf16"}
H100 = only_variant("H100 SXM")


@pytest.mark.parametrize(
    ("work", "flops", "moved"),
    [
        (gemm.computation(2, 3, 5, "bf16", batch=7), 420, 7 * 2 * (10 + 15 + 6)),
        (gemm.computation(2, 3, 4, "w4a16"), 48, 16 + 6 + 12),
        (gemm.computation(2, 3, 4, "fp8"), 48, 8 + 12 + 12),
        (attention.computation(**HEADS, q_len=4, kv_len=4), 4 * 64 * 16 * 10, 2 * 2 * 4 * 64 * (16 + 4)),
        (attention.computation(**HEADS, q_len=4, kv_len=4, timed_pass="backward"), 10 * 64 * 16 * 10, 40960),
        (attention.computation(**HEADS, q_len=1, kv_len=99, window=10), 4 * 64 * 16 * 10, 2 * 2 * 64 * (16 + 40)),
        (
            mla.computation(batch=1, heads=4, head_dim=576, is_latent=True, q_len=1, kv_len=10, dtype="fp8"),
            2 * 4 * 10 * 1088,
            4 * 1088 + 10 * 576,
        ),
        (moe.computation(tokens=3, **EXPERTS, routing="even"), 36_000, 6 * 6000 + 1200),
        (moe.computation(tokens=2, **EXPERTS, routing="random"), 24_000, 3.5 * 6000 + 800),
        (moe.computation(tokens=64, **EXPERTS, routing="even", ep=4), 192_000, 2 * 6000 + 32 * 400),
        (rmsnorm.computation(10, 4, "bf16"), 160, 2 * 84),
        (rmsnorm.computation(10, 4, "fp32", "full"), 480, 4 * (84 + 124)),
        (activation.computation(10, 4, "bf16"), 240, 240),
        (cross_entropy.computation(10, 4, "fp32", "full"), 480, 320),
        (
            conv.computation(
                input_shape=[1, 4, 8, 8], out_channels=6, kernel=[3, 3], stride=2, padding=1, groups=2, dtype="fp16"
            ),
            2 * 16 * 108,
            2 * (256 + 108 + 96),
        ),
    ],
)
def test_least_work(work, flops, moved):
    assert work.flops == flops
    assert work.bytes == moved


@given(st.integers(1, 20), st.integers(1, 20), st.integers(0, 25))
def test_only_the_pairs_under_the_mask_are_counted(q_len, kv_len, window):
    seen = [kv_len - q_len + query - key for query in range(q_len) for key in range(kv_len)]
    assert attention.pairs(q_len, kv_len, True, window) == sum(0 <= back < (window or 99) for back in seen)


def test_the_limit_is_the_longer_time_and_says_which_peak():
    square, one_row = gemm.computation(4096, 4096, 4096, "bf16"), gemm.computation(1, 4096, 4096, "bf16")
    assert limit_of(square, H100) == (pytest.approx(2 * 4096**3 / 989e3), "compute", 989, "bf16", False)
    assert limit_of(one_row, H100)[1:3] == ("memory", 3350)
    said = Efficiency.of(square, limit_of(square, H100), 200_000).sentence
    assert said == "687 TFLOP/s: 69% of this GPU’s bf16 peak (989 TFLOP/s)."
    assert "above the limit" in Efficiency.of(one_row, limit_of(one_row, H100), 5000).sentence
    limit = limit_of(one_row, H100)
    assert Efficiency.of(one_row, limit, limit.ns / 0.99).note.startswith("So near the limit")
    assert Efficiency.of(one_row, limit, limit.ns / 0.93).note is None


@pytest.mark.parametrize(
    ("gpu", "dtype", "peak"),
    [
        ("H100 SXM", "fp32", ("fp32", 67)),
        ("H100 SXM", "tf32", ("tf32", 494.5)),
        ("H100 SXM", "fp4", ("fp8", 1979)),
        ("A100-SXM4-80GB", "fp8", ("bf16", 312)),
        ("A100-SXM4-80GB", "int8", ("int8", 624)),
        ("RTX 4090", "bf16", ("bf16", 165)),
        ("RTX 4090", "fp16", ("fp16", 330)),
        ("T4", "tf32", ("fp32", 8.1)),
    ],
)
def test_the_peak_is_of_the_type_that_the_work_is_done_in(gpu, dtype, peak):
    assert arithmetic_peak(only_variant(gpu), dtype) == peak


def test_without_a_known_peak_or_variant_there_is_no_limit():
    assert only_variant("NVIDIA H100") is None
    assert limit_of(gemm.computation(8, 8, 8, "bf16"), only_variant("A10G")) is None
    assert limit_of(rmsnorm.computation(8, 8, "bf16"), only_variant("A10G")).bound == "memory"


def test_gpus_go_by_their_usual_names():
    assert [gpu.usual_name for gpu in gpus_meant("h100")] == ["H100 SXM"]
    assert [gpu.usual_name for gpu in gpus_meant("MI300X")] == ["MI300X", "MI300X or MI325X"]
    assert (H100.l2_mebibytes, H100.memory_gigabytes) == (50, 80)
    for gpu in KNOWN_GPUS.values():
        if gpu.gigabytes_per_second:
            assert gpus_meant(gpu.usual_name)[0] == gpu
            assert only_variant(gpu.exact_name) == gpu


def test_kernelbenchs_work_agrees_with_the_answer_key(shared):
    key = json.loads((shared / "data/kernelbench/problem-facts.json").read_text())
    answered = {name: facts for name, facts in key.items() if facts.get("outputs") is not None}
    assert len(answered) == 238
    for name, facts in answered.items():
        tensors = [one for one in facts["inputs"] + facts["outputs"] if isinstance(one, dict) and "shape" in one]
        sizes = (math.prod(one["shape"]) * {"fp32": 4, "int64": 8, "bool": 1}[one["dtype"]] for one in tensors)
        work = computation_of(name, "fp32")
        assert work.flops == facts["matmulConvFlops"], name
        assert work.bytes == pytest.approx(sum(sizes) + facts["parameterBytes"], rel=1e-3), name


def test_a_problems_family_sizes_give_the_work_that_was_counted_from_its_code():
    members = {key: work for key in level_problems(1).values() if (work := _in_family(key, "fp32"))}
    assert len(members) == 42
    for key, work in members.items():
        counted = shipped_work()[key]
        assert work.bytes == pytest.approx(counted.fp32_bytes + counted.other_bytes, rel=0.01), key
        if work.arithmetic:
            assert work.flops == counted.matmul_flops + counted.cudnn_flops, key


def test_a_problem_in_half_precision_moves_half_the_bytes_and_a_convolution_may_use_tf32():
    relu, convolution = level_problems(1)[19], level_problems(1)[63]
    assert computation_of(relu, "bf16").bytes * 2 == computation_of(relu, "fp32").bytes
    assert computation_of(convolution, "fp32").arithmetic == "tf32"
    assert computation_of(level_problems(1)[1], "fp32").arithmetic == "fp32"


@pytest.mark.parametrize(("gpus", "share"), [(2, "50%"), (8, "at least 50%")])
def test_an_all_reduce_is_held_to_the_links(gpus, share):
    work = all_reduce.computation(225_000_000, gpus, "bf16")
    efficiency = Efficiency.of(work, limit_of(work, H100), 2e6)
    assert efficiency.shown_rate == "225 GB/s"
    assert efficiency.share_in_words == f"{share} of what this GPU’s links carry each way (450 GB/s)"
    assert limit_of(work, only_variant("RTX 4090")) is None
