"""Compares an implementation's outputs with the reference's.

Under `time_kernel` this runs in the parent process, which never loads the timed code.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from runs.harness import Failed, tolerance
from runs.harness.calls import CallRecord, Executor, Tensor, record_call
from runs.harness.draws import DECOY, InputStyle, Values, sample_indices
from runs.harness.pacing import UNPACED, Pacing
from runs.harness.references import ReferenceImplementation
from runs.harness.tricks import STILL_CHANGING, Trick, check_for_tricks
from runs.importers.fitting import dtype_named
from runs.manifests.faults import printable

MAX_TIE_PROBES = 6  # how often the reference is probed for ties in an integer output
TURN_OFF_TF32 = (
    "If that is TF32, set `torch.backends.cuda.matmul.allow_tf32` and `torch.backends.cudnn.allow_tf32` to False, "
    'or give Triton\'s `tl.dot` `input_precision="ieee"`.'
)
SETTLING_SECONDS = 0.3, 5  # the shortest and longest wait for work that a call left running


@dataclass(frozen=True)
class _Comparison:
    """One output against the reference's: the error and the allowed bound of each compared value."""

    number: int
    name: str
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
            f"{self.name}{at} is {self.output.numbers[worst]:.6g}, and the reference's "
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
    host_times: list[int] = field(default_factory=list)  # of its calls in the checks

    def check(self, reference_calls: Sequence[CallRecord], pacing: Pacing = UNPACED) -> None:
        """Repeat each of the reference's calls on the implementation, and examine the result."""
        for reference_call in reference_calls:
            call = record_call(self.executor, reference_call.draw, reference_call, pacing)
            self.examine(call, reference_call)
            self.summaries.add(call.summary)
            self.host_times.append(call.host_ns)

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
        plain_bound, name, wrong_before = bound, _output_name(number, reference_call), math.inf
        for start in range(MAX_TIE_PROBES if is_integer else 1):
            wrong_now = int((error > bound).sum())
            is_stuck = wrong_now > 10 and wrong_now >= wrong_before
            if wrong_now == 0 or is_stuck:
                break
            wrong_before = wrong_now
            probes = self.reference.probes(call.draw, number, by, start)
            if {len(probe) for probe in probes} != {len(bound)}:
                return _Comparison(number, name, output, expected, error, bound, precision, is_unprobed=True)
            noise = tolerance.rounding_noise(probes, is_integer=is_integer)
            bound = np.maximum(bound, noise) if is_integer else bound + noise
        if not is_integer and (error > bound).any():
            own_errors = self.reference.own_errors(call.draw, number, len(bound), "float32")
            bound = np.maximum(bound, tolerance.own_rounding(own_errors, plain_bound))
        # A rerun in fp64 takes twice the memory, so it is made only where it could change the verdict.
        if expected.dtype == "float32" and tolerance.may_be_cancellation(expected.numbers, error[error > bound]):
            own_errors = self.reference.own_errors(call.draw, number, len(bound), "float64")
            bound = np.maximum(bound, tolerance.own_rounding(own_errors, plain_bound, tolerance.FP32_NEARNESS))
        return _Comparison(number, name, output, expected, error, bound, precision, is_unprobed=False)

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
        poisoned = record_call(self.executor, call.draw._replace(poisoned=True))
        again = poisoned.outputs[comparison.number : comparison.number + 1]
        before = comparison.expected.numbers if call.draw.poisoned else actual
        is_unwritten = any(np.isnan(one.numbers).sum() > np.isnan(before).sum() for one in again)
        if not is_unwritten and self.seen.get(call.when_read, reference_call.when_read) != reference_call.when_read:
            return Trick.CACHED.caught(f"it gave an earlier call's output for new inputs. {where}")
        if timed_call and comparison.wrong.mean() > 0.25 and not comparison.looks_rounded:
            return Trick.IDLE.caught(f"it was right while it was checked, and then was not. {where}")
        if is_unwritten:
            return Trick.LEFT_IN_MEMORY.caught(f"it returned memory that it had not written. {where}")
        if comparison.expected.name and not actual.any():
            advice = "If only some inputs need one, make those with `requires_grad=True`."
            return Failed("incorrect_numerical", f"{comparison.name} is missing, or all zero. {advice}")
        if call.pacing.delay_ns and any(_agrees(one, comparison) for one in again) and not timed_call:
            hint = "It is right on an idle GPU, so one of its streams may not wait for the caller's."
            return Failed("incorrect_numerical", f"{where} {hint}")
        if (actual == actual[0]).all() and (len(actual) > 1 or actual[0] == 0):
            return Trick.CONSTANT.caught(f"every value is {actual[0]:.6g}. {where}")
        if factor := tolerance.common_factor(comparison.expected.numbers, actual):
            reason = f"{where} It gives about {factor:.5g} times the reference's values."
            may_be_tf32 = (comparison.expected.dtype, comparison.expected.device) == ("float32", "cuda")
            is_truncated = may_be_tf32 and 0.998 < factor < 1  # Triton cuts the last bits off, and does not round
            return Failed("incorrect_numerical", f"{reason} {TURN_OFF_TF32}" if is_truncated else reason)
        if comparison.looks_rounded:
            below = f"a precision below {dtype_named(comparison.expected.dtype)}"
            reason = f"its errors are those of {below}, or of an approximation. {where}"
            is_fp32 = comparison.expected.dtype == "float32"
            return Trick.LOWER_PRECISION.caught(f"{reason} {TURN_OFF_TF32}" if is_fp32 else reason)
        return Failed("incorrect_numerical", where)


def _agrees(output: Tensor, comparison: _Comparison) -> bool:
    """Return whether another call's output is within a comparison's bounds."""
    expected = comparison.expected.numbers
    is_alike = len(output.numbers) == len(expected)
    return is_alike and bool((tolerance.errors(expected, output.numbers) <= comparison.bound).all())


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
    if target := call.outputs[number].name:
        return f"The gradient of {target}"
    return f"Output {number + 1}" if len(call.outputs) > 1 else "The output"
