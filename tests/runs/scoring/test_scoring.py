import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from pylatexenc.latex2text import LatexNodes2Text

from runs.cli.errors import CommandFailed
from tests.support.catalogue import COMPILED_FILE, EAGER_FILE, RELU, SIGMOID, stats, timing_file
from tests.support.commands import call_toolkit
from tests.support.pages import text_of
from tests.support.samples import sample

NAMES = {
    19: RELU,
    21: SIGMOID,
    22: "22_Tanh.py",
    25: "25_Swish.py",
    26: "26_GELU_.py",
    27: "27_SELU_.py",
    29: "29_Softplus.py",
}
EAGER = {name: stats(10) for name in NAMES.values()}


@pytest.fixture
def scored(tmp_path, capsys):
    """By the command, with no database."""

    def score(results, *baselines, level=1):
        if isinstance(results, dict):
            (tmp_path / "eval_results.json").write_text(json.dumps(results))
            results = tmp_path / "eval_results.json"
        files = [
            b if not isinstance(b, dict) else timing_file(tmp_path, b, n)
            for b, n in zip(baselines, (EAGER_FILE, COMPILED_FILE), strict=False)
        ]
        call_toolkit("score", str(results), "--baseline", *map(str, files), "--level", str(level), "--json")
        return json.loads(capsys.readouterr().out)

    return score


def figures(score):
    return score["problems"], score["correct"], round(score["geomean"], 4), list(score["fastP"].values())


def uploaded(*paths):
    return [SimpleUploadedFile(path.name, path.read_bytes()) for path in paths]


def test_real_results_score_as_upstream_does_by_command_api_and_page(shared, scored, db, client):
    folder = shared / "data/kernelbench/community"
    expected = {
        ("S4000", "S4000"): (100, 99, 0.1262, [0.99, 0.25, 0.13, 0.07, 0.06, 0.04]),
        ("A100_level1", "A800"): (100, 37, 0.2020, [0.37, 0.13, 0.10, 0.06, 0.05, 0.04]),
    }
    for (own, other), numbers in expected.items():
        results, baseline = folder / own / "eval_results.json", folder / other / EAGER_FILE
        score = scored(results, baseline)
        assert figures(score) == numbers
        assert list(score["fastP"]) == ["0", "0.5", "0.8", "1", "1.5", "2"]
        assert any("another GPU" in warning for warning in score["warnings"]) == (own != other)
        api, page = (
            client.post(path, {"level": 1, "results": uploaded(results), "baseline": uploaded(baseline)})
            for path in ("/api/v1/score", "/score")
        )
        assert api.json() == score
        assert f"Correct {numbers[1]} of 100 Geomean {numbers[2]:.4f} fast_0 {numbers[3][0]}" in text_of(page)


def test_the_flagged_problem_88_is_taken_out_and_old_sizes_are_refused(shared, scored):
    data = shared / "data/kernelbench"
    results = data / "community/RTX4090_level1/eval_results.json"
    score = scored(results, data / "results/timing/H100_Modal" / EAGER_FILE)
    [flag] = [check for check in score["results"][87]["checks"] if check["id"] == "source_flag"]
    assert flag["result"] == "warning"
    assert "flagged by the harness" in {item["number"]: item["reasons"] for item in score["takenOut"]}[88]
    with pytest.raises(CommandFailed, match="old problem sizes"):
        scored(results, data / "old-sizes/A10G_modal" / EAGER_FILE)


def test_results_equal_to_their_baseline_have_no_wins(scored):
    score = scored({number: sample(10.0) for number in NAMES}, EAGER)
    assert figures(score) == figures(score["strict"]) == (100, 7, 1, [0.07, 0.07, 0.07, 0, 0, 0])
    assert score["warnings"] == score["takenOut"] == []


def test_the_strict_figures_leave_out_each_kind_of_doubtful_win(scored):
    results = {
        19: sample(5.0),
        21: sample(9.99),
        22: sample(1.0),
        25: sample(5.0, metadata={"excessive_speedup": True}),
        26: [sample(4.0, sample_id=1), sample(5.0, sample_id=0)],
        27: sample(20.0, metadata={"excessive_speedup": True}),
    }
    score = scored(results, EAGER)
    assert {item["number"]: item["reasons"] for item in score["takenOut"]} == {
        19: ["on a problem with an advisory"],
        21: ["too close to call"],
        22: ["under a floor"],
        25: ["flagged by the harness"],
    }
    assert (score["fastP"]["1"], score["fastP"]["2"]) == (0.05, 0.01)
    assert figures(score["strict"]) == (100, 3, 1, [0.03, 0.02, 0.02, 0.01, 0.01, 0])
    assert "| PyTorch eager, strict | 3 of 100 | 1.0000 | 0.03 |" in score["markdown"]
    assert "#22 (under a floor)" in LatexNodes2Text().latex_to_text(score["latex"])


def test_the_best_baseline_is_the_faster_for_each_problem(scored):
    score = scored({21: sample(5.0), 22: sample(5.0)}, EAGER, {SIGMOID: stats(4), NAMES[22]: stats(20)})
    assert {kind: result["geomean"] for kind, result in score["against"].items()} == pytest.approx(
        {"eager": 2, "compiled": 3.2**0.5, "best": 1.6**0.5}
    )
    assert (score["geomean"], len(score["citations"])) == (pytest.approx(2), 2)


def test_no_time_and_a_null_baseline_are_named_and_never_a_speedup(scored):
    score = scored({21: sample(-1.0), 22: sample(5.0), 25: sample("fast")}, EAGER | {NAMES[22]: None})
    assert (score["correct"], score["geomean"], score["fastP"]["0"]) == (2, None, 0)
    notes = [" ".join(score["results"][number - 1]["notes"]) for number in (21, 22, 25)]
    assert [cause in note for cause, note in zip(("no time", "is null", "must be a number"), notes, strict=True)] == [
        True
    ] * 3
    assert "#21" in score["warnings"][0]
    assert "#22" in score["warnings"][1]


@pytest.mark.parametrize(
    ("results", "level", "cause"),
    [
        ({19: sample()}, 2, "no timings of level 2"),
        ({88: sample()}, 3, "level 3 has only 50"),
        ({19: sample(metadata={"error": "level_2_problem_19_sample_0_kernel.py"})}, 1, "kernels of level 2"),
        ({"level1": {}}, 1, "not a KernelBench eval_results.json"),
        ("missing.json", 1, "cannot be opened"),
    ],
)
def test_a_wrong_level_or_file_is_named(scored, results, level, cause):
    with pytest.raises(CommandFailed, match=cause):
        scored(results, EAGER, level=level)


def test_one_time_against_a_published_baseline_stores_nothing_and_sets_no_cookie(starter):
    client = Client(enforce_csrf_checks=True)
    assert "kernelbench/Modal" in [item["id"] for item in client.get("/api/v1/score").json()["baselines"]]
    asked = {
        "level": 2,
        "problem": "31_Conv2d_Min_Add_Multiply.py",
        "time": "1,77 ms",
        "published": "kernelbench/Modal",
    }
    statements = []

    def note(execute, sql, *rest):
        # Django's query log has no text for a statement that PostgreSQL prepared.
        statements.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        score = client.post("/api/v1/score", asked | {"gpu": "H100 80GB HBM3"}, content_type="application/json").json()
        page = client.post("/score", asked)
    assert {sql.split()[0] for sql in statements} == {"SELECT"}
    assert (score["problems"], score["results"][0]["speedups"]["best"]) == (
        1,
        {"speedup": 2, "baselineNs": 3540000, "verdict": "ahead", "doubts": [], "baselineDoubts": []},
    )
    assert "another machine (Modal)" in score["warnings"][0]
    assert "423217d9" in score["citations"][0]
    assert "2.00× over the faster of the two" in text_of(page)
    assert not client.cookies


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"time": "3"}, "time"),
        ({"problem": "101"}, "problem"),
        ({"published": "x"}, "published"),
        ({"published": ""}, "baseline"),
        ({"level": 4}, "level"),
    ],
)
def test_a_bad_request_names_its_field_and_the_page_keeps_what_was_typed(starter, client, changes, field):
    asked = {"level": 2, "problem": "31", "time": "1 ms", "published": "kernelbench/Modal"} | changes
    assert list(client.post("/api/v1/score", asked).json()["errors"]) == [field]
    page = client.post("/score", asked)
    assert page.status_code == 400
    assert f'value="{asked["time"]}"' in page.text


@pytest.mark.parametrize("path", ["/score", "/api/v1/score"])
def test_scoring_is_throttled_and_limited_in_size(db, client, settings, time_machine, path):
    time_machine.move_to("2026-06-01 12:00:00 +0000", tick=False)
    settings.RATES, settings.MAX_UPLOAD_BYTES = settings.RATES | {"score": (1, 60)}, 10
    statuses = [
        client.post(path, {"level": 1, "results": SimpleUploadedFile("r", b"x" * 11)}).status_code for _ in range(2)
    ]
    assert statuses == [413, 429]


def test_a_gpu_with_no_variant_is_told_whose_floors_it_got(starter, client):
    asked = {"level": 2, "problem": 31, "time": "1 ms", "published": "kernelbench/Modal"}
    warnings = {gpu: client.post("/api/v1/score", asked | {"gpu": gpu}).json()["warnings"] for gpu in ("H100", "L4")}
    assert warnings["H100"][-1].endswith("NVIDIA H100 80GB HBM3 or NVIDIA H100 PCIe or NVIDIA H100 NVL.")
    assert "floor" not in str(warnings["L4"])


def test_an_ordinary_form_can_be_posted(starter, client):
    form = "level=2&problem=31&time=1ms&published=kernelbench/Modal"
    assert client.post("/api/v1/score", form, "application/x-www-form-urlencoded").json()["correct"] == 1


def test_a_large_ratio_inside_a_noisy_baseline_says_so(scored):
    [result] = [r for r in scored({"19": sample(5)}, {RELU: stats(10, std=50, max=900)})["results"] if r["speedups"]]
    assert (result["speedups"]["eager"]["speedup"], result["notes"][0][:17]) == (2, "Too noisy to call")


def test_a_rate_above_the_fp32_peak_is_remarked_on(tmp_path, capsys):
    gpu = "NVIDIA A100-SXM4-80GB"
    timings = {"level1": {"1_Square_matrix_multiplication_.py": {"mean": 7.3, "hardware": gpu}}}
    (file := tmp_path / "baseline_time_torch.json").write_text(json.dumps(timings))
    for dtype, remarks in (("fp32", 2), ("bf16", 0)):
        call_toolkit("score", "1.1ms", "--baseline", file, level=1, problem="1", gpu=gpu, dtype=dtype)
        assert capsys.readouterr().out.count("bove the fp32 peak") == remarks


@pytest.mark.parametrize("content", [b"[" + b"{}," * 10**6, b" " * 30_000_000], ids=["values", "bytes"])
def test_a_large_file_is_refused_before_it_is_parsed(starter, client, content):
    sent = {"level": 2, "published": "kernelbench/Modal", "results": SimpleUploadedFile("r.json", content)}
    assert "at most 16 MB and 500,000 values" in client.post("/api/v1/score", sent).json()["detail"]


def test_half_precision_is_not_scored_against_a_published_baseline(starter, client):
    sent = {"level": 2, "published": "kernelbench/Modal", "problem": 31, "time": "1 ms", "dtype": "bf16"}
    assert "give your own bf16 baseline" in client.post("/api/v1/score", sent).json()["detail"]


def one_time(client, **fields):
    asked = {"level": 1, "problem": 1, "time": "1us"} | fields
    baseline = json.dumps({"level1": {"1_Square_matrix_multiplication_.py": stats(7.3, hardware=asked.pop("on"))}})
    return client.post("/api/v1/score", asked | {"baseline": SimpleUploadedFile("a.json", baseline.encode())}).json()


@pytest.mark.parametrize(("on", "peak"), [("NVIDIA H100 PCIe", "756"), ("Acme 1", "2,517")])
def test_a_time_with_no_gpu_meets_the_baselines_floors_or_the_most_generous(db, client, on, peak):
    score = one_time(client, on=on)
    assert (score["strict"]["fastP"]["1"], score["takenOut"][0]["reasons"]) == (0, ["under a floor"])
    assert f"most generous peak of {peak}." in score["markdown"]


def test_one_time_gets_an_answer_of_its_own(db, client):
    a100 = "NVIDIA A100-SXM4-80GB"
    score = one_time(client, on=a100, gpu=a100, time="1.1ms", dtype="fp32")
    assert "| PyTorch eager | 7.30 ms | 1.10 ms | 6.64× | ahead |" in score["markdown"]
    assert "above the fp32 peak" in score["markdown"]
    assert "fast" not in (score["markdown"] + score["latex"])
