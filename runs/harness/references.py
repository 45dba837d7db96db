"""The reference implementation, as the checks see it."""

import math
from base64 import b64decode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from runs.harness import Failed, tolerance
from runs.harness.calls import CallRecord, Executor, record_call
from runs.harness.draws import Draw, InputStyle, Values
from runs.harness.pacing import UNPACED, Pacing

ERRORS_WANTED, MAX_PAIRS = 64, 8  # a small output is run several times, to see enough of its rounding errors


@dataclass
class ReferenceImplementation:
    """Runs the reference to get the expected outputs. `restart` returns a new executor for it."""

    executor: Executor
    restart: Callable[[], Executor] | None = None

    def run(self, draw: Draw, pacing: Pacing = UNPACED) -> CallRecord:
        """Call the reference once. Any failure is raised as `invalid_reference`."""
        try:
            call = record_call(self.executor, draw, pacing=pacing)
        except Failed as failure:
            raise failure.blamed_on_reference() from None
        if not call.outputs or any(output.kind for output in call.outputs):
            raise Failed("invalid_reference", "The reference must return tensors, or a tuple, list or dict of them.")
        return call

    def run_all(self, draws: Sequence[Draw]) -> list[CallRecord]:
        """Call the reference for each draw, skipping the input styles that it rejects.

        For example, a loss over probabilities rejects negative ones. A failure on the problem's own inputs is raised.
        """
        calls = []
        for draw in draws:
            try:
                calls.append(self.run(draw))
            except Failed:
                if draw.style == InputStyle.AS_WRITTEN:
                    raise
                # On a GPU a rejection is a failed assertion, after which nothing works in that process.
                if self.restart:
                    self.executor = self.restart()
        return calls

    def rerun(self, question: str, draw: Draw, **arguments: Any) -> Any:
        """Ask one of the questions of the worker's `Reruns` about a draw's inputs."""
        inputs = {"seed": draw.seed, "style": draw.style, "poisoned": draw.poisoned}
        return self.executor.ask("rerun", question=question, **inputs, **arguments)

    def _values(self, question: str, draw: Draw, output: int, **arguments: Any) -> list[Values]:
        """Return one output's values from each of several reruns, or none if the reference's code refuses."""
        try:
            reruns = self.rerun(question, draw, places_seed=draw.places_seed, most=draw.most_values, **arguments)
        except Failed:
            return []
        return [np.frombuffer(b64decode(outputs[output])) for outputs in reruns]

    def probes(self, draw: Draw, output: int, by: float, start: int) -> list[Values]:
        """Return one output's values for the draw's inputs, then for inputs perturbed by the relative amount `by`."""
        return self._values("perturbed", draw, output, by=by, start=start)

    def own_errors(self, draw: Draw, output: int, count: int, dtype: str) -> Values:
        """Return how far an output's `count` values are from those in `dtype`, with a row for each call.

        They are zero if the reference cannot be run in that.
        """
        pairs = min(math.ceil(ERRORS_WANTED / count), MAX_PAIRS)
        values = self._values("widened", draw, output, pairs=pairs, dtype=dtype)
        if {len(own) for own in values} != {count}:
            return np.zeros((1, count))
        return tolerance.errors(np.array(values[1::2]), np.array(values[::2]))
