"""The real result files, against figures worked out here from the files themselves."""

import csv
import json
from collections import Counter

import pytest
import zstandard

from runs.importers.inputs import UnreadableFile
from runs.site.catalog.publish import publish
from runs.site.catalog.verify import catalogue_faults
from runs.site.models import Run
from tests.support.catalogue import Read
from tests.support.pages import text_of

COMMUNITY = "kernelbench/community"
EVALUATED = {"level": 1, "name": "a model"}
# What to give together, with which options, and the entries that become runs or are skipped.
ACCOUNTS = [
    ("kernelbench/results/timing", {}, 1000, 0),
    (f"{COMMUNITY}/A800", {}, 500, 0),
    (f"{COMMUNITY}/H100_other", {}, 250, 0),
    (f"{COMMUNITY}/S4000", EVALUATED, 200, 0),
    (f"{COMMUNITY}/A100_level1", EVALUATED, 98, 0),
    (f"{COMMUNITY}/RTX4090_level1", EVALUATED, 46, 8),
    ("liger", {}, 2669, 8),
    ("flashinfer", {}, 40, 0),
    ("sol-execbench", {}, 3, 0),
    ("nvbench", {}, 130, 38),
    ("cutlass", {"gpu": "NVIDIA A10"}, 200, 0),
    ("tables/triton-times.csv", {"gpu": "NVIDIA A10", "operation": "cross entropy", "unit": "ms"}, 12, 0),
    ("catalog", {}, 1937, 0),
]
REFUSED = {
    "kernelbench/old-sizes": "old problem sizes",
    "tables/triton-throughput.csv": "throughput",
}


@pytest.fixture
def data(shared):
    return shared / "data"


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def assert_times(read, expected, per_unit):
    assert [time for time in read.times if time] == pytest.approx([value * per_unit for value in expected], abs=0.51)


def test_no_result_file_is_left_out_of_these_tests(data):
    covered = (*(row[0] for row in ACCOUNTS), *REFUSED, "licences", "manifest-schemas")
    names = {path.relative_to(data).as_posix() for path in data.rglob("*") if path.is_file()}
    assert {name for name in names if not name.startswith(covered)} == {"ORIGINS.tsv", "kernelbench/problem-facts.json"}


@pytest.mark.parametrize(("path", "options", "runs", "skipped"), ACCOUNTS, ids=[row[0] for row in ACCOUNTS])
def test_every_entry_is_accounted_for_and_no_private_path_is_kept(data, path, options, runs, skipped):
    read = Read(data / path, machine="box", **options)
    assert (len(read.entries), len(read.skipped)) == (runs, skipped)
    kept = "".join(item.run.text + item.subject.workload.text + item.facts.stored() for item in read.entries)
    assert "/home/" not in kept


@pytest.mark.parametrize(("path", "cause"), REFUSED.items())
def test_two_files_are_refused_with_their_cause(data, path, cause):
    with pytest.raises(UnreadableFile, match=cause):
        Read(data / path, gpu="NVIDIA A10", operation="add", unit="ms")


def test_liger_rows_keep_their_provider_median_quantiles_and_memory(data):
    rows = rows_of(path := data / "liger/all_benchmark_data.csv")
    speed, read = [row for row in rows if row["metric_name"] == "speed"], Read(path)
    assert len(set(read.digests)) == 1649
    assert_times(read, [float(row["y_value_50"]) for row in speed], 1e6)
    assert [item.implementation.revision.title for item in read.entries] == [row["kernel_provider"] for row in speed]
    assert [item.facts.timed_pass for item in read.entries] == [row["kernel_operation_mode"] for row in speed]
    assert {m.statistic: m.value for m in read.entries[0].run.spec.measurements} == {
        "p20": round(float(speed[0]["y_value_20"]) * 1e6),
        "p80": round(float(speed[0]["y_value_80"]) * 1e6),
    }
    peaks = Counter(m.value for item in read.entries for m in item.run.spec.measurements or [] if m.unit == "bytes")
    stated = Counter(round(float(row["y_value_50"]) * 2**20) for row in rows if row["metric_name"] == "memory")
    assert (peaks - stated, (stated - peaks).total()) == (Counter(), len(read.skipped))


def test_the_a800_compile_file_has_215_times_and_35_failures(data):
    [path] = (data / COMMUNITY / "A800").glob("*compile*")
    entries, read = [stats for level in json.loads(path.read_bytes()).values() for stats in level.values()], Read(path)
    assert Counter(item.run.spec.status for item in read.entries) == {"passed": 215, "runtime_error": 35}
    assert_times(read, [stats["mean"] for stats in entries if stats], 1e6)


@pytest.mark.parametrize("folder", ["S4000", "A100_level1", "RTX4090_level1"])
def test_evaluated_kernels_keep_their_times_and_failures(data, folder):
    results = json.loads((path := data / COMMUNITY / folder / "eval_results.json").read_bytes()).values()
    samples = [item for value in results for item in (value if isinstance(value, list) else [value])]
    read = Read(path, **EVALUATED)
    assert len(read.entries) + len(read.skipped) == len(samples)
    assert_times(read, [item["runtime"] for item in samples if item["correctness"] and item["runtime"] > 0], 1e6)
    assert sum(item.run.spec.status == "passed" for item in read.entries) == sum(
        item["correctness"] for item in samples
    )


def test_results_rank_with_the_baselines_of_their_machine(db, data):
    publish(Read(data / COMMUNITY / "S4000", machine="box", **EVALUATED).entries)
    assert Run.objects.filter(group__size=2).count() == 2 * 94
    assert Run.objects.filter(status="passed", set_aside="ADVISORY", group__size=1).count() == 5


@pytest.mark.parametrize(
    ("traces", "definition", "statistic"),
    [
        ("flashinfer/traces/rmsnorm_h4096.jsonl", "flashinfer/definitions", "mean"),
        ("sol-execbench/traces.jsonl", "sol-execbench/definition.json", "median"),
    ],
)
def test_traces_keep_their_latency_and_solution(data, traces, definition, statistic):
    lines = [json.loads(line) for line in (data / traces).read_bytes().splitlines()]
    read = Read(data / traces, data / definition)
    assert_times(read, [p["latency_ms"] for line in lines if (p := line["evaluation"].get("performance"))], 1e6)
    assert [item.implementation.revision.title for item in read.entries] == [line["solution"] for line in lines]
    assert {item.protocol.spec.measurement.primary_statistic for item in read.entries} == {statistic}


def test_nvbench_gives_cold_times_in_seconds_on_each_gpu(data):
    results, read = json.loads((path := data / "nvbench/two-gpus.json").read_bytes()), Read(path)
    states = [state for benchmark in results["benchmarks"] for state in benchmark["states"] if not state["is_skipped"]]
    means = [
        float(datum["value"])
        for state in states
        for summary in state["summaries"]
        for datum in summary["data"]
        if summary["tag"] == "nv/cold/time/gpu/mean" and datum["name"] == "value"
    ]
    assert (len(read.entries), len(read.skipped)) == (88, 38)
    assert_times(read, means, 1e9)
    gpus = [item.environment.spec.hardware.exact_name for item in read.entries]
    assert gpus == [results["devices"][state["device"]]["name"] for state in states]


def test_cutlass_gives_milliseconds_for_each_kernel_and_size(data):
    rows, read = rows_of(path := data / "cutlass/profile.gemm.csv"), Read(path, gpu="NVIDIA A10")
    assert_times(read, [float(row["Runtime"]) for row in rows if float(row["Runtime"])], 1e6)
    assert [item.subject.workload.spec.axes["k"] for item in read.entries] == [int(row["k"]) for row in rows]


def test_a_wide_table_gives_a_run_for_each_cell(data):
    rows = rows_of(path := data / "tables/triton-times.csv")
    read = Read(path, gpu="NVIDIA A10", operation="loss", unit="ms")
    assert_times(read, [float(row[name]) for row in rows for name in ("Liger", "Hugging Face")], 1e6)
    assert read.entries[0].subject.workload.spec.axes == {"v": 4096}


def test_the_catalogue_keeps_its_ids_digests_groups_models_and_addresses(db, data, client):
    with zstandard.open(path := data / "catalog/flashinfer-catalog.jsonl.zst", "rt", encoding="utf-8") as lines:
        rows = [line["row"] for line in map(json.loads, lines) if line["table"] == "benchmark_runs"]
    assert publish(Read(path).entries).created == 1937
    stored = {
        (str(run_id), digest, key) for run_id, digest, key in Run.objects.values_list("uuid", "digest", "group__key")
    }
    assert stored == {(row["id"], row["runDigest"], row["comparisonKey"]) for row in rows}
    assert set(Run.objects.values_list("evidence", flat=True)) == {"reported"}
    assert list(catalogue_faults(lambda count: None)) == []
    run = Run.objects.filter(group__operation__slug="gemm-n2048-k4096").first()
    assert "models qwen3-30b-a3b" in text_of(client.get("/operations/gemm-n2048-k4096"))
    assert 'href="https://huggingface.co/datasets/flashinfer-ai/' in client.get(run.get_absolute_url()).text
