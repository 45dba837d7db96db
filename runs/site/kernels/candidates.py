"""What stored runs and surveys have in common, while the best of them are picked."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple, Protocol, TypeVar
from uuid import UUID

from runs.evidence.families.base import PASSES, PRECISIONS, Computation, Family, Sizes
from runs.evidence.gpus import KnownGpu
from runs.evidence.limits import Limit
from runs.evidence.ranking import Range
from runs.replies.efficiency import NEAR_PEAK, Efficiency
from runs.replies.kernels import FamilyResult
from runs.replies.values import Caution
from runs.site.catalog.parts import gpu_slug
from runs.site.models import Source
from runs.site.search.words import words_of
from runs.site.sources.benchmarks import KernelInfo
from runs.site.surveys.timings import id_of
from runs.text.wording import dotted


class Kind(NamedTuple):
    """Timings of one kind can stand side by side. In what is wanted, an empty part is any."""

    timed_pass: str = ""
    variant: str = ""
    dtype: str = ""
    bound: str = ""

    def allows(self, other: "Kind") -> bool:
        return all(own in ("", theirs) for own, theirs in zip(self, other, strict=True))

    def preference(self, family: Family) -> tuple[int, ...]:
        """Return a sort key that puts first the kind that people usually mean."""
        passes = [family.overview[0].timed_pass, *PASSES]
        is_unusual = self.bound not in ("", family.bound_of(self.timed_pass))
        variant = list(family.variants).index(self.variant)
        return passes.index(self.timed_pass), variant, [family.usual_dtype, *PRECISIONS].index(self.dtype), is_unusual


@dataclass(frozen=True)
class Wanted:
    family: Family
    gpus: tuple[KnownGpu, ...] = ()  # none is any
    kind: Kind = field(default_factory=Kind)
    source: str | None = None
    sizes: Sizes = field(default_factory=dict)
    detail: str = ""  # of its type, such as block scales or MXFP4

    @property
    def is_one_size(self) -> bool:
        return not self.open_sizes

    @property
    def open_sizes(self) -> list[str]:
        """Return the sizes that are not stated. A decode's query length and mask go without saying."""
        implied = {"q_len", "causal"} if self.kind.timed_pass == "decode" else set()
        return [name for name in self.family.sizes if name not in self.sizes and name not in implied]

    def without(self, *names: str) -> "Wanted":
        return replace(self, sizes={name: size for name, size in self.sizes.items() if name not in names})

    def distance(self, sizes: Sizes) -> float:
        """Return how far some sizes are from the wanted ones: by their ratios, and by how many differ."""
        ratios = (abs(math.log((sizes[name] + 1) / (size + 1))) for name, size in self.sizes.items())
        return sum(ratio + 1 for ratio in ratios if ratio)


class Candidate(Protocol):
    """A timing, as cheaply as it can be known."""

    @property
    def kind(self) -> Kind: ...

    @property
    def gpu(self) -> KnownGpu: ...

    @property
    def share(self) -> float: ...

    @property
    def is_doubted(self) -> bool: ...

    @property
    def sizes(self) -> Sizes: ...


class SharedSize(NamedTuple):
    """Sizes at which two GPUs were both timed."""

    ratio: float  # the first one's best time over the second's
    sizes: Sizes
    has_blocks: bool | None = None  # both have block scales, or neither has; None if that is not known


Picked = TypeVar("Picked", bound=Candidate)


def highest_first(candidates: Iterable[Picked]) -> list[Picked]:
    return sorted(candidates, key=lambda one: -one.share)


@dataclass
class Described:
    """A timing with all that a page says of it."""

    digest: str
    source: Source
    kernel: KernelInfo
    gpu: KnownGpu
    work: Computation
    limit: Limit
    ns: float
    range: Range  # its noise
    method: str
    cautions: list[Caution]
    group: str  # the same for the timings of one comparison group
    id: UUID | None = None  # a survey's timing has none of its own
    rank: int | None = None
    stated_type: str = ""  # where one kernel serves several that a family calls by one name

    @property
    def share(self) -> float:
        return self.limit.ns / self.ns

    @property
    def implementation(self) -> tuple[object, ...]:
        """Return what is the same for the timings that share a row."""
        return self.source.slug, self.gpu, self.kernel.library, self.kernel.version, self.kernel.title, self.stated_type

    def is_called(self, name: str) -> bool:
        """Return whether a name is that of its library or source, or is in its title, however it is spaced."""
        wanted = "".join(words_of(name)).replace("trtllm", "tensorrtllm")
        if (wanted, self.kernel.library) == ("eager", "PyTorch"):
            return True
        for text in (self.kernel.library, self.kernel.title, self.source.slug):
            own = words_of(text)
            if wanted in {"".join(own[start:end]) for start, end in combinations(range(len(own) + 1), 2)}:
                return True
        return False

    def result(self, family: Family) -> FamilyResult:
        work, kernel, efficiency = self.work, self.kernel, Efficiency.of(self.work, self.limit, self.ns)
        assert efficiency
        doubts = filter(None, (work.doubt, efficiency.note if self.share > NEAR_PEAK else None))
        cautions = [*self.cautions, *(Caution(kind="share", text=text) for text in doubts)]
        return FamilyResult(
            id=self.id or id_of(self.digest),
            digest=self.digest,
            source=self.source.slug,
            source_name=self.source.name,
            implementation=dotted([" ".join(filter(None, (kernel.library, kernel.version))), kernel.title]),
            library=kernel.library,
            version=kernel.version,
            title=kernel.title,
            gpu=self.gpu.exact_name,
            gpu_name=self.gpu.usual_name,
            gpu_slug=gpu_slug(self.gpu.exact_name),
            dtype=work.dtype,
            timed_pass=work.timed_pass,
            variant=work.variant,
            sizes=dict(work.sizes),
            label=", ".join(filter(None, (family.label(work.sizes), work.detail))),
            detail=work.detail,
            time_ns=self.ns,
            efficiency=efficiency,
            code_url=kernel.code_url,
            selector=kernel.selector,
            method=self.method,
            cautions=list(map(str, cautions)),
            caution_records=cautions,
        )
