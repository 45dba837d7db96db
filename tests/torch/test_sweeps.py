"""Sizes, gradients and families."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from runs.harness.benchmark import time_kernel
from runs.harness.functions import time_function
from runs.harness.sweeps import Case
from runs.harness.worker.modes import without_tf32
from tests.support.sweeps import DX, RMSNORM, rmsnorm_kernel

BACKWARD = Case((("rows", 32),), backward=True, family="rmsnorm")


@pytest.mark.parametrize("dtype", ["fp32", "bf16"])
def test_a_size_is_set_before_what_follows_from_it_and_weights_are_matched_by_value(dtype):
    outcome = time_kernel(rmsnorm_kernel(), RMSNORM, "cpu", 120, dtype, BACKWARD, compiled=False)
    assert outcome.reason is None
    assert (outcome.inputs[0].shape, outcome.member.sizes) == ([32, 64], {"rows": 32, "width": 64})


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (rmsnorm_kernel(dx="torch.zeros_like(x)"), "The gradient of input 1 is missing, or all zero."),
        (rmsnorm_kernel(dw="None"), "The gradient of `weight` is missing, or all zero."),
        (rmsnorm_kernel(dx="scale * weighted"), "The gradient of input 1 at ["),
        (rmsnorm_kernel(dx=DX.replace("weighted", "w")), "The gradient of input 1 at ["),
        (rmsnorm_kernel().replace("self.gain)", "self.gain).detach()"), "Its output has no gradient."),
    ],
    ids=["zero", "none", "a term left out", "right for a sum's gradient alone", "no autograd"],
)
def test_a_wrong_gradient_is_caught_and_named(code, reason):
    outcome = time_kernel(code, RMSNORM, "cpu", 120, None, BACKWARD, compiled=False)
    assert reason in outcome.reason
    assert (outcome.correct, outcome.was_checked) == (False, True)


def test_a_function_is_swept_and_only_marked_inputs_need_a_gradient():
    def inputs(n):
        return torch.randn(n, 8, requires_grad=True), torch.randn(8)

    sweep = time_function(
        lambda x, y: x * y.detach(), torch.mul, inputs, device="cpu", sizes={"n": [2, 4]}, backward=True
    )
    assert sweep.correct, sweep.reason
    assert [line.split()[:2] for line in str(sweep).splitlines()] == [
        ["n", "Pass"],
        *([n, one] for one in ("forward", "backward") for n in "24"),
    ]
    assert "Forward only" in str(time_function(torch.mul, torch.mul, inputs, device="cpu", sizes={"n": [2]}))


def shaped(*shapes, dtype=torch.float32):
    return lambda: [torch.rand(shape).to(dtype) for shape in shapes]


def labelled():
    return torch.randn(6, 50), torch.randint(50, (6,))


def causal(q, k, v):
    return functional.scaled_dot_product_attention(
        *(one.transpose(1, 2) for one in (q, k, v)), is_causal=True, enable_gqa=True
    ).transpose(1, 2)


ROWS = {"rows": 6, "width": 50}
HEADS = {"batch": 2, "heads": 4, "head_dim": 16, "q_len": 24, "kv_len": 24, "window": 0}
MEMBERS = [
    ("rmsnorm", nn.RMSNorm(50), shaped((2, 3, 50)), "plain", ROWS),
    ("rmsnorm", nn.RMSNorm(50).bfloat16(), shaped((1, 50), dtype=torch.bfloat16), "plain", ROWS | {"rows": 1}),
    ("rmsnorm", lambda x, r: (x + r, functional.rms_norm(x + r, [50])), shaped((6, 50), (6, 50)), "residual", ROWS),
    ("layernorm", lambda x, w, b: functional.layer_norm(x, [50], w, b), shaped((6, 50), 50, 50), "plain", ROWS),
    ("layernorm", nn.LayerNorm((5, 10)), shaped((6, 5, 10)), "plain", ROWS),
    ("softmax", lambda x: x.log_softmax(-1), shaped((6, 50)), "log", ROWS),
    ("cross-entropy", functional.cross_entropy, labelled, "plain", ROWS),
    ("activation", lambda x: functional.silu(x[:, :50]) * x[:, 50:], shaped((6, 100)), "gated", ROWS),
    ("gemm", nn.Linear(50, 7), shaped((2, 3, 50)), "plain", {"m": 6, "n": 7, "k": 50, "batch": 1}),
    ("gemm", lambda a, b: a.mT @ b, shaped((2, 9, 5), (2, 9, 7)), "plain", {"m": 5, "n": 7, "k": 9, "batch": 2}),
    (
        "attention",
        functional.scaled_dot_product_attention,
        shaped(*[(2, 4, 24, 16)] * 3),
        "plain",
        HEADS | {"kv_heads": 4, "causal": 0},
    ),
    ("attention", causal, shaped((2, 24, 4, 16), *[(2, 24, 2, 16)] * 2), "plain", HEADS | {"kv_heads": 2, "causal": 1}),
]


@pytest.mark.parametrize(("family", "function", "inputs", "variant", "sizes"), MEMBERS)
def test_a_familys_sizes_come_from_the_tensors(family, function, inputs, variant, sizes):
    outcome = time_function(function, function, inputs, device="cpu", family=family)
    assert outcome.reason is None
    assert (outcome.member.variant, outcome.member.sizes) == (variant, sizes)


@pytest.mark.parametrize(
    ("family", "function", "inputs"),
    [
        ("rmsnorm", torch.clone, shaped((64, 4096))),
        ("rmsnorm", nn.LayerNorm(50), shaped((6, 50))),
        ("layernorm", nn.RMSNorm(50), shaped((6, 50))),
        ("softmax", lambda x: x.softmax(0), shaped((50, 50))),
        ("gemm", torch.mul, shaped((50, 50), (50, 50))),
        ("gemm", lambda a, b: a.triu() @ b, shaped((500, 500), (500, 500))),
        ("attention", lambda q, k, v: v.clone(), shaped(*[(2, 4, 24, 16)] * 3)),
        ("rmsnorm", torch.clone, shaped(8)),
    ],
)
def test_another_computation_cannot_claim_a_family(family, function, inputs):
    outcome = time_function(function, function, inputs, device="cpu", family=family)
    assert (outcome.status, outcome.member) == ("invalid_reference", None)
    assert "It does not compute" in outcome.reason


def test_a_gradient_that_forgets_a_weight_of_ones_is_caught_and_a_callers_weights_are_put_back():
    ones = "torch.ones(width)"
    reference, code = (one.replace("torch.rand(width) + 0.5", ones) for one in (RMSNORM, rmsnorm_kernel()))
    assert time_kernel(code, reference, "cpu", 120, None, BACKWARD, compiled=False).reason is None
    forgetful = time_kernel(code.replace("dy * w", "dy"), reference, "cpu", 120, None, BACKWARD, compiled=False)
    assert "The gradient of input 1" in forgetful.reason
    own = nn.RMSNorm(50)
    assert time_function(own, nn.RMSNorm(50), shaped((6, 50)), device="cpu", backward=True).reason is None
    assert (own.weight == 1).all()


def softmax_by_hand(x):
    powers = (x - x.amax(-1, keepdim=True)).exp()
    return powers / powers.sum(-1, keepdim=True)


@pytest.mark.parametrize(
    ("softmax", "is_right"),
    [
        (softmax_by_hand, True),
        (lambda x: x.log_softmax(-1).exp(), True),
        (lambda x: softmax_by_hand(x.half().float()), False),
        (lambda x: x.softmax(-1) + 3e-6 * (x - x.detach()), False),
    ],
    ids=["by hand", "through its logarithm", "rounded inputs", "a small wrong term"],
)
def test_a_gradient_may_lose_the_digits_that_the_references_does(softmax, is_right):
    def inputs():
        return [torch.randn(1024, 512)]

    sweep = time_function(softmax, lambda x: x.softmax(-1), inputs, device="cpu", backward=True)
    assert sweep.correct == is_right, sweep.reason


def test_a_saturated_gradient_may_round_another_way():
    def inputs():
        return [torch.randn(512, 512)]

    sweep = time_function(lambda x: 2 * torch.sigmoid(2 * x) - 1, torch.tanh, inputs, device="cpu", backward=True)
    assert sweep.correct, sweep.reason


def test_a_wrong_factor_is_not_called_a_lower_precision():
    outcome = time_function(lambda x: x * 1.004, torch.clone, shaped((6, 50)), device="cpu")
    assert outcome.trick is None
    assert outcome.reason.endswith("It gives about 1.004 times the reference's values.")


def test_pytorchs_newer_switches_for_tf32_are_read_and_put_back():
    conv, rnn = torch.backends.cudnn.conv, torch.backends.cudnn.rnn
    conv.fp32_precision = "ieee"
    try:
        with without_tf32():
            assert rnn.fp32_precision == "ieee"
        assert (conv.fp32_precision, rnn.fp32_precision) == ("ieee", "tf32")
    finally:
        conv.fp32_precision = "tf32"
