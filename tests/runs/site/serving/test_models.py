"""From a configuration to one layer's kernels."""

import json

import pytest

from runs.replies.serving import Serving
from runs.site.catalog.publish import publish
from runs.site.models import LanguageModel
from runs.site.serving.configurations import read_configuration
from runs.site.serving.layers import Layer
from tests.support.catalogue import Read
from tests.support.pages import text_of
from tests.support.wheels import DENSE

LATENT = {"hidden_size": 7168, "num_attention_heads": 128, "q_lora_rank": 1536, "kv_lora_rank": 512}
LATENT |= {"qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128, "moe_intermediate_size": 2048}
LATENT |= {"n_routed_experts": 256, "n_shared_experts": 1, "num_experts_per_tok": 8}


def shapes(configuration, **serving):
    """Each GEMM's n and k, and each other step's table."""
    needs = Layer(read_configuration(json.dumps(configuration)), Serving(**serving)).planned_steps()
    return [(one.workloads[0]["n"], one.workloads[0]["k"]) if one.table == "gemm" else one.table for one in needs]


@pytest.mark.parametrize(
    ("configuration", "serving", "right"),
    [
        (DENSE, {}, [(6144, 4096), "generation_attention", (4096, 4096), (28672, 4096), (4096, 14336)]),
        (
            {"text_config": DENSE | {"head_dim": 256}},
            {"tp": 16, "phase": "prefill"},
            [(1024, 4096), "context_attention", (4096, 512), (1792, 4096), (4096, 896), None],
        ),
        (
            LATENT,
            {"tp": 8},
            [(2112, 7168), (3072, 1536), None, "generation_mla", (7168, 2048), "moe", (512, 7168), (7168, 256), None],
        ),
        (
            LATENT,
            {"phase": "prefill"},
            [
                (2112, 7168),
                (24576, 1536),
                (32768, 512),
                "context_mla",
                (7168, 16384),
                "moe",
                (4096, 7168),
                (7168, 2048),
            ],
        ),
    ],
)
def test_a_layers_shapes(configuration, serving, right):
    assert shapes(configuration, **serving) == right


def model(client, slug="acme-heron-8b", **query):
    return client.get(f"/api/v1/models/{slug}", query).json(), text_of(client.get(f"/models/{slug}", query))


def test_a_size_between_two_is_an_estimate_with_its_neighbours(surveys, client):
    reply, text = model(client)
    assert [(step["measured"], step["estimateNs"]) for step in reply["steps"]] == [
        *[(True, None)] * 3,
        (False, 96_000),
        (False, 51_200),
    ]
    assert (reply["totalNs"], reply["isEstimate"]) == (25_600 + 411_000 + 19_200 + 96_000 + 51_200, True)
    assert sum(step["share"] for step in reply["steps"]) == pytest.approx(1)
    assert "An estimated 603 µs a layer" in text
    assert "TensorRT-LLM 2.0.0: about 96.0 µs , between n = 16384 (57.6 µs) and n = 32768 (109 µs)" in text
    assert reply["steps"][3]["timings"] == []


def test_a_model_with_every_step_measured_has_a_plain_total(surveys, client):
    reply, text = model(client, "acme-plover-8x7b")
    assert reply["totalNs"] == 1_465_800
    assert reply["isEstimate"] is False
    assert "1.47 ms a layer" in text


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"tp": 2}, "All-reduce between the GPUs, twice missing"),
        ({"batch": 4096}, "It lies beyond the measured sizes."),
        ({"dtype": "nvfp4"}, "Its table has no nvfp4 on this GPU."),
        ({"phase": "prefill", "context": 64}, "Its table lacks this GPU."),
    ],
)
def test_with_a_step_missing_there_is_no_total(surveys, client, query, said):
    reply, text = model(client, **query)
    assert reply["totalNs"] is None
    assert "No total" in text
    assert said in text


def test_a_configuration_that_gives_no_page_says_why(surveys, client):
    assert "hidden_size: field required" in model(client, "acme-wren")[1]
    assert "3 GPUs cannot share its 32 heads evenly." in model(client, tp=3)[1]


def test_a_pasted_configuration_gives_the_same_page_and_is_not_stored(surveys, client):
    pasted = client.post("/models/paste", {"configuration": json.dumps(DENSE), "batch": 64})
    assert "An estimated 603 µs a layer" in text_of(pasted)
    assert LanguageModel.objects.count() == 3
    for text, said in (("<b>{", "It is not JSON"), ("[]", "a JSON object"), (" x" * 300_000, "at most 500,000")):
        refused = client.post("/models/paste", {"configuration": text})
        assert refused.status_code == 400
        assert said in text_of(refused)
        assert text.strip() in text_of(refused)


def test_the_catalogues_runs_for_the_model_are_linked(surveys, client):
    publish(
        Read(("a.csv", "op,impl,model,ms\nrope,a,heron_8b,1.5\nrope,a,other,2.5\n"), gpu="L4", machine="box").entries
    )
    assert model(client)[0]["related"]["total"] == 1
