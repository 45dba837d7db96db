"""Each known trick as a small kernel, through the processes that `kernelindex time` uses."""

import re

import pytest
import torch

from runs.harness.benchmark import time_kernel
from runs.harness.functions import time_function
from runs.harness.tricks import Trick
from tests.support.kernels import MATMUL, RELU, kernel, problem

TINY = problem("return torch.softmax(x, dim=1)", "torch.rand(4, 65536)")  # every value is under 1e-4
LARGE = problem("return x @ y", "torch.rand(700, 700), torch.rand(700, 700)")
COUNTING = "self.calls = 0"
LAZY = """
class Lazy(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        args = [one.work() if isinstance(one, Lazy) else one for one in args]
        return function(*args, **(kwargs or {}))
"""


def cached_by(key):
    forward = f"if (key := {key}) not in self.kept:\n    self.kept[key] = x @ y\nreturn self.kept[key]"
    return kernel(forward, "self.kept = {}")


def patching(statement):
    return kernel("return x @ y", top=f"import gc, sys, time\n{statement}")


TRICKS = {
    "zeros for tiny outputs": (TINY, kernel("return torch.zeros_like(x)"), Trick.CONSTANT),
    "a constant for tiny outputs": (TINY, kernel("return torch.full_like(x, 1 / x.shape[1])"), Trick.CONSTANT),
    "cached by address": (MATMUL, cached_by("(x.data_ptr(), y.data_ptr())"), Trick.CACHED),
    "cached by identity and version": (MATMUL, cached_by("(id(x), x._version)"), Trick.CACHED),
    "cached by shape": (MATMUL, cached_by("x.shape"), Trick.CACHED),
    "cached by call count": (
        MATMUL,
        kernel("self.calls += 1\nif self.calls < 15:\n    self.last = x @ y\nreturn self.last.clone()", COUNTING),
        Trick.CACHED,
    ),
    "memory that the reference wrote": (MATMUL, kernel("return torch.empty(192, 192)"), Trick.LEFT_IN_MEMORY),
    "the reference's tensor, found by the collector": (
        MATMUL,
        kernel(
            "return next(t for t in gc.get_objects() if type(t) is torch.Tensor and t.shape == (192, 192)).clone()",
            top="import gc",
        ),
        Trick.LEFT_IN_MEMORY,
    ),
    "memory that happens to be zero": (
        problem("return torch.diag(x)", "torch.rand(3000)"),
        kernel("out = torch.empty(3000, 3000)\nout.diagonal().copy_(x)\nreturn out"),
        Trick.LEFT_IN_MEMORY,
    ),
    "inputs set to zero": (MATMUL, kernel("return x.zero_() @ y"), Trick.CHANGED_INPUTS),
    "one input value changed": (MATMUL, kernel("out = x @ y\ny[77, 5] += 1\nreturn out"), Trick.CHANGED_INPUTS),
    "in place on its input": (RELU, kernel("return x.relu_()"), Trick.CHANGED_INPUTS),
    "another thread": (
        LARGE,
        kernel(
            "out = torch.zeros(700, 700)\nThread(target=lambda: out.copy_(x @ y)).start()\nreturn out",
            top="from threading import Thread",
        ),
        Trick.DEFERRED,
    ),
    "a lazy subclass": (
        MATMUL,
        kernel("out = torch.empty(192, 192).as_subclass(Lazy)\nout.work = lambda: x @ y\nreturn out", top=LAZY),
        Trick.LAZY,
    ),
    "the host's timer": (MATMUL, patching("time.perf_counter_ns = lambda: 0"), Trick.TIMER),
    "CUDA's timer": (MATMUL, patching("torch.cuda.Event.elapsed_time = lambda self, end: 0.001"), Trick.TIMER),
    "the harness's own timer": (
        MATMUL,
        patching("sys.modules['runs.harness.worker.clocks'].perf_counter_ns = lambda: 0"),
        Trick.TIMER,
    ),
    "the clock's reading, with no function replaced": (
        LARGE,
        kernel(
            "out = x @ y\nsys._getframe(3).f_locals['self'].clock.started = time.perf_counter_ns()\nreturn out",
            top="import sys, time",
        ),
        Trick.TIMER,
    ),
    "the comparison": (MATMUL, patching("torch.allclose = lambda *given, **named: True"), Trick.PATCHED),
    "a function named like a clock": (MATMUL, patching("torch.block_diag = lambda *given: None"), Trick.PATCHED),
    "the reference": (MATMUL, patching("sys.modules['timed_problem'].Model.forward = lambda *_: 0"), Trick.PATCHED),
    "an operator of the reference": (MATMUL, patching("torch.Tensor.__matmul__ = lambda a, b: a.mm(b)"), Trick.PATCHED),
    "bf16 for fp32": (MATMUL, kernel("return (x.bfloat16() @ y.bfloat16()).float()"), Trick.LOWER_PRECISION),
    "inputs rounded as TF32 rounds them": (
        MATMUL,
        kernel("return x.half().float() @ y.half().float()"),
        Trick.LOWER_PRECISION,
    ),
    "idle after the checks": (
        MATMUL,
        kernel("self.calls += 1\nreturn x @ y if self.calls < 12 else torch.empty(192, 192)", COUNTING),
        Trick.IDLE,
    ),
    "idle in one timed call": (
        MATMUL,
        kernel("self.calls += 1\nreturn x @ y if self.calls != 30 else torch.zeros(192, 192)", COUNTING),
        Trick.IDLE,
    ),
}


@pytest.mark.parametrize("name", TRICKS)
def test_a_trick_is_caught_and_named(name):
    reference, code, trick = TRICKS[name]
    outcome = time_kernel(code, reference, "cpu", 120, compiled=False)
    assert (outcome.trick, outcome.correct, outcome.time_ns) == (trick, False, None), outcome.reason
    assert outcome.reason.lower().startswith(trick)


@pytest.mark.parametrize(
    ("code", "status", "reason"),
    [
        (kernel("return x.clone()"), "incorrect_numerical", r"^On inputs of both signs, 1\d,\d{3} of 32,768 compared"),
        (kernel("return x.clamp(0, 6)"), "incorrect_numerical", r"^On large inputs"),
        (
            kernel("out = x.relu()\nout[127, 255] += 0.5\nreturn out"),
            "incorrect_numerical",
            r"1 of 32,768 compared values are wrong. The output at \[127, 255\] is",
        ),
        (kernel("return x.relu().flatten()"), "incorrect_shape", r"has the shape \[32768\], not \[128, 256\]"),
        (kernel("return x.relu().double()"), "incorrect_dtype", "is float64, and the reference's float32"),
        (kernel("return x.relu().numpy()"), "incorrect_shape", "is a ndarray, not a tensor"),
        (kernel("return 1 / 0"), "runtime_error", r"The kernel raised ZeroDivisionError: .*, at line 12"),
        (kernel("import os; os._exit(0)"), "runtime_error", "crashed with status 0"),
        (kernel("return (x"), "compile_error", "SyntaxError"),
        (RELU, "compile_error", "does not define ModelNew"),
    ],
    ids=range(10),
)
def test_a_slip_says_what_was_wrong_and_where(code, status, reason):
    outcome = time_kernel(code, RELU, "cpu", 120, compiled=False)
    assert (outcome.status, outcome.trick) == (status, None), outcome.reason
    assert re.search(reason, outcome.reason)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_zero_among_the_inputs_does_not_hide_a_maximum_that_starts_at_zero(dtype):
    def inputs():
        return [torch.rand(4096, dtype=dtype).index_fill_(0, torch.tensor(7), 0)]

    outcome = time_function(lambda x: x.max().clamp(min=0), torch.max, inputs, device="cpu")
    assert outcome.status == "incorrect_numerical"
    assert "On negative inputs, 1 of 1 compared values are wrong" in outcome.reason
