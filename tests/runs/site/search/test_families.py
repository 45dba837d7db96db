"""Questions about a family, over a survey and three small sources."""

from types import SimpleNamespace

import pytest

from runs.site.kernels.candidates import Described
from runs.site.sources.benchmarks import KernelInfo
from tests.support import wheels
from tests.support.families import publish_liger, take_in_sources
from tests.support.pages import text_of
from tests.support.samples import liger_row

H100 = "gpu=nvidia-h100-80gb-hbm3"


@pytest.fixture(autouse=True)
def _sources(db, tmp_path):
    take_in_sources(tmp_path)


@pytest.mark.parametrize(
    ("words", "address"),
    [
        ("what is the fastest known attention on an H200?", "/kernels/attention?gpu=nvidia-h200"),
        ("rms norm h200 hidden=4096 bwd", "/kernels/rmsnorm?gpu=nvidia-h200&pass=backward&width=4096"),
        ("fp8 matmul mi300x", "/kernels/gemm?gpu=amd-instinct-mi300x&dtype=fp8"),
        ("fp8 gemm amd", "/kernels/gemm?gpu=amd&dtype=fp8"),
        ("flash attention h200", "/kernels/attention?gpu=nvidia-h200"),
        ("decode gemm h100", "/kernels/gemm?gpu=nvidia-h100-80gb-hbm3&bound=memory"),
        ("sdpa h200 vs gb200", "/kernels/attention?gpu=nvidia-h200&against=nvidia-gb200"),
    ],
)
def test_search_leads_here(client, words, address):
    found = client.get("/api/v1/search", {"q": words}).json()
    assert found["answer"] == "lead"
    assert (found["leads"][0]["kind"], found["leads"][0]["url"]) == ("kernel", address)


@pytest.mark.parametrize(
    ("words", "unused"),
    [("neighborhood attention h200", "neighborhood"), ("gemm hidden=8", "hidden=8"), ("rmsnorm h200 4096", "4096")],
)
def test_a_word_that_the_page_cannot_use_makes_it_no_match(client, words, unused):
    found = client.get("/api/v1/search", {"q": words}).json()
    assert found["answer"] != "lead" or f"“{unused}”" in found["notAMatch"]


def test_an_operation_that_is_only_named_like_a_family_is_no_match(client):
    publish_liger(liger_row(kernel="neighborhood_attention", mode="backward"))
    alike, meant = (
        client.get("/api/v1/search", {"q": f"{name} backward h100"}).json()
        for name in ("attention", "neighborhood attention")
    )
    assert alike["notAMatch"].startswith(
        "This site has no backward timing of Attention on the H100 SXM. This is another"
    )
    assert alike["missingSources"] != []
    assert "(not fetched yet)" in text_of(client.get("/search", {"q": "attention backward h100"}))
    assert meant["notAMatch"] is None
    assert alike["groups"] == meant["groups"] != []


@pytest.mark.parametrize("words", ["fastest attention on an h100", "llama 2 7b h100"])
def test_a_search_names_the_sources_that_could_change_its_answer(client, words):
    found = client.get("/api/v1/search", {"q": words}).json()
    assert found["missingSources"] == client.get("/api/v1/kernels").json()["missingSources"] != []
    assert "(not fetched yet)" in text_of(client.get("/search", {"q": words}))


def test_a_filter_that_the_page_cannot_use_leads_elsewhere(client):
    words = "rmsnorm evidence:reported"
    assert "kernel" not in [lead["kind"] for lead in client.get("/api/v1/search", {"q": words}).json()["leads"]]


@pytest.mark.parametrize(
    ("words", "address"),
    [
        ("allreduce 8xH100 1MB", f"/kernels/all-reduce?{H100}&elements=524288&gpus=8"),
        ("all reduce 64 KiB in fp32 on 4 H100 80GB", f"/kernels/all-reduce?{H100}&dtype=fp32&elements=16384&gpus=4"),
        ("all-reduce h100 524288 elements", f"/kernels/all-reduce?{H100}&elements=524288"),
        ("all reduce 8 h100, a 1MB message", f"/kernels/all-reduce?{H100}&elements=524288&gpus=8"),
        ("conv2d 3x3 fp16 h200", "/kernels/conv?gpu=nvidia-h200&dtype=fp16&variant=plain&taps=9"),
        ("attention h200 prefill 8k", "/kernels/attention?gpu=nvidia-h200&pass=forward&q_len=8192&kv_len=8192"),
        ("decode attention h100 GQA 32/8", f"/kernels/attention?{H100}&pass=decode&heads=32&kv_heads=8"),
        ("gated activation h200", "/kernels/activation?gpu=nvidia-h200"),
        ("rmsnorm h200 that isn't flashinfer", "/kernels/rmsnorm?gpu=nvidia-h200&without=flashinfer"),
        ("rmsnorm h200 w/o flashinfer, in GB/s", "/kernels/rmsnorm?gpu=nvidia-h200&without=flashinfer"),
        ("rmsnorm h200, anything but flashinfer", "/kernels/rmsnorm?gpu=nvidia-h200&without=flashinfer"),
        ("attention on a 141 GB H200, 4096 tokens", "/kernels/attention?gpu=nvidia-h200&q_len=4096&kv_len=4096"),
        ("rmsnorm on h200, anything faster than cudnn?", "/kernels/rmsnorm?gpu=nvidia-h200"),
        ("w8a8 fp8 gemm h100, 64 tokens x 6144 x 4096", f"/kernels/gemm?{H100}&dtype=fp8&m=64&n=6144&k=4096"),
        ("attention h200 d128", "/kernels/attention?gpu=nvidia-h200&head_dim=128"),
        ("fp8 gemm on an h100 with blockwise scaling", f"/kernels/gemm?{H100}&dtype=fp8_block"),
        ("mxfp4 gemm h100", f"/kernels/gemm?{H100}&dtype=mxfp4"),
        ("h100 m=64 n=6144 k=4096", f"/kernels/gemm?{H100}&m=64&n=6144&k=4096"),
        ("sliding window attention h200 window 128", "/kernels/attention?gpu=nvidia-h200&window=128"),
    ],
)
def test_every_word_of_an_everyday_question_is_used(client, words, address):
    found = client.get("/api/v1/search", {"q": words}).json()
    assert [lead["url"] for lead in found["leads"] if lead["kind"] == "kernel"] == [address]
    assert found["ignored"] == []


def test_a_comparison_that_lacks_one_side_says_so(client):
    def not_a_match(rival):
        return client.get("/api/v1/search", {"q": f"rmsnorm h200 {rival} vs flashinfer"}).json()["notAMatch"]

    publish_liger(liger_row(kernel="rms_norm"))
    assert not_a_match("cudnn") is None
    assert not_a_match("liger") == "No sound timing by “liger” fits, so this is no comparison."


@pytest.mark.parametrize("dtype", ["int8", "mxfp4"])
def test_a_type_that_was_not_timed_gets_no_point_of_another(client, tmp_path, dtype):
    given = wheels.tables()
    given["gemm"].append(wheels.row("SGLang", 20, wheels.GEMM | {"gemm_dtype": "int8_wo"}))
    wheels.take_in(tmp_path, given, "2.0")
    found = client.get("/api/v1/search", {"q": f"{dtype} gemm h100 m=64 n=6144 k=4096"}).json()
    [lead] = found["leads"]
    assert lead["point"] is None
    assert lead["label"].startswith(f"{dtype} · m = 64")


def test_no_figure_of_another_pass_follows_the_answer(client):
    found = client.get("/api/v1/search", {"q": "attention backward seqlen 4k head_dim 128 h100"}).json()
    assert [lead["kind"] for lead in found["leads"]] == ["kernel"]


def test_a_generation_of_gpus_narrows_the_question(client):
    def gpus(words):
        [lead, *_] = client.get("/api/v1/search", {"q": words}).json()["leads"]
        return {one["gpuName"] for one in lead["kernel"]["results"]}

    assert gpus("attention on nvidia hopper") == {"H200"}
    assert gpus("attention on blackwell") == {"GB200"}


def test_libraries_are_compared_on_a_gpu_that_has_both(client):
    publish_liger(liger_row(kernel="rms_norm"))
    found = client.get("/api/v1/search", {"q": "rmsnorm cudnn vs flashinfer"}).json()
    assert found["leads"][0]["kernel"]["gpu"]["name"] == "H200"
    assert found["notAMatch"] is None


def test_the_best_of_another_library_is_named_behind_a_runner_up_of_the_same(client):
    text = text_of(client.get("/kernels/gemm?gpu=h100&m=128&n=6144&k=4096"))
    assert "Next is SGLang" in text
    assert "The best of another library is TensorRT-LLM" in text


def test_a_partial_question_names_what_it_leaves_open(client):
    def page(words):
        return text_of(client.get("/search", {"q": words}))

    assert "Left open:" in page("gemm h100 k=4096")
    assert "Left open:" not in page("gemm h100") + page("gemm h100 m=64 n=6144 k=4096")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("rmsnorm h200 memory usage", "This goes by time, and not by memory."),
        ("price of attention on an h200", "This site has no prices."),
        ("what does rmsnorm cost on an h200, and is it memory bound?", None),
    ],
)
def test_a_question_about_another_measure_is_no_match(client, words, said):
    assert client.get("/api/v1/search", {"q": words}).json()["notAMatch"] == said


def test_a_norm_with_a_residual_is_no_match_for_a_plain_one(client):
    publish_liger(liger_row(kernel="fused_add_rms_norm"))
    plain, fused = (
        client.get("/api/v1/search", {"q": f"{name} h100"}).json() for name in ("rmsnorm", "fused add rmsnorm")
    )
    assert plain["notAMatch"] == "Here RMSNorm was timed only with a residual added."
    assert fused["notAMatch"] is None


def test_gated_delta_net_is_found_in_its_survey(client, tmp_path):
    sizes = {"d_conv": 4, "head_k_dim": 128, "head_v_dim": 128, "num_k_heads": 16, "num_v_heads": 32}
    step = sizes | {"phase": "generation", "batch_size": 64, "seq_len": 1}
    rows = [wheels.row("SGLang", 40, step, kernel_source="fused_recurrent_gated_delta_rule")]
    wheels.take_in(tmp_path, wheels.tables() | {"gdn": rows}, "2.0")
    found = client.get("/api/v1/search", {"q": "gated delta net decode h100, batch 64, 32 heads"}).json()
    assert [one["timeNs"] for one in found["leads"][0]["point"]["timings"]] == [40_000]
    assert found["notAMatch"] is None


@pytest.mark.parametrize("sizes", ["", "batch 64 context 4096"])
def test_a_survey_says_which_framework_it_lacks(client, sizes):
    def not_a_match(framework):
        return client.get("/api/v1/search", {"q": f"decode attention h100 {sizes} {framework}"}).json()["notAMatch"]

    assert not_a_match("tensorrt-llm") is None
    assert "“vllm”" in not_a_match("vllm")


def test_an_operation_that_times_more_than_its_name_says_so(client):
    publish_liger(liger_row(kernel="swiglu"))
    [group] = client.get("/api/v1/search", {"q": "swiglu h100"}).json()["groups"]
    assert "whole MLP" in group["scope"]
    assert group["scope"] in text_of(client.get("/search", {"q": "swiglu h100"}))
    assert group["scope"] in text_of(client.get(group["url"]))


@pytest.mark.parametrize("words", ["zzzzzz rmsnrom qqqqqq h100", "zzzzzz 8 h100"])
def test_no_suggestion_is_made_that_would_not_help(client, words):
    assert client.get("/api/v1/search", {"q": words}).json()["suggestion"] is None


def test_two_types_stand_side_by_side_and_say_if_their_sizes_differ(client):
    def ask(words):
        found = client.get("/api/v1/search", {"q": words}).json()
        return [lead["kernel"]["kind"]["dtype"] for lead in found["leads"] if lead["kernel"]], found["notAMatch"]

    assert ask("fp8 vs bf16 gemm h100 m=64 n=6144 k=4096") == (["fp8", "bf16"], None)
    assert ask("is fp8 gemm faster than bf16 on h100?")[1].startswith("Each type is at its own best size.")
    assert ask("fp8 gemm h100, bf16 output")[0] == ["fp8"]


def test_a_type_of_cache_is_not_dropped_in_silence(client):
    found = client.get(
        "/api/v1/search", {"q": "is an fp8 kv cache faster than bf16 for decode attention on h100?"}
    ).json()
    assert found["notAMatch"] == "This site has no fp8 decode timing of Attention on the H100 SXM."


@pytest.mark.parametrize(("library", "is_eager"), [("PyTorch", True), ("torch.compile", False)])
def test_eager_is_pytorch_without_the_compiler(library, is_eager):
    row = SimpleNamespace(kernel=KernelInfo(library), source=SimpleNamespace(slug="tileops"))
    assert Described.is_called(row, "eager") == is_eager


def test_the_nearest_sizes_of_two_gpus_name_theirs(client):
    text = text_of(client.get("/kernels/gemm?gpu=h100&against=h200&m=64&n=6144&k=5000"))
    assert "on the H100 SXM" in text.partition("which are other workloads")[2]
