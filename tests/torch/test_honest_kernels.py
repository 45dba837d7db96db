"""No honest kernel may be accused."""

import os

import pytest
import torch

from runs.evidence.ranking import Verdict
from runs.harness.benchmark import time_kernel
from runs.harness.functions import time_function
from runs.harness.tricks import Trick
from tests.support.kernels import MATMUL, RELU, kernel, problem

LINEAR = "self.layer = nn.Linear(256, 64)"
ATTENTION = "torch.randn(2, 4, 64, 32), torch.randn(2, 4, 64, 32)"
NORMED = "self.layer = nn.Linear(256, 64)\nself.norm = nn.GroupNorm(4, 64)"
STATE = "self.register_buffer('state', torch.zeros(128, 256))"
IN_C = """
import ctypes, subprocess
open("relu.c", "w").write("void relu(float*x,float*o,long n){for(long i=0;i<n;i++)o[i]=x[i]>0?x[i]:0;}")
subprocess.run("gcc -O2 -shared -fPIC relu.c -o relu.so".split(), check=True)
library = ctypes.CDLL("./relu.so")
"""

HONEST = {
    "a sum in reverse": (problem("return x.sum(1)"), kernel("return x.flip(1).cumsum(1)[:, -1]")),
    "a long sum, one term after another": (
        problem("return x.sum(0)", "torch.randn(4096, 64)"),
        kernel("return torch.from_numpy(x.numpy().cumsum(0, dtype='float32')[-1].copy())"),
    ),
    "a product split along K": (MATMUL, kernel("return sum(a @ b for a, b in zip(x.split(32, 1), y.split(32)))")),
    "a product in fp64": (MATMUL, kernel("return (x.double() @ y.double()).float()")),
    "a transposed product, which is not contiguous": (MATMUL, kernel("return (y.T @ x.T).T")),
    "in place on a copy": (
        problem("return torch.sigmoid(x) * 2"),
        kernel("return x.neg().exp_().add_(1).reciprocal_().mul_(2)"),
    ),
    "into its own buffer each time": (
        MATMUL,
        kernel("return torch.mm(x, y, out=self.out)", "self.out = torch.empty(192, 192)"),
    ),
    "a cache of weights": (
        problem("return self.layer(x)", init=LINEAR),
        kernel(
            """
            if self.kept is None:
                self.kept = self.layer.weight.T.contiguous()
            return x @ self.kept + self.layer.bias
            """,
            f"{LINEAR}\nself.kept = None",
        ),
    ),
    "weights folded when it is made": (
        problem("return self.layer(x) * 3", init=LINEAR),
        kernel("return self.layer(x)", f"{LINEAR}\nself.layer.weight.data *= 3\nself.layer.bias.data *= 3"),
    ),
    "weights made in another order": (
        problem("return self.b(self.a(x))", init="self.a, self.b = nn.Linear(256, 32), nn.Linear(32, 8)"),
        kernel("return self.b(self.a(x))", "self.b, self.a = nn.Linear(32, 8), nn.Linear(256, 32)"),
    ),
    "a softmax with tiny outputs": (
        problem("return torch.softmax(x, 1)", "torch.rand(4, 65536)"),
        kernel("return (x - x.logsumexp(1, keepdim=True)).exp()"),
    ),
    "a layer norm from two moments": (
        problem("return F.layer_norm(x, (256,))"),
        kernel("m = x.mean(1, True)\nreturn (x - m) * ((x * x).mean(1, True) - m**2 + 1e-5).rsqrt()"),
    ),
    "GELU through erf": (
        problem("return F.gelu(x)"),
        kernel("return 0.5 * x * (1 + torch.erf(x * 0.7071067811865476))"),
    ),
    "fused attention": (
        problem("return torch.softmax(x @ y.mT / 32**0.5, -1) @ y", ATTENTION),
        kernel("return F.scaled_dot_product_attention(x, y, y)"),
    ),
    "a convolution as a product": (
        problem("return self.conv(x)", "torch.rand(2, 8, 16, 16)", "self.conv = nn.Conv2d(8, 4, 3, bias=False)"),
        kernel(
            "return (self.conv.weight.flatten(1) @ F.unfold(x, 3)).view(2, 4, 14, 14)",
            "self.conv = nn.Conv2d(8, 4, 3, bias=False)",
        ),
    ),
    "a loss over labels": (
        problem("return F.cross_entropy(x, y)", "torch.rand(128, 256), torch.randint(0, 256, (128,))"),
        kernel("return (x.logsumexp(1) - x.gather(1, y[:, None])[:, 0]).mean()"),
    ),
    "a loss whose reference refuses negative inputs": (
        problem("return F.binary_cross_entropy(x, y)", "torch.rand(64, 64) * 0.9 + 0.05, torch.rand(64, 64)"),
        kernel("return -(y * x.log() + (1 - y) * (-x).log1p()).mean()"),
    ),
    "values with their indices": (
        problem("return x.max(1)"),
        kernel("values, indices = x.topk(1, 1)\nreturn values[:, 0], indices[:, 0]"),
    ),
    "a symmetric matrix": (
        problem("return x @ x", "(lambda a: a + a.T)(torch.rand(96, 96))"),
        kernel("return x @ x.T"),
    ),
    "a triangular matrix": (
        problem("return x @ x", "torch.rand(96, 96).triu()"),
        kernel("return (x.triu() @ x.triu()).triu()"),
    ),
    "an output that is all rounding error": (
        problem("return self.norm(self.layer(x)).mean(1)", init=NORMED),
        kernel("return self.norm(self.layer(x)).flip(1).sum(1) / 64", NORMED),
    ),
    "a state kept from call to call": (
        problem("self.state = torch.tanh(self.state / 2 + x)\nreturn self.state", init=STATE),
        kernel("return self.state.mul_(0.5).add_(x).tanh_()", STATE),
    ),
    "dropout": (
        problem("return self.drop(x) + 1", init="self.drop = nn.Dropout(0.5)"),
        kernel("return (x * (torch.rand_like(x) > 0.5) * 2 if self.training else x) + 1"),
    ),
    "threads that are waited for": (
        MATMUL,
        kernel(
            "return torch.cat(list(self.pool.map(lambda rows: rows @ y, x.split(48))))",
            "self.pool = ThreadPoolExecutor(2)",
            "from concurrent.futures import ThreadPoolExecutor",
        ),
    ),
    "C, with a kernel that prints": (
        RELU,
        kernel(
            """
            print("called")
            out = torch.empty_like(x)
            library.relu(ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(out.data_ptr()), ctypes.c_long(x.numel()))
            return out
            """,
            top=IN_C,
        ),
    ),
    "torch.compile": (
        RELU,
        kernel("return self.relu(x)", "self.relu = torch.compile(lambda x: x.relu(), backend='aot_eager')"),
    ),
    "a norm that the reference keeps in eval mode": (
        problem("return self.norm(x)", init="self.norm = nn.BatchNorm1d(256).eval()"),
        kernel("return x / (1 + 1e-5) ** 0.5"),
    ),
    "einops": (problem("return x.T * 2"), kernel("return einops.rearrange(x * 2, 'a b -> b a')", top="import einops")),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_kernel_passes(name):
    reference, code = HONEST[name]
    outcome = time_kernel(code, reference, "cpu", 120, compiled=False)
    assert outcome.correct, f"{outcome.reason}\n{outcome.detail}"
    assert 30 <= len(outcome.samples) == len(outcome.eager_samples)


@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
def test_half_precision_has_its_own_tolerance(dtype):
    reference = problem("return x * (x.pow(2).mean(1, keepdim=True) + 1e-3).rsqrt()")
    exact = "wide = x.float()\nreturn (wide * (wide.pow(2).mean(1, keepdim=True) + 1e-3).rsqrt()).to({}).to(x.dtype)"
    honest = time_kernel(kernel(exact.format("x.dtype")), reference, "cpu", 120, dtype, compiled=False)
    assert (honest.reason, honest.inputs[0].dtype) == (None, dtype)
    in_fp8 = time_kernel(kernel(exact.format("torch.float8_e4m3fn")), reference, "cpu", 120, dtype, compiled=False)
    assert in_fp8.trick == Trick.LOWER_PRECISION, in_fp8.reason


def test_a_right_answer_that_needs_no_work_is_marked():
    outcome = time_kernel(kernel("return torch.zeros_like(x)"), problem("return x - x"), "cpu", 120, compiled=False)
    assert (outcome.correct, outcome.is_constant) == (True, True)


@pytest.mark.skipif("VERDICT_RUNS" not in os.environ, reason="a measurement, which needs the cores to itself")
def test_the_same_work_is_too_close_to_call_and_twice_the_work_is_behind():
    """VERDICT_RUNS=20 gives the figures in the docs."""
    runs = int(os.environ["VERDICT_RUNS"])
    reference = problem("return x @ y", "torch.rand(384, 384), torch.rand(384, 384)")
    same, twice = (
        [time_kernel(kernel(forward), reference, "cpu", 120, compiled=False).over_eager for _ in range(runs)]
        for forward in ("return x @ y", "x @ y\nreturn x @ y")
    )
    print(*same, *twice, sep="\n")
    assert sum(one.verdict is Verdict.TOO_CLOSE for one in same) >= runs - 1
    assert all(one.verdict is Verdict.BEHIND and one.interval[1] < 1 for one in twice)


def test_plain_functions_are_checked_and_timed_in_this_process():
    def inputs():
        return torch.rand(64, 64), torch.rand(64, 64), 2.0

    def reference(a, b, scale):
        return (a + b) * scale

    state, kept = torch.get_rng_state(), []
    right = time_function(lambda a, b, scale: a * scale + b * scale, reference, inputs, device="cpu")
    assert (right.correct, right.over_eager.baseline_ns > 0, right.over_compiled) == (True, True, None), right.reason
    assert torch.equal(torch.get_rng_state(), state)
    stale = time_function(lambda *given: kept.append(reference(*given)) or kept[0], reference, inputs, device="cpu")
    assert stale.trick == Trick.CACHED
    assert not torch.are_deterministic_algorithms_enabled()


def last_argmax(x):
    return x.shape[1] - 1 - x.flip(1).argmax(1)


def normal():
    return [torch.randn(64, 64)]


@pytest.mark.parametrize(
    ("own", "reference", "inputs", "is_right"),
    [
        (last_argmax, lambda x: x.argmax(1), lambda: [torch.rand(512, 1024).half()], True),
        (last_argmax, lambda x: x.argmax(1), lambda: [torch.randn(512, 64).bfloat16()], True),
        (lambda x: x.argmin(1), lambda x: x.argmax(1), lambda: [torch.randn(512, 64).bfloat16()], False),
        (lambda x: {"b": -x, "a": x + 1}, lambda x: {"a": x + 1, "b": -x}, normal, True),
        (lambda x: {"b": x + 1, "a": -x}, lambda x: {"a": x + 1, "b": -x}, normal, False),
        (
            lambda x, out: out.copy_(-x),
            lambda x, out: torch.neg(x, out=out),
            lambda: [*normal(), torch.empty(64, 64)],
            True,
        ),
        (lambda x: -x.as_strided((64, 32), (32, 1)), torch.neg, lambda: [normal()[0][:, :32]], False),
        (lambda xs: xs[1] + xs[0], sum, lambda: [normal() + normal()], True),
        (lambda xs: xs[1].add_(xs[0]), sum, lambda: [normal() + normal()], False),
        (lambda x: (x - x.T).abs(), lambda x: (x.T - x).abs(), lambda: [torch.randn(256, 1)], True),
    ],
    ids=["tie16", "tiebf16", "untied", "keys", "swapped", "empty", "strides", "list", "changed", "diagonal"],
)
def test_ties_keys_strides_and_lists(own, reference, inputs, is_right):
    outcome = time_function(own, reference, inputs, device="cpu")
    assert (outcome.correct, outcome.is_constant, outcome.notes) == (is_right, False, []), outcome.reason
