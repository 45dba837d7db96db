"""Checks a kernel, then times it interleaved with its baselines, and checks every timed call too."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from runs.harness import Failed
from runs.harness.calls import CallRecord, Executor, record_call
from runs.harness.checking import OutputChecker, ReferenceImplementation
from runs.harness.draws import Draw, InputStyle, checking_draws
from runs.harness.outcomes import Outcome
from runs.harness.processes import start_worker
from runs.harness.tricks import examine_clock
from runs.importers.fitting import dtype_named
from runs.importers.timed import ROUNDS, WARM_UP_ROUNDS, Input

TIME_BUDGET_SECONDS = 10  # once this is spent, timing stops at the minimum number of rounds
# An idle worker's OpenMP threads would otherwise spin on the cores that the next worker is timed on.
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE"}


@dataclass
class BenchmarkLoop:
    """Checks and times one kernel against eager PyTorch and, optionally, torch.compile.

    It is given factories for the three executors, so that each is loaded only when it is needed.
    """

    load_eager: Callable[[], Executor]
    load_kernel: Callable[[], Executor]
    load_compiled: Callable[[], Executor] | None = None  # called only once the kernel has passed its checks
    outcome: Outcome = field(default_factory=Outcome)

    def run(self) -> Outcome:
        """Return the outcome. A `Failed` is recorded in it, and not raised."""
        self.compiled_checker: OutputChecker | None = None
        try:
            self.reference = ReferenceImplementation(self.load_eager(), self.load_eager)
            reference_calls = self.reference.run_all(checking_draws())
            self._describe_inputs(reference_calls)
            self.kernel = self.load_kernel()
            checker = self._check_kernel(reference_calls)
            self.outcome.is_constant = len(checker.summaries) == 1
            if self.load_compiled:
                with self._dropping_compiled_on_failure():
                    self.compiled_checker = OutputChecker(self.load_compiled(), self.reference)
                    self.compiled_checker.check(reference_calls)
            self._time_rounds(checker)
        except Failed as failure:
            self.outcome.fail(failure)
        return self.outcome

    def _describe_inputs(self, reference_calls: Sequence[CallRecord]) -> None:
        """Record the inputs' shapes in the outcome, and note what the checks cannot cover."""
        first, notes = reference_calls[0], self.outcome.notes
        self.outcome.inputs = [
            Input(shape=one.shape, dtype=dtype_named(one.dtype)) for one in first.inputs if one.shape
        ]
        if skipped := [style for style in InputStyle if style not in {call.draw.style for call in reference_calls}]:
            notes.append(f"Not checked on {', '.join(skipped)}, which the reference refuses.")
        if first.inputs == reference_calls[-1].inputs:
            notes.append("The inputs are the same for every seed, so a cached result could pass while it is timed.")

    def _check_kernel(self, reference_calls: Sequence[CallRecord]) -> OutputChecker:
        """Check the kernel's outputs and return its checker.

        If the very first call has wrong values, try once more with the reference's weights.
        """
        checker = OutputChecker(self.kernel, self.reference)
        try:
            checker.check(reference_calls, poisoning=True)
        except Failed as failure:
            if checker.seen or failure.status != "incorrect_numerical" or not self.kernel.ask("adopt_weights"):
                raise
            self.outcome.notes.append("The same seed gave it other weights, so it was given the reference's, by name.")
            checker.check(reference_calls, poisoning=True)
        return checker

    @contextmanager
    def _dropping_compiled_on_failure(self) -> Iterator[None]:
        """Drop the torch.compile baseline, with a note, if the block raises `Failed`."""
        try:
            yield
        except Failed as failure:
            self.compiled_checker = None
            self.outcome.notes.append(f"torch.compile was left out. {failure}")

    def _time_rounds(self, checker: OutputChecker) -> None:
        """Run the warm-up and timed rounds, and store the samples in the outcome."""
        rounds: list[dict[str, CallRecord]] = []
        min_rounds, max_rounds = ROUNDS
        deadline = time.monotonic() + TIME_BUDGET_SECONDS
        while len(rounds) < WARM_UP_ROUNDS + (max_rounds if time.monotonic() < deadline else min_rounds):
            rounds.append(self._run_round(checker, len(rounds) + 1))
        own, eager, compiled = (
            [calls[name] for calls in rounds[WARM_UP_ROUNDS:] if name in calls] for name in ("own", "eager", "compiled")
        )
        examine_clock(own, eager)
        self.outcome.samples, self.outcome.eager_samples = [call.ns for call in own], [call.ns for call in eager]
        self.outcome.compiled_samples = [call.ns for call in compiled] if self.compiled_checker else []
        self.outcome.largest_error = checker.largest_error

    def _run_round(self, checker: OutputChecker, number: int) -> dict[str, CallRecord]:
        """Call each implementation once on the same new inputs, check the outputs, and return the calls by name.

        The order is shuffled, since a call's time depends on what ran before it.
        """
        draw, calls = Draw.fresh(), {}
        for name in random.SystemRandom().sample(["own", "eager", "compiled"], 3):
            if name == "eager":
                calls[name] = self.reference.run(draw)
            elif name == "own":
                calls[name] = record_call(self.kernel, draw)
            elif self.compiled_checker:
                with self._dropping_compiled_on_failure():
                    calls[name] = record_call(self.compiled_checker.executor, draw)
        checker.examine(calls["own"], calls["eager"], number)
        if self.compiled_checker:
            with self._dropping_compiled_on_failure():
                self.compiled_checker.examine(calls["compiled"], calls["eager"], number)
        return calls


def time_kernel(
    kernel: str, problem: str, device: str, seconds: float, dtype: str | None = None, *, compiled: bool = True
) -> Outcome:
    """Check and time a kernel against a problem's reference, given the source code of both.

    Each implementation runs in its own process, with its own time limit of `seconds`.
    """
    load_arguments, outcome = {"problem": problem, "device": device, "dtype": dtype}, Outcome()
    with ExitStack() as workers, ExitStack() as references:
        own = workers.enter_context(start_worker(seconds, _NO_SPINNING))  # early, so both import torch at once

        def load_eager() -> Executor:
            references.close()
            worker = references.enter_context(start_worker(seconds, _NO_SPINNING))
            try:
                has_dropout = worker.ask("load", **load_arguments, kernel=None, compiled=None)
                if has_dropout:
                    outcome.notes = ["The reference has dropout, so all ran in eval mode."]
            except Failed as failure:
                raise failure.blamed_on_reference() from None
            return worker

        def load_kernel() -> Executor:
            own.ask("load", **load_arguments, kernel=kernel, compiled=None)
            return own

        def load_compiled() -> Executor:
            worker = workers.enter_context(start_worker(seconds, _NO_SPINNING))
            worker.ask("load", **load_arguments, kernel=None, compiled={"backend": "inductor"})
            return worker

        return BenchmarkLoop(load_eager, load_kernel, load_compiled if compiled else None, outcome).run()
