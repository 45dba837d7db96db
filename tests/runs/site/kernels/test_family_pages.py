"""A family's page, over a survey and three small sources."""

import csv
import io
from itertools import chain

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from runs.site.catalog import corrections
from runs.site.catalog.advisories import save_advisory
from runs.site.models import Advisory, ComparisonGroup, FamilyLeader, Run, Source, Survey
from runs.site.sources.editing import save_source
from runs.site.surveys.stored_runs import stored_run
from tests.support import repositories, wheels
from tests.support.families import publish_liger, take_in_sources
from tests.support.pages import text_of
from tests.support.samples import liger_row

POINT = {"gpu": "h100", "m": 64, "n": 6144, "k": 4096}


@pytest.fixture(autouse=True)
def _sources(db, tmp_path):
    take_in_sources(tmp_path)


@pytest.fixture
def ask(client):
    def get(family, **query):
        response = client.get(f"/api/v1/kernels/{family}", query)
        assert response.status_code == 200, response.text
        return response.json()

    return get


def names(results):
    return [one["implementation"] for one in results]


def test_two_sources_stand_side_by_side_with_no_rank(ask, client):
    page = ask("rmsnorm", gpu="H200")
    assert names(page["results"]) == ["TileOPs abababab", "FlashInfer 0.6.1", "cuDNN 9.19.1", "torch.compile"]
    assert [one["source"] for one in page["results"]] == ["tileops", "tileops", "cudnn", "cudnn"]
    assert page["isIndicative"]
    assert {one["rank"] for one in page["results"]} == {None}
    best = page["results"][0]
    assert best["efficiency"]["shareOfLimit"] == pytest.approx((2 * 8192 + 1) * 4096 * 2 / 4800 / 35_000)
    assert best["codeUrl"].endswith(f"/blob/{repositories.TIMED_COMMIT}/src/tileops/kernels/norm.py")
    assert page["results"][1]["selector"] == "from flashinfer import rmsnorm"
    text = text_of(client.get("/kernels/rmsnorm?gpu=H200"))
    assert "The best known is 3,840 GB/s" in text
    assert "80% of what this GPU’s memory allows" in text
    assert "As good within noise: FlashInfer 0.6.1." in text


def test_the_results_of_one_group_have_its_ranks(ask):
    assert [one["rank"] for one in ask("rmsnorm", source="tileops")["results"]] == [1, 2]
    page = ask("gemm", **POINT)
    assert [(one["library"], one["rank"]) for one in page["results"]] == [
        ("TensorRT-LLM", 1),
        ("SGLang", 2),
        ("vLLM", 3),
    ]
    assert not page["isIndicative"]


def test_with_nothing_chosen_it_shows_the_usual_kind_on_every_gpu(ask, client):
    page = ask("attention")
    assert page["kind"] == {
        "family": "attention",
        "pass": "forward",
        "variant": "plain",
        "dtype": "bf16",
        "bound": "compute",
    }
    assert [one["best"]["gpuName"] for one in page["gpus"]] == ["GB200", "H200"]
    assert [one["kind"]["pass"] for one in page["otherKinds"]] == ["decode", "backward"]
    assert "The fastest known is 1,370 TFLOP/s on the GB200" in text_of(client.get("/kernels/attention"))


def test_one_query_is_a_decode_step(ask):
    page = ask("attention", q_len=1, kv_len=4096, **{"pass": "forward"})
    assert [one["timeNs"] for one in page["results"]] == [411_000, 422_000]
    assert page["results"][1]["cautions"]


def test_values_of_128_beside_heads_of_192_are_mla(ask):
    assert [one["timeNs"] for one in ask("mla")["results"]] == [2_000_000]


def test_the_curve_has_each_library_under_the_roof(ask, client):
    curve = ask("attention", gpu="h200")["curve"]
    assert [(point["size"], round(point["rates"][0]), point["limit"]) for point in curve["points"]] == [
        (4096, 550, pytest.approx(989)),
        (8192, 687, pytest.approx(989)),
    ]
    assert client.get(f"/api/v1{curve['points'][0]['url']}").json()["results"][0]["timeNs"] == 500_000
    assert ask("gemm", **POINT)["curve"]["libraries"] == ["SGLang", "TensorRT-LLM", "vLLM"]


def test_an_unmeasured_size_gets_the_nearest_and_no_answer(ask, client):
    page = ask("gemm", **POINT | {"m": 100})
    assert page["results"] == []
    assert [one["sizes"]["m"] for one in page["nearest"]][:2] == [128, 64]
    assert ask("rmsnorm", rows=8000, width=4096)["nearest"][0]["sizes"] == {"rows": 8192, "width": 4096}
    assert "No timing here has these sizes." in text_of(client.get("/kernels/gemm", POINT | {"m": 100}))


def test_what_nobody_timed_is_not_answered_by_something_else(ask):
    page = ask("attention", gpu="h100", **{"pass": "backward"})
    assert page["results"] == page["nearest"] == []
    assert page["whyNone"] == "This site has no backward timing of Attention on the H100 SXM."


def test_two_gpus_meet_at_a_size_that_both_were_timed_at(ask, client):
    against = ask("attention", gpu="h200", against="gb200")["against"]
    assert [(one["gpuName"], one["timeNs"]) for one in against["sameSize"]] == [("H200", 1_600_000), ("GB200", 800_000)]
    assert "The GB200 is 2.00× as fast as the H200" in text_of(client.get("/kernels/attention?gpu=h200&against=gb200"))


def test_two_surveys_meet_too(ask, tmp_path):
    rows = [wheels.row("SGLang", 100, {"gemm_dtype": "fp8_block", "m": m, "n": 4096, "k": 4096}) for m in (2048, 4096)]
    wheels.take_in(tmp_path, {"gemm": rows}, "2.0")
    pair = ask("gemm", gpu="MI300X", against="H100", dtype="fp8")["against"]["sameSize"]
    assert [(one["source"], one["sizes"]["m"], one["timeNs"]) for one in pair] == [
        ("aiter", 4096, 137_500),
        ("aiconfigurator", 4096, 100_000),
    ]


def test_an_older_release_is_shown_when_asked_or_when_it_is_the_best(ask, tmp_path):
    old = {"version": "0.8.0", "kernel_source": "sglang"}
    assert "SGLang 0.8.0" in names(ask("gemm", **POINT | {"m": 128})["results"])[0]
    rows = [wheels.row("SGLang", 30, wheels.GEMM), wheels.row("SGLang", 40, wheels.GEMM, **old)]
    wheels.take_in(tmp_path, {"gemm": rows}, "2.0")
    assert [one["version"] for one in ask("gemm", **POINT)["results"]] == ["0.9.0"]
    assert [one["version"] for one in ask("gemm", **POINT, releases="all")["results"]] == ["0.9.0", "0.8.0"]


@pytest.mark.parametrize(
    ("family", "query"), [("rmsnorm", {"gpu": "h200"}), ("gemm", POINT), ("gemm", {"gpu": "h100"})]
)
def test_a_disputed_timing_is_not_the_best_known_until_that_is_undone(ask, client, family, query):
    def shown():
        cells = chain(*(one["best"] for one in client.get("/api/v1/kernels").json()["families"]))
        return ask(family, **query), [cell["digest"] for cell in cells]

    before = shown()
    best = before[0]["results"][0]["digest"]
    corrections.dispute_run(stored_run(best).pk, "It is wrong.")
    page, cells = shown()
    assert best not in [*cells, *(one["digest"] for one in page["results"])]
    assert [one["cautions"] for one in page["inDoubt"] if one["digest"] == best] == [["Disputed: It is wrong."]]
    corrections.set_dispute(stored_run(best).pk, "")
    assert shown() == before


def test_an_advisory_takes_a_surveys_type_out(ask):
    run = stored_run(ask("gemm", **POINT)["results"][0]["digest"])
    save_advisory(Advisory(definition_digest=run.group.workload.definition.digest, text="No.", evidence="Seen."))
    assert ask("gemm", gpu="h100", dtype="bf16")["whyNone"] == "Every timing that fits is in doubt."


@pytest.mark.parametrize(("slug", "family"), [("tileops", "rmsnorm"), ("aiter", "gemm")])
def test_a_withdrawn_source_leaves_every_page_and_holds_up_no_other(client, slug, family):
    paths = [
        "/api/v1/kernels",
        f"/api/v1/kernels/{family}?dtype={'fp8' if slug == 'aiter' else 'bf16'}",
        "/api/v1/surveys/gemm",
    ]
    assert f'"{slug}"' in client.get(paths[1]).text
    source = Source.objects.get(slug=slug)
    source.may_redistribute, source.withdrawal_reason = False, "Asked to."
    save_source(source)
    for response in map(client.get, paths):
        assert response.status_code == 200
        assert slug not in response.text.lower()


def test_a_share_over_the_limit_is_explained_and_never_the_best(ask):
    publish_liger(liger_row("liger", 0.005), liger_row("torch", 0.02))
    page = ask("rmsnorm", gpu="h100")
    assert names(page["results"]) == ["torch"]
    assert "above the limit" in page["inDoubt"][0]["cautions"][0]
    assert Run.objects.get(value=5000).rank == 1, "a share is no accusation"


def test_data_that_could_stay_in_the_cache_is_never_the_best(ask):
    config = '"{""S"": 64, ""B"": 1, ""TP"": 1}"'
    publish_liger(
        *(
            f"megatron_cross_entropy,liger,forward,speed,ms,V,v,{size},{ms},{ms},{ms},{config},"
            "NVIDIA H200,2026-03-01 10:00:00,0.8.0\n"
            for size, ms in ((65536, 0.002), (1048576, 0.1))
        )
    )
    page = ask("cross-entropy")
    assert [one["sizes"]["width"] for one in page["results"]] == [1048576]
    assert "L2 cache" in page["inDoubt"][0]["cautions"][0]


def test_constant_weights_and_cached_activations_are_never_the_best(ask, tmp_path):
    square, thin = {"m": 8192, "n": 8192, "k": 8192}, {"m": 32768, "n": 256, "k": 32}
    rows = [wheels.row(name, us, wheels.GEMM | square) for name, us in (("VLLM", 1200), ("SGLang", 1500))]
    wheels.take_in(tmp_path, {"gemm": [*rows, wheels.row("SGLang", 6, wheels.GEMM | thin)]}, "2.0")
    page = ask("gemm", gpu="h100")
    assert [one["library"] for one in page["results"]] == ["SGLang"]
    assert "empty or constant" in page["inDoubt"][0]["cautions"][0]
    assert "L2 can largely hold" in ask("gemm", gpu="h100", **thin)["inDoubt"][0]["cautions"][0]


def test_what_cannot_be_the_best_known_says_so_wherever_it_stands(ask, client, tmp_path):
    square = {"m": 8192, "n": 8192, "k": 8192}
    times = {"VLLM": 1200, "SGLang": 1500, "TRTLLM": 1600}
    wheels.take_in(
        tmp_path, {"gemm": [wheels.row(name, us, wheels.GEMM | square) for name, us in times.items()]}, "2.0"
    )
    page = ask("gemm", gpu="h100", **square)
    assert [(one["library"], one["rank"]) for one in page["results"]] == [("SGLang", None), ("TensorRT-LLM", None)]
    found = client.get("/api/v1/search", {"q": "gemm 8192³ h100"}).json()
    assert [lead["kind"] for lead in found["leads"]] == ["kernel", "survey"]
    digest = page["inDoubt"][0]["digest"]
    assert "cannot be the best known" in found["leads"][1]["point"]["timings"][0]["cautions"][0]
    assert "cannot be the best known" in text_of(client.get(f"/runs/{digest}", follow=True))
    assert "cannot be the best known" in text_of(client.get(f"/runs/{stored_run(digest).uuid}"))
    call_command("verify")


def test_two_gpus_meet_at_the_median_of_like_types(ask, tmp_path):
    def rows(device, dtype, times):
        sizes = ({"gemm_dtype": dtype, "m": m, "n": 4096, "k": 4096} for m in (2048, 4096, 8192))
        return [wheels.row("SGLang", us, at, device=device) for us, at in zip(times, sizes, strict=True)]

    slower = rows("NVIDIA H100 80GB HBM3", "fp8_block", (110, 300, 1600))
    faster = rows("NVIDIA H200", "fp8_block", (100, 200, 400))
    unlike = rows("NVIDIA H200", "fp8", (50, 100, 200))
    wheels.take_in(tmp_path, {"gemm": slower, "h200_sxm/gemm": faster + unlike}, "2.0")
    against = ask("gemm", gpu="h100", against="h200", dtype="fp8")["against"]
    assert [one["timeNs"] for one in against["sameSize"]] == [300_000, 200_000]
    assert against["ratios"] == pytest.approx([1.1, 4])


def test_several_gpus_or_a_maker_leave_the_others_out(ask):
    assert [one["best"]["gpuName"] for one in ask("attention", gpu="h200,h100")["gpus"]] == ["H200"]
    assert {one["source"] for one in ask("gemm", gpu="AMD", dtype="fp8")["results"]} == {"aiter"}
    assert ask("conv", variant="3d")["whyNone"] == "This site has no timing of Convolution (in 3D)."
    assert ask("attention", gpu="amd")["whyNone"] == "This site has no timing of Attention on those GPUs."
    assert ask("attention", against="h200")["gpu"]["name"] == "H200"


def test_what_a_form_leaves_over_hides_no_answer(ask):
    assert ask("gemm", **POINT, bound="compute")["results"] == ask("gemm", **POINT)["results"]
    assert ask("attention", q_len=4096, kv_len=4096, **{"pass": "decode"})["results"][0]["timeNs"] == 411_000


def test_a_rival_that_times_other_work_wins_nothing(ask):
    assert names(ask("gemm", dtype="w4a16")["results"]) == ["TileOPs abababab"]
    assert Run.objects.get(value=15_000).ineligible_reasons == ["OTHER_WORK"]


@pytest.mark.parametrize("size", ["0", "-4", "1e300", "wide", "99999999999999"])
def test_a_size_that_no_script_makes_has_no_family(size):
    publish_liger(liger_row(size=size), liger_row(kernel="swiglu"))
    assert not ComparisonGroup.objects.filter(source__slug="local").exclude(family="").exists()


def test_only_a_sources_own_runs_link_to_its_code(ask):
    publish_liger(liger_row())
    [result] = ask("rmsnorm", gpu="h100")["results"]
    assert (result["codeUrl"], result["selector"]) == (None, None)


def test_each_cell_is_the_answer_of_the_page_that_it_links_to(client):
    page = client.get("/api/v1/kernels").json()
    cells = [cell for family in page["families"] for line in family["lines"] for cell in line["cells"] if cell]
    assert len(cells) >= 4
    for cell in cells:
        assert client.get(f"/api/v1{cell['url']}").json()["results"][0]["digest"] == cell["best"]["digest"]
    missing = ["adaexplore", "kernelbench", "kernelbench-4090", "liger", "liger-history"]
    assert [one["slug"] for one in page["missingSources"]] == missing


def test_a_runs_share_is_the_same_everywhere(ask, client, tmp_path):
    best = ask("rmsnorm", gpu="h200")["results"][0]
    record = client.get(f"/api/v1/runs/{best['id']}").json()
    assert record["efficiency"] == best["efficiency"] == record["cohort"]["leaders"][0]["efficiency"]
    assert client.get(f"/api/v1{record['familyUrl']}").json()["results"][0] == best
    assert client.get(f"/api/v1{record['cohort']['url']}").json()["kernelFamily"]["slug"] == "rmsnorm"
    assert "3,840 GB/s: 80% of what this GPU’s memory allows" in text_of(client.get(f"/runs/{best['id']}"))
    assert [check["result"] for check in record["checks"][:2]] == ["ok", "ok"]
    call_command("export", str(tmp_path / "runs.csv"))
    rows = {row["digest"]: row for row in csv.DictReader(io.StringIO((tmp_path / "runs.csv").read_text("utf-8-sig")))}
    assert rows[best["digest"]]["family"] == "rmsnorm"
    assert float(rows[best["digest"]]["share_of_limit"]) == best["efficiency"]["shareOfLimit"]
    timing = ask("gemm", **POINT)["results"][0]
    assert client.get(f"/api/v1/runs/{timing['digest']}").json()["efficiency"] == timing["efficiency"]
    assert wheels.timings_at(client)["TRTLLM"]["efficiency"] == timing["efficiency"]


def test_a_gpu_with_only_surveys_is_in_the_sitemap(client):
    [slug, *_] = (one["slug"] for one in client.get("/api/v1/hardware").json()["hardware"] if not one["kernelRuns"])
    assert f"/gpus/{slug}<" in client.get(reverse("sitemap", args=["pages"])).text


def test_a_gpu_with_only_surveys_has_a_page_by_its_usual_name(client):
    listed = {one["usualName"]: one for one in client.get("/api/v1/hardware").json()["hardware"]}
    assert listed["MI300X or MI325X"]["timings"] == 3
    assert "GEMM, fp8 fp8 1,000 TFLOP/s" in text_of(client.get("/gpus/mi300x"))
    assert "Its peaks are not known" in text_of(client.get("/gpus/amd-instinct-mi308x"))


def test_one_format_of_a_type_is_not_answered_with_another(ask, tmp_path):
    given = wheels.tables()
    given["gemm"] += [wheels.row("TRTLLM", 14, wheels.GEMM | {"gemm_dtype": "fp8"})]
    given["gemm"] += [wheels.row("TRTLLM", 12, wheels.GEMM | {"gemm_dtype": "fp8", "m": 128})]
    given["gemm"] = [one for one in given["gemm"] if one["gemm_dtype"] != "fp8_block" or one["framework"] == "SGLang"]
    wheels.take_in(tmp_path, given, "2.0")
    for sizes in (POINT, {"gpu": "h100"}):
        assert ask("gemm", dtype="fp8", **sizes)["results"][0]["detail"] == ""
        page = ask("gemm", dtype="fp8_block", **sizes)
        assert {one["detail"] for one in page["results"]} == {"block scales"}
        assert all("dtype=fp8_block" in one["url"] for one in page["gpus"])
    lacking = ask("gemm", dtype="fp8_block", **POINT | {"m": 128})
    assert lacking["whyNone"] == "No timing here with block scales has these sizes."
    assert {one["detail"] for one in lacking["nearest"]} == {"block scales"}
    assert ask("gemm", dtype="mxfp8", gpu="h100")["results"] == []


def test_two_gpus_at_one_size_are_compared_once_and_like_for_like(ask, tmp_path):
    def timed(device, plain, blocks):
        times = {"fp8": plain, "fp8_block": blocks}
        return [
            wheels.row("SGLang", us, wheels.GEMM | {"gemm_dtype": name}, device=device) for name, us in times.items()
        ]

    given = {"gemm": timed(wheels.H100, 40, 60), "h200_sxm/gemm": timed("NVIDIA H200", 20, 15)}
    wheels.take_in(tmp_path, given, "2.0")
    against = ask("gemm", dtype="fp8", against="h200", **POINT)["against"]
    assert [one["timeNs"] for one in against["sameSize"]] == [40_000, 20_000]
    assert against["ratios"] == []


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("nope", 404, "There are gemm, attention"),
        ("gemm?heads=8", 400, "The sizes of gemm are m, n, k, batch"),
        ("gemm?dtype=x'--", 400, "Choose from bf16"),
        ("gemm?gpu=mi308x", 400, "are not known here"),
        ("gemm?gpu=amd&against=h100", 400, "Choose one GPU"),
        ("gemm?m=0", 400, "m"),
        ("gemm?m=1..64", 400, "Give one whole number"),
    ],
)
def test_a_bad_question_names_its_fault(client, address, status, said):
    response = client.get(f"/kernels/{address}")
    assert response.status_code == status
    assert said in text_of(response)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda: ComparisonGroup.objects.filter(family="rmsnorm").update(limit_ns=1),
        lambda: Survey.objects.update(leaders=[]),
        lambda: Survey.objects.update(best=[]),
        lambda: FamilyLeader.objects.all().delete(),
    ],
)
def test_verify_checks_what_is_derived(spoil):
    call_command("verify")
    spoil()
    with pytest.raises(CommandError):
        call_command("verify")


def test_an_all_reduce_has_the_rate_of_one_vector(ask, client, tmp_path):
    message = {"allreduce_dtype": "bfloat16", "num_gpus": 2, "backend": "any"}
    rows = [
        wheels.row("SGLang", us, message | {"message_size": size}, kernel_source="custom_graph")
        for size, us in ((500_000, 10), (5_000_000, 40))
    ]
    wheels.take_in(tmp_path, wheels.tables() | {"custom_allreduce": rows}, "2.0")
    curve = ask("all-reduce")["curve"]
    assert [point["rates"][0] for point in curve["points"]] == pytest.approx([100, 250])
    assert [point["limit"] for point in curve["points"]] == pytest.approx([450, 450])
    assert "250 GB/s, by SGLang" in text_of(client.get("/kernels/all-reduce?gpu=h100")).replace(" ,", ",")
    assert "links send one vector" in text_of(client.get("/kernels/all-reduce?gpu=h100&elements=500000&gpus=2"))


def test_the_curve_of_experts_runs_through_both_bounds(ask, tmp_path):
    rows = [
        wheels.row("SGLang", us, wheels.EXPERTS | {"num_tokens": count}) for count, us in ((64, 1000), (16384, 30000))
    ]
    wheels.take_in(tmp_path, wheels.tables() | {"moe": rows}, "2.0")
    sizes = {"gpu": "h100", "hidden": 4096, "tokens": 16384}
    assert ask("moe", **sizes)["results"][0]["efficiency"]["bound"] == "compute"
    assert ask("moe", **sizes | {"tokens": 64})["results"][0]["efficiency"]["bound"] == "memory"
    assert [point["size"] for point in ask("moe", **sizes)["curve"]["points"]] == [64, 16384]


def test_another_kind_of_rope_is_not_the_best_known_of_the_usual_one(ask):
    heads = '""hidden_size"": 8192, ""num_q_heads"": 32, ""num_kv_heads"": 8, ""seq_len"": 8192'
    times = {"rope": 0.4, "llama4_rope": 0.3, "qwen2vl_mrope": 0.2}
    publish_liger(*(liger_row(ms=ms, kernel=name).replace('""M"": 2048', heads) for name, ms in times.items()))
    found = (ask("rope", gpu="h100", **own) for own in ({}, {"variant": "interleaved"}, {"variant": "multimodal"}))
    assert [[one["timeNs"] for one in page["results"]] for page in found] == [[400_000], [300_000], [200_000]]
