"""Lower bounds on the work that a workload needs.

No bound is given when unsure, so that an honest run is never flagged.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from runs.evidence.dtypes import item_bytes

# Smaller inputs can sit in a GPU's cache, and so be read faster than its memory allows.
LARGE_INPUT_BYTES = 256 * 2**20

_READS_A_PART = re.compile(r"paged|ragged|index|gather|scatter|embed|sparse|moe|expert|sampl|cache|slice|triang|mask")
_NOT_A_PLAIN_PRODUCT = re.compile(r"diag|triang|sparse|scalar|group|fused|backward|moe")


class InputTensor(NamedTuple):
    shape: Sequence[int]
    dtype: str
    axes: Sequence[str | int] = ()  # what the operation calls each dimension


class MinimumWork(NamedTuple):
    """The minimum work of a kernel, for sources whose kernels are known well enough to state it."""

    flops: float
    dtype: str  # the narrowest that they may work in
    read_bytes: float
    what_is_read: str


@dataclass(frozen=True)
class Work:
    name: str
    family: str
    tensors: Sequence[InputTensor]
    settings: Mapping[str, Any]  # axes and the model's arguments, by their names in lower case
    dtypes: Sequence[str]
    has_model_arguments: bool = False
    least: MinimumWork | None = None

    @property
    def input_bytes(self) -> float:
        return sum(math.prod(map(float, tensor.shape)) * item_bytes(tensor.dtype) for tensor in self.tensors)

    @property
    def reads_all_inputs(self) -> bool:
        """Return whether every input element must be read, judging by the name, data types and strides."""
        has_indices = any("int" in tensor.dtype for tensor in self.tensors)
        strides, kernel = (_sizes(self.settings.get(name)) for name in ("stride", "kernel_size"))
        steps_over = max(strides) > min(kernel) or min(max(strides), max(_sizes(self.settings.get("dilation")))) > 1
        return not (has_indices or steps_over or _READS_A_PART.search(f"{self.family} {self.name}".lower()))

    @property
    def flops(self) -> float | None:
        """Return the stated minimum of operations, else those of a plain matrix product, else None."""
        if self.least:
            return self.least.flops
        if (
            self.family not in ("gemm", "matmul")
            or self.has_model_arguments
            or _NOT_A_PLAIN_PRODUCT.search(self.name.lower())
        ):
            return None
        if not self.tensors:
            sizes = [self.settings.get(name) for name in "mnk"] + [self.settings.get("batch_count", 1)]
            return 2 * math.prod(map(float, sizes)) if all(type(size) is int for size in sizes) else None  # type: ignore[arg-type]
        if len(self.tensors) != 2 or min(len(tensor.shape) for tensor in self.tensors) < 2:
            return None
        left, right = self.tensors
        # Either may be transposed. The names say which size is summed over; failing that, the largest gives the least.
        named = [size for size, axis in zip(left.shape[-2:], left.axes[-2:], strict=False) if axis in right.axes[-2:]]
        named = [left.shape[-1]] if named and left.axes[-1] == right.axes[-2] else named
        if not (summed := max(named or set(left.shape[-2:]) & set(right.shape[-2:]), default=0)):
            return None
        batch = max(math.prod(map(float, tensor.shape[:-2])) for tensor in self.tensors)
        return 2 * batch * math.prod(left.shape[-2:]) * math.prod(right.shape[-2:]) / summed


def _sizes(value: Any) -> list[int]:
    """Return the integers in a setting that is one value or a list, or [1] if it has none."""
    return [size for size in (value if isinstance(value, list) else [value]) if type(size) is int] or [1]
