"""Checks and times plain functions as `time_kernel` does source code, but in the caller's own process."""

from collections.abc import Callable, Iterable
from typing import Any

from runs.harness.benchmark import BenchmarkLoop
from runs.harness.outcomes import Outcome
from runs.harness.worker.executor import FunctionExecutor, compiled_executor, preserving_random_state
from runs.harness.worker.machine import describe
from runs.harness.worker.watch import PatchDetector


def time_function(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    make_inputs: Callable[[], Iterable[Any]],
    *,
    device: str = "cuda",
    compiled: bool = False,
) -> Outcome:
    """Check and time `kernel` against `reference`.

    `make_inputs` returns the arguments of one call, and is called under a new seed for each. Since everything shares
    one process, this catches mistakes but not code that is written to cheat.
    """
    describe(device)  # raises if the device is not there
    eager = FunctionExecutor(reference, make_inputs, device, "reference")
    own = FunctionExecutor(kernel, make_inputs, device, "kernel")
    own.patch_detector = PatchDetector([])
    load_compiled = (lambda: compiled_executor(eager)) if compiled else None
    with preserving_random_state(device):
        return BenchmarkLoop(lambda: eager, lambda: own, load_compiled).run()
