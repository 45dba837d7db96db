"""Detects files timed before July 2025, when KernelBench enlarged its problems but kept their names."""

import math

from runs.evidence.dtypes import item_bytes
from runs.evidence.gpus import FASTEST_MEMORY_BYTES_PER_SECOND
from runs.evidence.work import LARGE_INPUT_BYTES
from runs.importers.base import Entry, Reading
from runs.importers.inputs import UnreadableFile
from runs.manifests import WorkloadCase, primary_measurement

MIN_LARGE_PROBLEMS = 10


def refuse_old_sizes(reading: Reading) -> Reading:
    """Yield every item, then raise `UnreadableFile` if the times are too short for today's problem sizes."""
    rates = []
    for entry in reading:
        yield entry
        if not isinstance(entry, Entry):
            continue
        primary, workload = primary_measurement(entry.run.spec), entry.subject.workload
        if primary and isinstance(workload, WorkloadCase) and (size := _input_bytes(workload)) > LARGE_INPUT_BYTES:
            rates.append(size / (primary.value / 1e9))
    impossible = sum(rate > FASTEST_MEMORY_BYTES_PER_SECOND for rate in rates)
    if len(rates) >= MIN_LARGE_PROBLEMS and impossible * 10 > len(rates):
        raise UnreadableFile(
            f"it looks timed with the old problem sizes, from before July 2025: at today's sizes, {impossible} of "
            f"{len(rates)} large problems would read their inputs faster than "
            f"{FASTEST_MEMORY_BYTES_PER_SECOND / 1e9:,.0f} GB/s. Time it again, or import it from the checkout it was "
            "made in"
        )


def _input_bytes(workload: WorkloadCase) -> float:
    return sum(math.prod(tensor.shape) * item_bytes(tensor.dtype) for tensor in workload.spec.tensors.values())
