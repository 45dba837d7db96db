"""A figure that the site doubts never wins, leads, sets a record or feeds a total."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from runs.client.answers import answers_in
from runs.replies.search import SearchResult
from runs.site.catalog import corrections
from runs.site.catalog.advisories import save_advisory
from runs.site.catalog.publish import publish
from runs.site.models import Advisory, Run
from tests.support.catalogue import COMPILED_FILE, Read, entry, read_timings, stats, stored
from tests.support.pages import text_of
from tests.support.run_folders import GPU, sample
from tests.support.samples import LIGER_HEADER, liger_row
from tests.support.wheels import timings_at

ZEROS, GELU = "80_Gemm_Max_Subtract_GELU.py", "26_GELU_.py"
H100 = "NVIDIA H100 80GB HBM3"


@pytest.fixture
def zeros(db):
    """Level 2 #80 under eager and torch.compile, and a kernel that only writes zeros."""
    files = [
        ("baseline_time_torch.json", json.dumps({"level2": {ZEROS: stats(10.9, hardware=GPU)}})),
        (COMPILED_FILE, json.dumps({"level2": {ZEROS: stats(9.0, hardware=GPU)}})),
        ("eval_results.json", json.dumps({"80": sample(0.01)})),
    ]
    publish(Read(*files[:2], machine="box").entries + Read(files[2], machine="box", level=2, name="zeros").entries)
    return Run.objects.get(value=10_000)


def test_a_kernel_on_a_problem_with_an_advisory_has_no_rank_or_record(zeros, client):
    assert (zeros.rank, zeros.record_on, zeros.ineligible_reasons) == (None, None, ["ADVISORY"])
    [listed] = client.get("/api/v1/records").json()["records"]
    assert [record["implementation"] for record in listed["history"]] == ["torch.compile (inductor)"]
    assert "not ranked because its problem has an advisory" in text_of(client.get(zeros.get_absolute_url()))


def test_it_is_no_agents_best_kernel_and_a_search_still_shows_it(zeros, client):
    found = client.get("/api/v1/search?q=level 2 problem 80").json()
    [answer] = answers_in(SearchResult.model_validate(found))
    assert [one.name for one in answer.rows if one.rank] == ["torch.compile (inductor)", "PyTorch eager"]
    assert [run["id"] for run in found["groups"][0]["inDoubt"]] == [str(zeros.uuid)]


def test_taking_an_advisory_back_ranks_it_and_showing_it_again_unranks_it(zeros, capsys):
    advisory = Advisory.objects.get(definition_digest=zeros.group.copy.definition_digest)
    for is_shown, rank in ((False, 1), (True, None)):
        advisory.is_shown = is_shown
        save_advisory(advisory)
        assert Run.objects.get(pk=zeros.pk).rank == rank
        call_command("verify")
        assert "All 3 runs" in capsys.readouterr().out


def test_a_disputed_leader_loses_its_record_until_the_dispute_is_lifted(run):
    before = run.rank, run.verdict, run.record_on
    corrections.dispute_run(run.pk, "Odd.")
    run.refresh_from_db()
    assert (run.rank, run.verdict, run.record_on) == (None, "", None)
    corrections.set_dispute(run.pk, "")
    run.refresh_from_db()
    assert (run.rank, run.verdict, run.record_on) == before


def test_a_result_that_its_harness_flagged_is_not_ranked(db):
    flagged = sample(50.0) | {"metadata": {"hardware": "NVIDIA L40S", "excessive_speedup": True}}
    publish(Read(("eval_results.json", json.dumps({"21": flagged})), machine="box", level=1, name="mine").entries)
    assert Run.objects.get().ineligible_reasons == ["FLAGGED"]


def test_two_repeats_of_one_implementation_have_no_winner(db, client):
    repeats = [entry("alpha", ns, external_id=str(ns)) for ns in (1000, 1039)]
    publish([*repeats, rival := entry("beta", 2000)])

    def compared(*entries):
        return client.get("/api/v1/compare", {"run": [one.run.digest for one in entries]}).json()

    alone = compared(*repeats)
    assert alone["winnerId"] is None
    assert alone["summary"].startswith("These are all runs of alpha, so none is the winner.")
    assert compared(*repeats, rival)["summary"].startswith("alpha is the fastest. beta takes")
    assert [stored(one).verdict for one in (*repeats, rival)] == ["ahead", "too_close_to_call", "behind"]


@pytest.mark.parametrize("gpu", ["", "H100", "H100 SXM", "h100-sxm5", "NVIDIA H100 80GB HBM3"])
def test_an_impossible_time_is_impossible_under_any_name_of_its_gpu(db, client, gpu):
    publish(read_timings({GELU: stats(4.3, hardware=H100)}))
    asked = {"level": 1, "problem": 26, "time": "1 ms", "gpu": gpu, "published": "local/box"}
    score = client.post("/api/v1/score", asked).json()
    assert score["results"][0]["speedups"]["eager"]["verdict"] == "in_doubt"
    assert "| 4.30× | impossible |" in score["markdown"]
    assert "another GPU" not in score["markdown"]
    page = text_of(client.post("/score", asked))
    assert "Impossible: under a floor." in page
    assert "ahead" not in page
    assert "MI355X" not in page


def scored(client, **fields):
    baseline = SimpleUploadedFile("mine.json", json.dumps({"level1": {GELU: stats(4.3, hardware=H100)}}).encode())
    asked = {"level": 1, "problem": 26, "baseline": baseline, "gpu": H100} | fields
    return client.post("/api/v1/score", asked).json()


@pytest.mark.parametrize(
    ("dtype", "time", "verdict"), [("", "1 ms", "ahead"), ("fp32", "1 ms", "in_doubt"), ("", "0.5 ms", "in_doubt")]
)
def test_an_unstated_precision_accuses_only_what_no_precision_allows(db, client, dtype, time, verdict):
    assert scored(client, dtype=dtype, time=time)["results"][0]["speedups"]["eager"]["verdict"] == verdict


def test_a_speedup_over_another_gpus_baseline_is_no_win(db, client):
    score = scored(client, gpu="NVIDIA B200", time="2 ms")
    assert score["takenOut"][0]["reasons"] == ["its baseline is from another GPU"]
    assert (score["strict"]["fastP"]["1"], score["strict"]["correct"]) == (0, 1)


def test_a_run_whose_results_nobody_checked_says_so(surveys, run, client):
    publish(Read(("liger.csv", LIGER_HEADER + liger_row()), machine="box").entries)
    for address in (Run.objects.latest("pk").get_absolute_url(), f"/runs/{timings_at(client)['VLLM']['id']}"):
        page = text_of(client.get(address))
        assert "Not checked." in page
        assert "Marked passed" not in page
        assert client.get(f"/api/v1{address}").json()["unchecked"] is True
    assert "Marked passed by the source" in text_of(client.get(run.get_absolute_url()))


@pytest.mark.parametrize(("column", "cell", "is_unchecked"), [("", "", True), (",status", ",passed", False)])
def test_a_tables_run_is_marked_passed_only_by_a_column(db, client, column, cell, is_unchecked):
    table = f"operation,implementation,gpu,n,time (ms){column}\nsoftmax,mine,NVIDIA L4,8,1.5{cell}\n"
    publish(Read(("times.csv", table), machine="box").entries)
    assert client.get(f"/api/v1/runs/{Run.objects.get().uuid}").json()["unchecked"] is is_unchecked
