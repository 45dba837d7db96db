"""Other harnesses' files, by what their own source says of each field."""

import json

import pytest

from runs.evidence.checks import findings
from runs.evidence.gpus import hardware_named, known_gpu
from runs.importers.inputs import UnreadableFile
from runs.importers.observations import observation_of
from runs.manifests import comparison_key
from tests.runs.importers.test_roles import outcome, read
from tests.support.catalogue import EAGER_FILE, RELU, Read, stats
from tests.support.samples import EVALUATIONS, NVBENCH, OPTIONS, SAMPLES, sample


def sample_of(name, **options):
    return Read(*SAMPLES[name], **{"machine": "box", "gpu": "L4"} | options)


def test_google_benchmark_gives_one_run_for_its_repetitions_and_says_whose_clock_it_was():
    found = sample_of("gbench", operation="scan")
    assert outcome(found) == ["BM_tiled 2.00 µs > BM_naive 9.50 µs", "!BM_broken runtime_error"]
    first = found.entries[0]
    assert (first.subject.workload.spec.axes, first.run.spec.timing.samples) == ({"rows": 64}, 2)
    assert first.protocol.spec.measurement.timer == "host_clock"
    assert "lovelace" not in repr(found.entries)
    with pytest.raises(UnreadableFile, match="--column benchmark=operation"):
        read(SAMPLES["gbench"][0][1].replace("naive", "heron").replace("tiled", "wren"), operation=None)


@pytest.mark.parametrize(
    ("first", "second", "ranked"),
    [
        ("BM_sum_v1<unsigned short>", "BM_sum_v1<unsigned int>", ["BM_sum_v1 1.00 µs", "BM_sum_v1 2.00 µs"]),
        ("Cublas/fp16_acc16", "Cublas/int8", ["Cublas 1.00 µs", "Cublas 2.00 µs"]),
        ("BM_sum<Tiled, __half>", "BM_sum<Naive, __half>", ["BM_sum<Tiled> 1.00 µs > BM_sum<Naive> 2.00 µs"]),
    ],
)
def test_a_number_type_in_a_benchmarks_name_is_part_of_the_workload(first, second, ranked):
    rows = f'name,iterations,real_time,cpu_time,time_unit\n"{first}/64",9,1,1,us\n"{second}/64",9,2,2,us\n'
    assert outcome(read(rows)) == ranked


def test_profiled_kernels_that_sound_like_rivals_are_asked_about():
    rows = "Time (%),Total Time (ns),Instances,Avg (ns),GridXYZ,Name\n"
    rows += "60,18,2,9,64 1 1,gemm_naive\n40,8,2,4,16 1 1,gemm_tiled\n"
    with pytest.raises(UnreadableFile, match="--column Name=implementation"):
        read(rows)
    assert outcome(read(rows, columns=("Name=implementation",))) == ["gemm_tiled 4.00 ns > gemm_naive 9.00 ns"]
    assert outcome(read(rows, columns=("Name=operation",))) == ["gemm_naive 9.00 ns", "gemm_tiled 4.00 ns"]


def test_pytest_benchmark_ranks_the_implementations_among_its_parameters():
    found = sample_of("pytest-benchmark")
    assert outcome(found) == ["triton 20.0 µs > torch 50.0 µs"]
    entry = found.entries[0]
    assert (entry.subject.definition.title, entry.subject.workload.spec.axes) == ("softmax", {"n": 64})
    assert "host's clock" in entry.protocol.spec.comparability.notes
    assert "lovelace" not in repr(entry)


def test_a_printed_nsys_report_gives_its_kernels_and_not_its_api_calls():
    assert outcome(sample_of("nsys")) == ["void scan<int, 4>(int *) 34.9 µs"]
    with pytest.raises(UnreadableFile, match="not of kernels"):
        read(SAMPLES["nsys"][0][1].partition(" ** CUDA GPU")[0])


def test_tritons_printed_tables_take_their_operations_from_their_titles():
    found = sample_of("printed")
    assert outcome(found)[1:] == ["Triton 901 GB/s > Torch (jit) 801 GB/s", "Triton 5.50 GB/s"]
    assert [entry.subject.definition.title for entry in found.entries[::2]] == ["softmax-performance"] * 2 + ["add"]


def test_nvbench_csv_and_json_share_their_groups():
    described = json.dumps(NVBENCH).replace("Some New GPU", "NVIDIA H200")
    found = [*Read(("a.json", described), machine="box").entries, sample_of("nvbench-csv").entries[0]]
    assert len({comparison_key(one.run.spec, one.subject.workload.spec) for one in found}) == 1
    assert found[0].run.spec.timing == found[1].run.spec.timing
    later = sample_of("nvbench-csv")
    assert (later.entries[1].subject.workload.spec.axes, later.skipped) == (
        {"stride": 2},
        ["line 3: nvbench skipped it"],
    )


def floor_of(entry, name):
    return findings(observation_of(entry))[name].result


@pytest.mark.parametrize(
    ("operand", "result"), [("f16", "warning"), ("fe4m3", "ok"), ("f8", "ok"), ("fe2m1", "cannot_tell")]
)
def test_a_cutlass_run_is_held_to_the_peak_of_its_own_type(operand, result):
    table = f"OperationKind,Operation,m,n,k,A,C,Runtime\ngemm,tile,8192,8192,8192,{operand}:row,f16:row,0.8\n"
    assert floor_of(read(table, gpu="H200").entries[0], "compute_floor") == result


def test_cutlass_types_that_are_chosen_at_run_time_tell_workloads_apart():
    rows = "".join(f"gemm,tile,8,8,8,f8:row,{name},0.8\n" for name in ("e4m3", "e5m2", "invalid"))
    found = read("OperationKind,Operation,m,n,k,A,runtime_input_datatype_a,Runtime\n" + rows)
    assert len(outcome(found)) == 3
    assert found.digests[2:] == read("OperationKind,Operation,m,n,k,A,Runtime\ngemm,tile,8,8,8,f8:row,0.8\n").digests


def test_a_half_precision_baseline_has_its_own_group_series_and_floor():
    file = EAGER_FILE, json.dumps({"level1": {RELU: stats(2.2, hardware="NVIDIA H100 PCIe")}})
    full, said, half = (Read(file, machine="box", dtype=dtype).entries[0] for dtype in ("fp32", "float32", "bf16"))
    assert full.run.digest == said.run.digest
    assert [floor_of(entry, "memory_floor") for entry in (full, half)] == ["warning", "ok"]
    assert full.subject.workload != half.subject.workload
    assert full.run.spec.external_id != half.run.spec.external_id
    with pytest.raises(UnreadableFile, match="not in int8"):
        Read(file, dtype="int8")


def test_an_evaluators_gpu_error_and_tolerance_are_read():
    results = EVALUATIONS | {
        "19": sample(metadata={"hardware": "NVIDIA L4", "atol": 0.01}),
        "21": sample(-1.0, compiled=False, metadata={"gpu_error": "AcceleratorError"}),
    }
    passed, failed = Read(("eval_results.json", json.dumps(results)), **OPTIONS).entries
    assert (passed.facts.tolerance, failed.run.spec.status) == ({"atol": 0.01}, "runtime_error")


@pytest.mark.parametrize(
    "name", ["NVIDIA GB300", "NVIDIA B300 SXM6 AC", "rtx 5090", "AMD Instinct MI355X", "B200 SXM 180GB"]
)
def test_knowing_a_gpu_changes_no_manifest(name):
    assert known_gpu(name).eight_bit_teraflops
    assert (hardware_named(name).product, hardware_named(name).architecture) == (name, "unknown")
