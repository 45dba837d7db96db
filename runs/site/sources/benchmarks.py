"""What the site knows of a benchmark from reading its code: the work that it times, how, and with which kernels."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from runs.evidence.dtypes import known_dtype
from runs.evidence.families.base import PRECISIONS, Computation
from runs.evidence.work import InputTensor
from runs.importers.facts import WorkloadFacts

Json = Mapping[str, Any]

MAX_SIZE = 2**31


class Unmapped(Exception):
    """A workload is not one that its benchmark's code can make, so its work is not known."""


def checked_size(value: Any, least: int = 1) -> int:
    if type(value) is not int or not least <= value < MAX_SIZE:
        raise Unmapped
    return value


def checked_dtype(name: str | None) -> str:
    if (dtype := known_dtype(name or "")) not in PRECISIONS:
        raise Unmapped
    return str(dtype)


@dataclass(frozen=True)
class Timed:
    """What a comparison group timed, from its stored manifests and facts. A member's file can put anything here."""

    harness: str
    operation: str
    definition: Json
    timed_pass: str
    dtype: str | None  # for a source that states no tensors
    settings: Json  # under the source's own names, with constant axes and a model's arguments
    tensors: Mapping[str, InputTensor]
    scalars: Json = field(default_factory=dict)

    @classmethod
    def of(
        cls, operation: str, timed_pass: str, definition: Json, workload: Json, facts: WorkloadFacts, protocol: Json
    ) -> "Timed":
        constants = {name: axis["value"] for name, axis in definition["axes"].items() if "value" in axis}
        stated = {item.name: item.value for item in (*facts.settings, *facts.arguments)}
        tensors = {name: InputTensor(one["shape"], one["dtype"]) for name, one in workload.get("tensors", {}).items()}
        settings = constants | workload.get("axes", {}) | stated
        scalars = {name: one["value"] for name, one in workload.get("scalars", {}).items()}
        return cls(
            protocol["harness"]["name"], operation, definition, timed_pass, facts.dtype, settings, tensors, scalars
        )

    def size(self, name: str, default: int | None = None, least: int = 1) -> int:
        """Return a setting that is a size. Raises Unmapped."""
        return checked_size(self.settings.get(name, default), least)

    def sizes(self, name: str, least: int = 1) -> list[int]:
        """Return a setting that is a short list of sizes, or its JSON. Raises Unmapped."""
        value = self.settings.get(name)
        try:
            listed = json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            raise Unmapped from None
        if not isinstance(listed, list) or not 0 < len(listed) <= 8:
            raise Unmapped
        return [checked_size(size, least) for size in listed]


class KernelInfo(NamedTuple):
    """Which kernel was timed, and how to get it."""

    library: str
    version: str | None = None
    title: str = ""  # tells it from the library's other kernels
    code_url: str | None = None
    selector: str | None = None  # the import line or the flag


class Benchmark:
    """By default, nothing is known: its runs belong to no family and have no limit."""

    slug: str  # of the source whose runs it describes
    harness = ""  # the name in its runs' protocol
    runs_benchmark_of = ""  # the slug of another source, if that one's benchmark made its runs

    def made(self, timed: Timed) -> bool:
        """Return whether this benchmark's code made a workload, in any source."""
        return timed.harness == self.harness

    def computation(self, timed: Timed) -> Computation | None:
        """Return the least work of a workload that it made, or None. May raise Unmapped for the same."""
        return None

    def scope(self, operation: str) -> str | None:
        """Return what an operation times, in a sentence, where its name suggests something else."""
        return None

    def clears_cache(self, timed: Timed) -> bool:
        """Return whether it flushes L2 between calls, or rotates its inputs."""
        return False

    def how_timed(self, operation: str) -> str:
        """Return its method in a few words."""
        return ""

    def kernel(self, operation: str, implementation: str, stated: KernelInfo, version: str | None) -> KernelInfo:
        """Add to what a run of its own source states about its kernel. `version` is the benchmark's."""
        return stated
