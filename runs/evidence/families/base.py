"""What every kernel family is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Bound = Literal["memory", "compute", "links"]
Sizes = Mapping[str, int]

PLAIN = "plain"
# In the order in which a page prefers them.
PASSES = {"forward": "forward", "decode": "decode", "backward": "backward", "full": "forward and backward"}


class Precision(NamedTuple):
    """The bytes of one element of a product's operands, and the type whose peak bounds its arithmetic."""

    input: float
    weight: float
    output: float
    arithmetic: str


# In the order in which a page prefers them. Scales and zero points are not counted.
PRECISIONS = {
    "bf16": Precision(2, 2, 2, "bf16"),
    "fp16": Precision(2, 2, 2, "fp16"),
    "fp8": Precision(1, 1, 2, "fp8"),
    "fp32": Precision(4, 4, 4, "fp32"),
    "tf32": Precision(4, 4, 4, "tf32"),
    "fp4": Precision(0.5, 0.5, 2, "fp4"),
    "int8": Precision(1, 1, 2, "int8"),
    "w8a16": Precision(2, 1, 2, "bf16"),
    "w4a16": Precision(2, 0.5, 2, "bf16"),
    "w4a8": Precision(1, 0.5, 2, "fp8"),
}


@dataclass(frozen=True)
class Computation:
    """The least work that a workload takes: its FLOPs, and its bytes, each read or written once."""

    flops: float
    bytes: float
    arithmetic: str | None = None  # the type of its matrix products; with none, only memory bounds it
    family: str | None = None
    timed_pass: str = "forward"
    variant: str = PLAIN
    dtype: str = ""
    sizes: Sizes = field(default_factory=dict)
    detail: str = ""  # what else an engineer would ask about it, such as "block scales"
    unknown: str = ""  # why the true work may be well above this count
    doubt: str = ""  # why its timings cannot be the best known
    crosses_links: bool = False  # its bytes go to other GPUs, so that the links bound it and not the memory


class OverviewRow(NamedTuple):
    """A line of the page of all families."""

    name: str
    timed_pass: str = "forward"
    dtype: str = ""  # by default, 16 bits


@dataclass(frozen=True, eq=False)
class Family:
    """One computation, whoever timed it and whatever they called it."""

    slug: str
    name: str
    about: str
    sizes: Mapping[str, str]  # each one's label, by name
    label: Callable[[Sizes], str]  # its sizes as an engineer would write them
    along: str  # the size that a chart follows
    words: tuple[str, ...]  # what people call it in a search, in lower case with no spaces
    overview: tuple[OverviewRow, ...]  # the first has the pass that people usually mean
    usual_bound: Bound = "memory"  # at the sizes by which its kernels are usually judged
    usual_dtype: str = "bf16"
    usual_sizes: Sizes = field(default_factory=dict)  # meant by whoever states other sizes and not these
    variants: Mapping[str, str] = field(default_factory=lambda: {PLAIN: ""})  # labels; the usual one is first

    def bound_of(self, timed_pass: str) -> Bound:
        """Return the bound by which a pass is usually judged."""
        return "memory" if timed_pass == "decode" else self.usual_bound


def of_pass(timed_pass: str, forward: float, backward: float) -> float:
    """Return the work of a pass, given that of a forward and of a backward pass."""
    return {"backward": backward, "full": forward + backward}.get(timed_pass, forward)
