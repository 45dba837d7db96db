"""A model's page over a small wheel, whose invented figures can be added up by hand."""

import json
import re

import pytest
from django.core.management import call_command

from runs.site.catalog import corrections
from runs.site.catalog.publish import publish
from runs.site.catalog.upgrades import rebuild
from runs.site.models import LanguageModel, ServingRun, Source, SurveyLookups, SurveySnapshot
from runs.site.sources.editing import save_source
from runs.site.surveys.stored_runs import stored_run
from runs.site.surveys.taking_in import has_more_to_read
from tests.support import wheels
from tests.support.built_once import built_once
from tests.support.catalogue import Read
from tests.support.pages import markup_of, text_of
from tests.support.served import SPEEDS, serving_runs, tables
from tests.support.wheels import ATTENTION, DENSE, GEMM

HERON = "acme-heron-8b"
# One layer's GEMMs have 208 Mi weights, and the head 128 Mi. At 1 µs a Mi, with 8 µs more for m = 64, that is:
GEMMS_US = 32 * (208 + 4 * 8) + 128 + 8
SMALL_US = 160 * (3 + 4 * 64 * 4096 / 3350 / 0.7 / 1000)
STEP_US = GEMMS_US + 32 * 400 + SMALL_US


@pytest.fixture(autouse=True)
def _wheel(db, tmp_path):
    built_once("estimates", lambda: wheels.take_in(tmp_path, tables(), files=serving_runs()))


@pytest.fixture
def ask(client):
    def get(slug=HERON, **query):
        response = client.get(f"/api/v1/models/{slug}", query)
        assert response.status_code == 200, response.text
        return response.json()

    return get


def by_framework(page, name="stepNs"):
    return {one["framework"]: one[name] for one in page["frameworks"]}


def test_each_framework_has_its_own_sum_of_every_step(ask, client):
    page = ask()
    right = {name.lower(): (STEP_US - SMALL_US) * speed + SMALL_US for name, speed in SPEEDS.items()}
    assert by_framework(page) == pytest.approx({name: us * 1000 for name, us in right.items()}, abs=2)
    assert by_framework(page, "tokenNs") == by_framework(page)
    assert (
        page["answer"] == "About 21 ms a token on one H100 SXM: 3,000 tokens a second over 64 requests. "
        "SGLang and TensorRT-LLM tie, ahead of vLLM."
    )
    assert page["answer"] in text_of(client.get(f"/models/{HERON}"))
    assert client.get("/api/v1/search", {"q": "heron 8b"}).json()["leads"][0]["model"]["answer"] == page["answer"]


def test_its_parts_add_up_and_link_to_their_families(ask, client):
    [own] = [one for one in ask()["frameworks"] if one["framework"] == "sglang"]
    assert sum(part["timeNs"] for part in own["parts"]) == pytest.approx(own["tokenNs"], abs=5)
    attention = own["parts"][0]
    assert (attention["name"], attention["timeNs"]) == ("Attention", 32 * 400_000)
    assert client.get(f"/api/v1{attention['familyUrl']}").json()["results"][0]["efficiency"] == attention["efficiency"]


def test_a_size_between_two_is_an_estimate_with_its_neighbours(ask):
    step = ask()["steps"][3]
    assert (step["measured"], step["timings"], step["estimateNs"]) == (False, [], 120_000)
    assert [(one["sizes"], one["timeNs"]) for one in step["estimates"][0]["neighbours"]] == [
        ("n = 6144", 32_000),
        ("n = 32768", 136_000),
    ]


def test_the_other_requests_prefills_are_shared_over_the_output(ask):
    page, prefill = ask(prompt=2048, output=4096), ask(phase="prefill", batch=4, context=2048)
    assert page["serving"]["context"] == 4096
    assert by_framework(page)["sglang"] == by_framework(ask())["sglang"]
    shared = by_framework(page, "tokenNs")["sglang"] - by_framework(page)["sglang"]
    assert shared == pytest.approx(63 / 4 * by_framework(prefill, "prefillNs")["sglang"] / 4096, abs=2)


def test_a_prefill_has_a_batch_of_one_unless_it_is_stated(ask, client):
    assert 'name="batch" type="number" min="1" max="32768" value=""' in markup_of(client.get(f"/models/{HERON}"))
    page = ask(phase="prefill")
    assert page["serving"]["batch"] == 1
    assert "to prefill on one H100" in page["answer"]
    assert page["accuracy"] is None


def test_an_all_reduce_counts_twice_a_layer_and_never_from_another_framework(ask):
    page = ask(tp=2)
    assert by_framework(page, "missing") == {"vllm": ["All-reduce"], "sglang": [], "trtllm": ["All-reduce"]}
    assert {part["name"]: part["timeNs"] for part in page["frameworks"][1]["parts"]}["All-reduce"] == 640_000
    assert page["answer"].endswith("Only SGLang has an estimate.")


def test_a_framework_whose_attention_was_not_timed_is_not_put_ahead_by_an_allowance(ask, tmp_path):
    given = tables()
    given["generation_attention"] = [one for one in given["generation_attention"] if one["framework"] != "SGLang"]
    wheels.take_in(tmp_path, given, "2.0")
    assert by_framework(ask(), "missing")["sglang"] == ["Attention"]


def test_it_opens_where_it_fits_and_says_where_it_does_not(ask, client):
    assert ask()["memory"]["cacheBytes"] == 64 * 4096 * 32 * 2 * 8 * 128 * 2
    assert ask("acme-plover-8x7b")["serving"]["tp"] == 2
    page = ask("acme-plover-8x7b", tp=1)
    assert page["memory"]["weightsBytes"] == pytest.approx(93.4e9, rel=0.001)
    assert page["answer"] == "It does not fit one H100 SXM: not one request has room."
    assert page["advice"][0]["text"].startswith("With 2 GPUs, it fits")
    assert "How to serve it" not in text_of(client.get("/models/acme-plover-8x7b?tp=1"))


def test_where_no_single_change_is_enough_it_names_a_set_up_that_fits(ask, client):
    [advice] = ask(tp=1, context=16384)["advice"]
    assert advice["text"].startswith("It fits 2 × H100 SXM, with fp8 weights and the cache in fp8: about ")
    assert client.get(f"/api/v1{advice['url']}").json()["memory"]["fits"]
    assert advice["text"] in text_of(client.get("/search", {"q": "heron 8b on one h100, context 16384, batch 64"}))


def test_requests_that_do_not_fit_wait(ask):
    page = ask(tp=1, batch=256, prompt=2048, output=4096)
    assert page["memory"]["requestsThatFit"] == 113
    assert by_framework(page, "tokenNs") == by_framework(ask(tp=1, batch=113, prompt=2048, output=4096), "tokenNs")
    assert "Only 113 of the 256 requests fit at once" in page["answer"]


def test_experts_are_split_as_they_were_timed_unless_that_is_stated(ask):
    page = ask("acme-plover-8x7b")
    assert page["serving"]["split"] == "expert"
    assert "--tp-size 2" in by_framework(page, "command")["sglang"]
    assert "--ep-size 2" in by_framework(page, "command")["sglang"]
    assert ask("acme-plover-8x7b", split="tensor")["whyNot"].endswith("Missing: Experts.")


def test_the_commands_serve_it_so(ask):
    assert by_framework(ask(dtype="fp8"), "command") == {
        "vllm": "vllm serve acme/Heron-8B --tensor-parallel-size 1 --max-num-seqs 64 --max-model-len 8192 "
        "--quantization fp8 --kv-cache-dtype fp8",
        "sglang": "python -m sglang.launch_server --model-path acme/Heron-8B --tp-size 1 --max-running-requests 64 "
        "--context-length 8192 --quantization fp8 --kv-cache-dtype fp8_e4m3",
        "trtllm": "trtllm-serve YOUR_FP8_CHECKPOINT --tp_size 1 --max_batch_size 64 --max_seq_len 8192 "
        "--kv_cache_dtype fp8",
    }


def test_each_piece_of_advice_and_each_choice_is_what_its_page_says(ask, client):
    page = ask()
    said = [one["text"] for one in page["advice"]]
    assert "With an FP8 cache, it takes 30% less time: about 15 ms in TensorRT-LLM." in said
    assert "Avoid vLLM in this set-up, where it is slow at “Attention”: about 42 ms, or 97% more than SGLang." in said
    assert any(text.startswith("The cache’s type decides the order: with bf16, SGLang 21 ms") for text in said)
    for advice in (one for one in page["advice"] if one["kind"] == "helps"):
        about = client.get(f"/api/v1{advice['url']}").json()["answer"].partition(" a token")[0]
        assert about.lower() in advice["text"]
    assert [(one["dtype"], one["framework"], one["isTied"]) for one in page["choices"]] == [
        ("fp8", "trtllm", True),
        ("bf16", "sglang", False),
    ]
    assert client.get(f"/api/v1/models/{HERON}/choices").json()["choices"] == page["choices"]
    for choice in page["choices"]:
        assert (
            by_framework(client.get(f"/api/v1{choice['url']}").json(), "tokenNs")[choice["framework"]]
            == choice["tokenNs"]
        )


def test_a_disputed_timing_feeds_no_total_until_that_is_undone(ask, client):
    before = ask()
    timing = wheels.timings_at(client, "generation_attention", ATTENTION)["SGLang"]
    corrections.dispute_run(run := stored_run(timing["digest"]).pk, "It is wrong.")
    assert by_framework(ask(), "missing")["sglang"] == ["Attention"]
    assert by_framework(ask(context=3000), "missing")["sglang"] == ["Attention"], "nor one that is read from it"
    corrections.set_dispute(run, "")
    assert ask() == before


def test_its_error_is_measured_and_decides_what_ties(ask, client, tmp_path):
    page = ask(prompt=2048, output=4096)
    [run] = page["nearestRuns"]
    assert run["estimateNs"] == by_framework(page, "tokenNs")["sglang"]
    assert page["accuracy"]["runs"] == 40
    assert page["accuracy"]["median"] == pytest.approx(1 - run["estimateNs"] / run["tokenNs"], abs=0.001)
    assert "Against 40 measured runs of dense models" in text_of(client.get(f"/models/{HERON}"))
    assert not ask("acme-plover-8x7b")["accuracy"]["isSameKind"]
    wheels.take_in(tmp_path, tables(), "2.0", serving_runs(1))
    assert ask()["answer"].endswith("SGLang is ahead of TensorRT-LLM and vLLM.")


def test_a_kind_whose_estimates_are_useless_gets_none(ask, client, tmp_path):
    wheels.take_in(tmp_path, tables(), "2.0", serving_runs(3))
    page = ask()
    assert "of no use" in page["whyNot"]
    assert set(by_framework(page, "tokenNs").values()) == {None}
    assert page["choices"] == page["advice"] == []
    assert client.get(f"/api/v1/models/{HERON}/choices").json()["choices"] == []


def test_serving_runs_are_listed_with_their_credit_and_no_home_path(client):
    page = client.get(f"/api/v1/models/{HERON}/measured").json()
    assert len(page["runs"]) == 41
    assert page["source"]["license"] == "Apache-2.0"
    last = page["runs"][-1]
    assert (last["layout"], last["estimateNs"]) == ("batch 2, TP 1, attention DP 4", None)
    assert "requests queued" in last["cautions"][0]
    assert SurveySnapshot.objects.get().skipped[0]["reason"] == "line 43: a size or a time is not a positive number"
    assert "someone" not in str(list(ServingRun.objects.values()))
    assert [one["servingRuns"] for one in client.get("/api/v1/hardware").json()["hardware"]] == [41]


def test_a_withdrawn_source_gives_none_of_it(client):
    source = Source.objects.get(slug="aiconfigurator")
    source.may_redistribute, source.withdrawal_reason = False, "Asked to."
    save_source(source)
    for end in ("", "/choices", "/measured"):
        assert client.get(f"/api/v1/models/{HERON}{end}").status_code == 451
    assert client.post("/models/paste", {"configuration": json.dumps(DENSE)}).status_code == 451


def test_the_list_has_each_models_size_or_why_it_has_no_answer(client):
    heron, _, wren = client.get("/api/v1/models").json()["models"]
    assert (heron["parameters"], heron["opensOn"]) == (32 * 208 * 2**20 + 2 * 2**27, "one H100 SXM")
    assert "“vision”, is not understood" in wren["whyNot"]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"tp": 3}, "3 GPUs cannot share its 32 heads evenly."),
        ({"dtype": "nvfp4"}, "The H100 SXM has no hardware for nvfp4"),
        ({"dtype": "mxfp4"}, "Only experts were timed in mxfp4"),
        ({"dtype": "int4"}, "Missing: QKV projection"),
        ({"context": 2**20, "tp": 1}, "Missing: Attention."),
    ],
)
def test_with_no_estimate_it_says_why(client, query, said):
    assert said in text_of(client.get(f"/models/{HERON}", query))


def test_a_checkpoints_precision_may_be_in_a_file_beside_it(ask, tmp_path):
    beside = json.dumps({"quantization": {"quant_algo": "FP8", "exclude_modules": ["lm_head"]}})
    wheels.take_in(tmp_path, tables(), "2.0", {"model_configs/acme--Heron-8B_hf_quant_config.json": beside})
    assert [step["workload"].get("gemm_dtype") for step in ask()["steps"]] == [
        "fp8",
        None,
        "fp8",
        "fp8",
        "fp8",
        "bfloat16",
    ]


def test_a_pasted_configuration_gives_the_same_page_and_is_not_stored(ask, client):
    pasted = client.post("/models/paste", {"configuration": json.dumps(DENSE)})
    assert ask()["answer"] in text_of(pasted)
    assert "--model-path YOUR_MODEL" in text_of(pasted)
    assert LanguageModel.objects.count() == 3
    bare = json.dumps({name: value for name, value in DENSE.items() if name != "vocab_size"})
    assert "No estimate. Its configuration has no vocab_size." in text_of(
        client.post("/models/paste", {"configuration": bare})
    )
    for text, said in (("<b>{", "It is not JSON"), ("[]", "a JSON object"), (" x" * 300_000, "at most 500,000")):
        refused = client.post("/models/paste", {"configuration": text})
        assert refused.status_code == 400
        assert said in text_of(refused)
        assert text.strip() in text_of(refused)


def test_only_runs_on_the_same_gpu_are_linked(ask):
    def add(gpu):
        publish(
            Read(("a.csv", "op,impl,model,ms\nrope,a,heron_8b,1.5\nrope,a,other,2.5\n"), gpu=gpu, machine="box").entries
        )

    add("L4")
    assert ask()["related"] is None
    add(wheels.H100)
    assert ask()["related"]["total"] == 1


def test_a_wheel_that_an_earlier_release_read_is_read_again_with_the_same_digests(ask, client, tmp_path, monkeypatch):
    path = wheels.wheel(tmp_path, tables(), "2.0", serving_runs())
    source = wheels.aiconfigurator.SOURCE
    with monkeypatch.context() as earlier:
        earlier.setattr(source, "reading", 1)
        earlier.setattr(wheels.aiconfigurator, "_TABLE", re.compile(r".*/data/(\w+)/.*/(gemm|moe)_perf\.parquet"))
        wheels.import_surveys(source, path, lambda count: None, dry_run=False)
    digest = wheels.timings_at(client, "gemm", GEMM)["SGLang"]["digest"]
    assert ask()["whyNot"]
    assert has_more_to_read(source.slug)
    wheels.import_surveys(source, path, lambda count: None, dry_run=False)
    assert not has_more_to_read(source.slug)
    assert ask()["whyNot"] is None
    assert client.get(f"/api/v1/runs/{digest}").json()["primary"]["value"] == 32_000
    call_command("verify")


def test_an_upgrade_writes_the_lookups_that_a_site_lacks(ask):
    before = ask()
    SurveyLookups.objects.all().delete()
    rebuild()
    assert ask() == before
