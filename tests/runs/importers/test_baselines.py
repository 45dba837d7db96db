import json

import pytest

from runs.importers.base import Entry, Skipped
from runs.importers.inputs import UnreadableFile
from runs.importers.kernelbench.index import shipped_index
from runs.importers.kernelbench.starter import starter_entries
from runs.manifests import comparison_key
from runs.site.catalog.known_parts import PublicParts
from tests.support.catalogue import COMPILED_FILE, RELU, SIGMOID, Read, read_timings, stats


def group_of(item):
    return comparison_key(item.run.spec, item.subject.workload.spec)


def test_milliseconds_become_whole_nanoseconds_with_an_interval():
    [item] = read_timings({RELU: stats(4.28, std=0.0123, min=4.27, max=4.5)})
    assert item.run.spec.timing.as_json() == {
        "primaryStatistic": "mean",
        "samples": 100,
        "latencyNs": {"mean": 4280000, "minimum": 4270000, "maximum": 4500000, "confidence95": [4277589, 4282411]},
    }
    assert item.facts.rounding_step == 10_000
    assert item.run.spec.observed_at == "1970-01-01T00:00:00.000Z"


def test_the_interval_does_not_go_below_the_minimum():
    [item] = read_timings({RELU: stats(4.28, std=1, min=4.27)})
    assert item.run.spec.timing.latency_ns.confidence95 == [4270000, 4476000]


@pytest.mark.parametrize(("mean", "step"), [(10.0, 100_000), (462, 1_000_000), (0.0132, 100), (4.2812, None)])
def test_the_rounding_step_is_that_of_three_significant_digits(mean, step):
    assert read_timings({RELU: stats(mean)})[0].facts.rounding_step == step


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (stats(0), "mean is 0; a time must be above zero"),
        (stats(-1.0), "mean is -1.0; a time must be above zero"),
        (stats(float("nan")), "mean is nan; a time must be finite"),
        (stats(max=float("inf")), "max is inf; a time must be finite"),
        (stats(std=-1), "std is -1"),
        (stats("5.0"), "must be a number"),
        (stats(True), "must be a number"),
        (stats(10**400), "more than a day"),
        (stats(1e-9), "less than a nanosecond"),
        (stats(min=6), "not between min"),
        (stats(num_trials=0), "num_trials is 0"),
        (stats(num_trials=float("nan")), "num_trials is nan"),
        (stats(hardware="x" * 300), "must be a GPU's name"),
        (stats(hardware="a\0"), "hardware is a\\x00"),
        ([1], "expected an object"),
    ],
)
def test_an_unusable_entry_is_reported_and_the_rest_are_read(bad, reason):
    skipped, kept = read_timings({RELU: bad, SIGMOID: stats()})
    assert (type(skipped), skipped.where, type(kept)) == (Skipped, f"level1/{RELU}", Entry)
    assert reason in skipped.reason


@pytest.mark.parametrize(("name", "reason"), [("999_New.py", "no such problem"), ("../../x.py", "not the name of")])
def test_an_unknown_problem_is_skipped(name, reason):
    assert reason in read_timings({name: stats()})[0].reason


def test_a_null_entry_is_a_failed_run_on_the_files_gpu():
    failed, timed = read_timings({RELU: None, SIGMOID: stats()})
    assert (failed.run.spec.status, failed.run.spec.timing) == ("runtime_error", None)
    assert failed.environment == timed.environment


def test_hardware_is_taken_entry_by_entry_and_never_guessed():
    problems = {RELU: stats(), SIGMOID: stats(hardware="NVIDIA L4"), "22_Tanh.py": stats(hardware=None)}
    first, second, third = read_timings(problems)
    assert [item.environment.spec.hardware.exact_name for item in (first, second)] == ["NVIDIA H100 PCIe", "NVIDIA L4"]
    assert "give --gpu" in third.reason
    with pytest.raises(UnreadableFile, match="give --gpu"):
        read_timings({RELU: stats(hardware=None)})
    assert read_timings({RELU: stats(hardware=None)}, gpu="l4")[0].environment.spec.hardware.architecture == "sm_89"


def test_only_one_machine_of_one_source_shares_a_group():
    def key(*args, **options):
        return group_of(read_timings({RELU: stats()}, *args, **options)[-1])

    assert key() == key(COMPILED_FILE)
    assert len({key(), key(machine="other"), key(source="other"), key(machine=None), key(machine="H100_Modal")}) == 5


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("baseline_time_torch_compile_inductor_max-autotune.json", "torch.compile (inductor, max-autotune)"),
        ("baseline_time_torch_compile_cudagraphs.json", "torch.compile (cudagraphs)"),
        (COMPILED_FILE, "torch.compile (inductor)"),
    ],
)
def test_the_files_name_gives_the_mode(name, title):
    assert read_timings({RELU: stats()}, name)[0].implementation.revision.title == title


def test_a_file_with_another_name_needs_to_be_told_what_was_timed():
    with pytest.raises(UnreadableFile, match="give --name"):
        read_timings({RELU: stats()}, "timings.json")


def test_no_other_file_can_go_to_the_curated_source():
    with pytest.raises(UnreadableFile, match="only its pinned files"):
        read_timings({RELU: stats()}, source="kernelbench", catalogue=PublicParts())


def test_a_file_made_with_the_old_sizes_is_refused():
    level1 = [key.removeprefix("level1/") for key in shipped_index().problems if key.startswith("level1/")]
    with pytest.raises(UnreadableFile, match="old problem sizes"):
        read_timings(dict.fromkeys(level1, stats(0.0132)))


def test_the_starter_runs_are_five_pairs_from_the_curated_source():
    entries = starter_entries()
    assert (len(entries), len(set(map(group_of, entries)))) == (10, 5)
    assert {item.origin.source for item in entries} == {"kernelbench"}


def test_the_starter_runs_are_the_real_ones(shared):
    real = Read(shared / "data/kernelbench/results/timing").entries
    by_digest = {item.run.digest: item for item in real}
    for item in starter_entries():
        assert (item.run, item.origin, item.facts) == (
            by_digest[item.run.digest].run,
            by_digest[item.run.digest].origin,
            by_digest[item.run.digest].facts,
        )
    for identity in json.loads((shared / "reference-pages/identities.json").read_bytes()).values():
        item = by_digest[identity["runDigest"]]
        assert item.subject.definition.spec.as_json() == identity["operation"]["spec"]
        assert item.subject.workload.spec.as_json() == identity["workload"]["spec"]
        assert item.implementation.revision.spec.as_json() == identity["implementation"]["spec"]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_pinned_file_goes_to_its_curated_source_whatever_its_path(shared, tmp_path, line_end):
    original = shared / "data/kernelbench/results/timing/H100_Modal" / COMPILED_FILE
    (tmp_path / "renamed.json").write_bytes(original.read_bytes().replace(b"\n", line_end))
    moved = Read(tmp_path, source="mine", machine="box")
    assert [item.run for item in moved.entries] == [item.run for item in Read(original).entries]
    assert "curated source" in moved.notices[0]


def test_names_that_look_alike_in_a_slug_stay_apart():
    names = ["matmul C++", "matmul C#", "内核甲", "内核乙", "a_b", "a-b", "A_b"]
    assert len({read_timings({RELU: stats()}, "mine.json", name=name)[0].implementation.slug for name in names}) == len(
        names
    )
