"""Runs one call of an implementation, and records its inputs, outputs and times as a `CallRecord`."""

from time import perf_counter_ns
from typing import Any, Protocol

import numpy as np
from pydantic import Base64Bytes, BaseModel, NonNegativeInt, PositiveInt, ValidationError

from runs.harness import Failed
from runs.harness.draws import Draw, Values


class Executor(Protocol):
    """Runs an implementation on request: a `FunctionExecutor` in this process, or a `Worker` that has one."""

    def ask(self, operation: str, **arguments: Any) -> Any: ...


class Tensor(BaseModel):
    kind: str | None = None  # the name of its type, if it is not a plain tensor
    is_subclass: bool = False
    shape: list[NonNegativeInt] = []
    dtype: str = ""
    device: str = ""
    fingerprint: str = ""  # of an input
    values: Base64Bytes = b""  # an output's sampled values, as float64

    @property
    def numbers(self) -> Values:
        return np.frombuffer(self.values, count=len(self.values) // 8)


class CallRecord(BaseModel):
    draw: Draw
    inputs: list[Tensor]
    ns: PositiveInt
    left_ns: int  # how long the device went on working after the clock stopped
    waited_ns: int  # how long the call took by the caller's own clock
    outputs: list[Tensor]
    summary: str  # a hash of the outputs; empty for a timed call
    poisoned: bool  # new memory was full of NaN
    on_return: str  # a hash of a few output values, taken as the call returned
    when_read: str  # the same hash, taken again when the outputs were read
    inputs_after: list[str]  # the inputs' fingerprints after the call
    patched: list[str]  # the names of the functions that were replaced

    @property
    def changed_inputs(self) -> set[int]:
        """Return the positions, counted from 1, of the inputs that the call wrote to."""
        pairs = zip(self.inputs, self.inputs_after, strict=False)
        return {number for number, (given, after) in enumerate(pairs, 1) if given.fingerprint != after}


def record_call(
    executor: Executor, draw: Draw, like: CallRecord | None = None, *, poisoned: bool = False
) -> CallRecord:
    """Prepare the inputs, time one call, and read its outputs.

    With `like`, decoy tensors shaped like that call's outputs are first put in the executor's memory. With `poisoned`,
    memory that the call allocates is filled with NaN.
    """
    decoys = [one.model_dump(include={"shape", "dtype"}) for one in like.outputs if not one.kind] if like else []
    inputs = executor.ask("prepare", seed=draw.seed, style=draw.style, decoys=decoys)
    started = perf_counter_ns()
    elapsed = executor.ask("call", poisoned=poisoned)
    waited = perf_counter_ns() - started
    reading = executor.ask("read", seed=draw.places_seed, most=draw.most_values)
    known = {"draw": draw, "inputs": inputs, "waited_ns": waited, "poisoned": poisoned}
    try:
        return CallRecord.model_validate({**elapsed, **reading, **known})
    except (ValidationError, TypeError):
        raise Failed("runtime_error", "The timing process sent a reply that is not the harness's.") from None
