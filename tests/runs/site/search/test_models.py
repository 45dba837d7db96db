"""Questions about a language model, over a small wheel of invented figures."""

import json

import pytest

from runs.client.answers import answers_in
from runs.replies.search import SearchResult
from tests.support import wheels
from tests.support.built_once import built_once
from tests.support.pages import text_of
from tests.support.served import serving_runs, tables
from tests.support.wheels import DENSE


@pytest.fixture(autouse=True)
def _wheel(db, tmp_path):
    built_once("estimates", lambda: wheels.take_in(tmp_path, tables(), files=serving_runs()))


def search(client, words):
    return client.get("/api/v1/search", {"q": words}).json()


def test_a_question_that_names_no_batch_gets_the_largest_that_fits(client):
    unstated, stated = (search(client, f"heron 8b on one h100, context 8192{more}") for more in ("", ", batch 64"))
    room = stated["leads"][0]["model"]["memory"]["requestsThatFit"]
    assert stated["leads"][0]["model"]["answer"].startswith("It does not fit")
    assert unstated["leads"][0]["model"]["serving"]["batch"] == room == 56
    assert unstated["leads"][0]["label"] == "It fits, with room for 56 such requests at once."
    assert "batch=56" in unstated["leads"][0]["url"]


@pytest.mark.parametrize(
    ("where", "count"), [("an H100", 1), ("one 80 GB H100", 1), ("an H100 node", 2), ("H100s", 2), ("a 2xH100 box", 2)]
)
def test_a_gpu_in_the_singular_is_one(client, where, count):
    assert search(client, f"does plover 8x7b fit on {where}?")["leads"][0]["model"]["serving"]["tp"] == count


def test_the_largest_batch_is_on_the_fewest_gpus(client):
    [lead] = search(client, "max batch size for heron 8b at context 2048")["leads"]
    assert lead["model"]["serving"]["tp"] == 1
    assert lead["model"]["serving"]["batch"] == 227


@pytest.mark.parametrize(
    ("words", "batch"),
    [("batch 8 tokens/s", 8), ("batch 8, I get 900 tok/s", 8), ("h100 batch 8 tok/s", 8), ("4k context 90 tok/s", 64)],
)
def test_a_size_before_a_unit_is_no_figure_of_the_askers(client, words, batch):
    found = search(client, f"heron 8b {words}")
    assert found["leads"][0]["model"]["serving"]["batch"] == batch
    assert found["notAMatch"] is None


def test_a_precision_leads_to_the_checkpoint_that_is_published_in_it(client, tmp_path):
    quantised = DENSE | {"quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128]}}
    files = {"model_configs/acme--Heron-8B-FP8_config.json": json.dumps(quantised)}
    wheels.take_in(tmp_path, tables(), "2.0", files)
    assert search(client, "heron 8b fp8")["leads"][0]["name"] == "acme/Heron-8B-FP8"
    assert search(client, "heron 8b")["leads"][0]["name"] == "acme/Heron-8B"


def test_a_question_about_one_of_its_kernels_leads_with_that_step(client):
    [lead] = search(client, "plover 8x7b moe kernel, 32 tokens")["leads"]
    assert lead["steps"] == ["Experts"]
    assert lead["model"]["serving"]["batch"] == 32
    text = text_of(client.get("/search", {"q": "plover 8x7b moe kernel, 32 tokens"}))
    assert text.index("Experts × 32") < text.index("The whole model")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("heron 8b training step on h100", "This site estimates serving a model, and not training it."),
        ("heron 8b on RTX 4090 tokens/sec", "This site lacks the timings to estimate a model on the RTX 4090."),
        ("heron 8b on 2 nodes of 8 H100", "This takes no account of “multinode”."),
        ("heron 8b tok/s on h100 without fp8", None),
        ("heron 8b tokens/s, 1M context", None),
        ("how much memory does heron 8b need in awq int4?", None),
    ],
)
def test_a_search_is_no_match_only_for_what_it_cannot_estimate(client, words, said):
    assert search(client, words)["notAMatch"] == said


@pytest.mark.parametrize(
    ("words", "first", "command"),
    [
        ("in vllm", "About 42 ms a token in vLLM on one H100 SXM", "vllm serve"),
        ("vllm vs tensorrt-llm", "About 23 ms a token in TensorRT-LLM on", "trtllm-serve"),
        ("not sglang", "About 23 ms a token in TensorRT-LLM on", "trtllm-serve"),
        ("anything faster than vllm?", "About 21 ms a token on", "sglang.launch_server"),
    ],
)
def test_the_answer_is_for_the_framework_that_was_asked_about(client, words, first, command):
    found = search(client, f"heron 8b {words}")
    assert found["leads"][0]["model"]["answer"].startswith(first)
    assert found["notAMatch"] is None
    assert command in next(answers_in(SearchResult.model_validate(found))).said[-1]


def test_a_framework_with_no_estimate_is_no_match(client):
    found = search(client, "heron 8b tp=2 sglang vs vllm")
    assert found["notAMatch"] == "There is no estimate for vLLM in this set-up."


def set_ups(found, *names):
    return [tuple(lead["model"]["serving"][name] for name in names) for lead in found["leads"] if lead["model"]]


def test_two_precisions_stand_side_by_side_on_as_many_gpus(client):
    found = search(client, "how much faster is fp8 than bf16 for heron 8b at context 4096?")
    assert set_ups(found, "dtype", "tp", "batch") == [("bf16", 1, 64), ("fp8", 1, 64)]
    assert found["notAMatch"] is None


def test_a_cache_is_compared_at_a_batch_that_fits_both_types(client):
    found = search(client, "does an fp8 kv cache speed up heron 8b on one h100 at context 8192?")
    assert set_ups(found, "cache", "batch") == [("bf16", 56), ("fp8", 56)]
    assert set_ups(search(client, "heron 8b speed with an fp8 kv cache"), "cache") == [("fp8",)]


def test_the_best_gpu_is_chosen_from_all(client, tmp_path):
    given = tables()
    for name, rows in tables().items():
        given[f"h200_sxm/{name}"] = [row | {"device": "NVIDIA H200", "latency": row["latency"] / 1.35} for row in rows]
    wheels.take_in(tmp_path, given, "2.0", serving_runs())
    [lead] = search(client, "best GPU for heron 8b")["leads"]
    assert lead["label"] == "In bf16, the H200 gives the most tokens a second for each GPU."
    assert "on one H200" in lead["model"]["answer"]
    assert "In bf16 elsewhere: H100 SXM 21 ms" in text_of(client.get("/search", {"q": "best GPU for heron 8b"}))
    assert search(client, "best GPU for heron 8b prefill")["notAMatch"].startswith("This is on one GPU.")


def test_gpus_side_by_side_say_if_their_numbers_differ(client, tmp_path):
    given = tables()
    for name, rows in tables().items():
        given[f"h200_sxm/{name}"] = [row | {"device": "NVIDIA H200"} for row in rows]
    wheels.take_in(tmp_path, given, "2.0")

    def warns(words):
        return "Their numbers of GPUs differ" in text_of(client.get("/search", {"q": f"heron 8b h100 vs h200 {words}"}))

    assert warns("context 8192 batch 64")
    assert not warns("context 8192 batch 64 tp=2")


def test_a_search_has_the_notes_of_the_models_page(client):
    words = "heron 8b fp8 h100"
    found = search(client, words)
    [note] = found["leads"][0]["model"]["notes"]
    assert note in text_of(client.get("/search", {"q": words}))
    assert note in text_of(client.get("/search", {"q": "heron 8b fp8 vs bf16"}))
    assert note in next(answers_in(SearchResult.model_validate(found))).said


def test_the_terminal_says_what_fits_instead_of_listing_steps(client):
    found = SearchResult.model_validate(search(client, "heron 8b on one h100, context 16384, batch 64"))
    [answer] = answers_in(found)
    assert answer.said[0].startswith("It does not fit")
    assert answer.said[-1].startswith("It fits 2 × H100 SXM")


@pytest.mark.parametrize(
    ("words", "compared"),
    [
        ("tp1 vs tp2", [(1, 64), (2, 64)]),
        ("2xH100 vs 1xH100", [(1, 64), (2, 64)]),
        ("batch 64 vs batch 8", [(1, 8), (1, 64)]),
    ],
)
def test_two_numbers_of_gpus_or_two_batches_stand_side_by_side(client, words, compared):
    found = search(client, f"heron 8b {words}")
    assert set_ups(found, "tp", "batch") == compared
    assert found["notAMatch"] is None
    assert "Their numbers of GPUs differ" not in text_of(client.get("/search", {"q": f"heron 8b {words}"}))


def test_the_advice_is_for_the_framework_that_was_asked_about(client):
    advice = search(client, "heron 8b in vllm")["leads"][0]["model"]["advice"]
    assert {one["text"].rpartition(" in ")[2] for one in advice if one["kind"] == "helps"} == {"vLLM."}
    assert advice[-1]["text"].endswith("about 42 ms, or 97% more than SGLang.")


@pytest.mark.parametrize(("context", "is_refused"), [(4096, False), (4097, True)])
def test_a_length_that_the_model_cannot_take_is_in_the_answer(client, tmp_path, context, is_refused):
    files = {"model_configs/acme--Egret-8B_config.json": json.dumps(DENSE | {"max_position_embeddings": 4096})}
    wheels.take_in(tmp_path, tables(), "2.0", files)
    answer = search(client, f"egret 8b context {context}")["leads"][0]["model"]["answer"]
    assert answer.endswith("at most 4,096 tokens, so a framework will refuse this length.") == is_refused
