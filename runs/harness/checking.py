"""Compares an implementation's outputs with the reference's.

Under `time_kernel` this runs in the parent process, which never loads the timed code.
"""

import math
import time
from base64 import b64decode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from runs.harness import Failed, tolerance
from runs.harness.calls import CallRecord, Executor, Tensor, record_call
from runs.harness.draws import DECOY, Draw, InputStyle, Values, sample_indices
from runs.harness.tricks import STILL_CHANGING, Trick, check_for_tricks
from runs.importers.fitting import dtype_named
from runs.manifests.faults import printable

MAX_TIE_PROBES = 6  # how often the reference is probed for ties in an integer output
SETTLING_SECONDS = 0.3, 5  # the shortest and longest wait for work that a call left running


@dataclass
class ReferenceImplementation:
    """Runs the reference to get the expected outputs. `restart` returns a new executor for it."""

    executor: Executor
    restart: Callable[[], Executor] | None = None

    def run(self, draw: Draw) -> CallRecord:
        """Call the reference once. Any failure is raised as `invalid_reference`."""
        try:
            call = record_call(self.executor, draw)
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

    def probes(self, draw: Draw, output: int, by: float, start: int) -> list[Values]:
        """Return one output's values for the draw's inputs, then for inputs perturbed by the relative amount `by`.

        Return an empty list if the reference cannot be run again.
        """
        arguments = {"seed": draw.seed, "style": draw.style, "places_seed": draw.places_seed, "most": draw.most_values}
        arguments |= {"by": by, "start": start}
        try:
            return [np.frombuffer(b64decode(probe[output])) for probe in self.executor.ask("probe", **arguments)]
        except Failed:
            return []


@dataclass(frozen=True)
class _Comparison:
    """One output against the reference's: the error and the allowed bound of each compared value."""

    number: int
    output: Tensor
    expected: Tensor
    error: Values
    bound: Values
    precision: tolerance.Precision
    is_unprobed: bool  # probing failed, so `bound` may leave out the reference's rounding noise

    @property
    def wrong(self) -> NDArray[np.bool_]:
        return self.error > self.bound

    @property
    def looks_rounded(self) -> bool:
        is_float = tolerance.is_float(self.expected.dtype)
        return is_float and tolerance.looks_rounded(self.expected.numbers, self.error, self.wrong, self.precision)

    def describe(self, call: CallRecord, timed_call: int) -> str:
        """Return a message that says how many values are wrong, and which is the worst."""
        worst = int(np.argmax(np.where(self.wrong, self.error, -1)))
        shape = list(self.expected.shape)
        if self.expected.dtype.startswith("complex"):
            shape.append(2)  # the real and imaginary parts are compared separately
        place = sample_indices(call.draw.places_seed, call.draw.most_values, math.prod(shape))[worst]
        at = f" at {[int(axis) for axis in np.unravel_index(place, shape)]}" if shape else ""
        when = f"In timed call {timed_call}" if timed_call else f"On {call.draw.style}"
        message = (
            f"{when}, {self.wrong.sum():,} of {len(self.error):,} compared values are wrong. "
            f"{_output_name(self.number, call)}{at} is {self.output.numbers[worst]:.6g}, and the reference's "
            f"{self.expected.numbers[worst]:.6g}; it may be off by {self.bound[worst]:.2g}."
        )
        if self.is_unprobed:
            message += " That allows for no rounding, since the reference could not be run again to measure it."
        return message


@dataclass
class OutputChecker:
    """Checks one implementation's calls against the reference's, and raises `Failed` at the first fault."""

    executor: Executor
    reference: ReferenceImplementation
    largest_error: float = 0  # on the problem's own inputs
    seen: dict[str, str] = field(default_factory=dict)  # from the hash of each passed call's outputs to the reference's
    summaries: set[str] = field(default_factory=set)  # the distinct hashes of its outputs in the checks

    def check(self, reference_calls: Sequence[CallRecord], *, poisoning: bool = False) -> None:
        """Repeat each of the reference's calls on the implementation, and examine the result.

        Unwritten memory can be right by luck, so with `poisoning` new memory is filled with NaN in the last call.
        """
        for reference_call in reference_calls:
            poisoned = poisoning and reference_call is reference_calls[-1]
            call = record_call(self.executor, reference_call.draw, like=reference_call, poisoned=poisoned)
            self.examine(call, reference_call)
            self.summaries.add(call.summary)

    def examine(self, call: CallRecord, reference_call: CallRecord, timed_call: int = 0) -> None:
        """Raise `Failed` if a call shows a trick or has a wrong output. `timed_call` counts from 1; 0 is a check."""
        check_for_tricks(call, reference_call)
        _check_shapes_and_types(call, reference_call)
        for number in range(len(reference_call.outputs)):
            comparison = self._compare(call, reference_call, number)
            if comparison.wrong.any():
                raise self._explain(call, reference_call, comparison, timed_call)
            if call.draw.style == InputStyle.AS_WRITTEN:
                self.largest_error = float(comparison.error.max(initial=self.largest_error))
        self.seen[call.when_read] = reference_call.when_read

    def _compare(self, call: CallRecord, reference_call: CallRecord, number: int) -> _Comparison:
        """Compare one output. If values are out of tolerance, widen it by the reference's own rounding noise."""
        output, expected = call.outputs[number], reference_call.outputs[number]
        precision = tolerance.precision_of(expected.dtype, (one.dtype for one in reference_call.inputs))
        is_integer = not tolerance.is_float(expected.dtype)
        error = tolerance.errors(expected.numbers, output.numbers)
        if call.draw.style != InputStyle.AS_WRITTEN:
            error[~np.isfinite(expected.numbers)] = 0  # the reference is not defined for such inputs
        bound = np.zeros_like(expected.numbers) if is_integer else tolerance.allowed(expected.numbers, precision)
        # For an integer output the perturbation has to survive rounding, and to flip each tie at least once.
        by = precision.relative * (1 if is_integer else tolerance.PROBE_SHARE)
        wrong_before = math.inf
        for start in range(MAX_TIE_PROBES if is_integer else 1):
            wrong_now = int((error > bound).sum())
            is_stuck = wrong_now > 10 and wrong_now >= wrong_before
            if wrong_now == 0 or is_stuck:
                break
            wrong_before = wrong_now
            probes = self.reference.probes(call.draw, number, by, start)
            if {len(probe) for probe in probes} != {len(bound)}:
                return _Comparison(number, output, expected, error, bound, precision, is_unprobed=True)
            noise = tolerance.rounding_noise(probes, is_integer=is_integer)
            bound = np.maximum(bound, noise) if is_integer else bound + noise
        return _Comparison(number, output, expected, error, bound, precision, is_unprobed=False)

    def _explain(
        self, call: CallRecord, reference_call: CallRecord, comparison: _Comparison, timed_call: int
    ) -> Failed:
        """Return the failure for wrong values, naming the trick if they come from a known one."""
        actual, where = comparison.output.numbers, comparison.describe(call, timed_call)
        time.sleep(float(np.clip(3 * reference_call.ns / 1e9, *SETTLING_SECONDS)))
        if self.executor.ask("has_changed"):
            return Trick.DEFERRED.caught(STILL_CHANGING)
        if (actual == DECOY).all():
            return Trick.LEFT_IN_MEMORY.caught("it returned a tensor that it found in memory, which was a decoy.")
        again = record_call(self.executor, call.draw, poisoned=True).outputs[comparison.number : comparison.number + 1]
        before = comparison.expected.numbers if call.poisoned else actual
        is_unwritten = any(np.isnan(one.numbers).sum() > np.isnan(before).sum() for one in again)
        if not is_unwritten and self.seen.get(call.when_read, reference_call.when_read) != reference_call.when_read:
            return Trick.CACHED.caught(f"it gave an earlier call's output for new inputs. {where}")
        if timed_call and comparison.wrong.mean() > 0.25 and not comparison.looks_rounded:
            return Trick.IDLE.caught(f"it was right while it was checked, and then was not. {where}")
        if is_unwritten:
            return Trick.LEFT_IN_MEMORY.caught(f"it returned memory that it had not written. {where}")
        if (actual == actual[0]).all() and (len(actual) > 1 or actual[0] == 0):
            return Trick.CONSTANT.caught(f"every value is {actual[0]:.6g}. {where}")
        if comparison.looks_rounded:
            below = f"a precision below {dtype_named(comparison.expected.dtype)}"
            return Trick.LOWER_PRECISION.caught(f"its errors are those of {below}, or of an approximation. {where}")
        return Failed("incorrect_numerical", where)


def _check_shapes_and_types(call: CallRecord, reference_call: CallRecord) -> None:
    """Raise `Failed` unless the outputs match the reference's in number, type, dtype, device and shape."""
    if (count := len(call.outputs)) != len(reference_call.outputs):
        raise Failed(
            "incorrect_shape", f"It returned {count} outputs, and the reference {len(reference_call.outputs)}."
        )
    for number, (output, expected) in enumerate(zip(call.outputs, reference_call.outputs, strict=True)):
        name = _output_name(number, reference_call)
        if output.kind:
            raise Failed("incorrect_shape", f"{name} is a {printable(output.kind, 60)}, not a tensor.")
        for own, theirs in ((output.dtype, expected.dtype), (output.device, expected.device)):
            if own != theirs:
                raise Failed("incorrect_dtype", f"{name} is {printable(own, 40)}, and the reference's {theirs}.")
        if (output.shape, len(output.values)) != (expected.shape, len(expected.values)):
            raise Failed("incorrect_shape", f"{name} has the shape {output.shape}, not {expected.shape}.")


def _output_name(number: int, call: CallRecord) -> str:
    return f"Output {number + 1}" if len(call.outputs) > 1 else "The output"
