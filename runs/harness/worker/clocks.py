"""Times one call."""

from time import perf_counter_ns
from typing import NamedTuple

import torch

FLUSH_BYTES = 256 * 2**20  # more than any GPU's L2 cache


class Elapsed(NamedTuple):
    ns: int
    left_ns: int = 0  # how long the device went on working after the clock stopped


class HostClock:
    def start(self) -> None:
        self.started = perf_counter_ns()

    def stop(self) -> None:
        self.stopped = perf_counter_ns()

    def elapsed(self) -> Elapsed:
        return Elapsed(max(self.stopped - self.started, 1))


class CudaClock:
    """Times with CUDA events on the current stream, flushing the L2 cache before each call."""

    def __init__(self) -> None:
        self.flush = torch.empty(FLUSH_BYTES, dtype=torch.int8, device="cuda")
        self.started, self.stopped = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def start(self) -> None:
        torch.cuda.synchronize()
        self.stream = torch.cuda.current_stream()  # the call may leave another one current
        self.flush.zero_()
        self.started.record(self.stream)

    def stop(self) -> None:
        self.stopped.record(self.stream)

    def elapsed(self) -> Elapsed:
        self.stopped.synchronize()
        ended = perf_counter_ns()
        torch.cuda.synchronize()
        left = perf_counter_ns() - ended
        return Elapsed(max(round(self.started.elapsed_time(self.stopped) * 1e6), 1), left)
