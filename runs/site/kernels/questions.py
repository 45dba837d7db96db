"""A question about a family, and the timings that fit it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from packaging.version import Version

from runs.evidence.families.base import PRECISIONS, Family
from runs.evidence.gpus import KnownGpu, gpus_meant
from runs.evidence.limits import arithmetic_peak
from runs.replies.kernels import KernelKind
from runs.replies.values import Link
from runs.site.catalog.addresses import family_path
from runs.site.catalog.parts import gpu_slug
from runs.site.kernels.candidates import Described, Kind, Wanted
from runs.site.kernels.finder import Finder, Found
from runs.site.kernels.queries import FamilyQuery
from runs.site.surveys.kernels import version_order

MAX_TIMINGS_A_GPU = 100


def gpu_link(gpu: KnownGpu) -> Link:
    return Link(name=gpu.usual_name, slug=gpu_slug(gpu.exact_name))


def kind_record(family: Family, kind: Kind) -> KernelKind:
    return KernelKind.model_validate(kind._asdict() | {"family": family.slug, "bound": kind.bound or None})


def usual_kind(family: Family, kinds: Iterable[Kind]) -> Kind | None:
    return min(kinds, key=lambda kind: kind.preference(family), default=None)


class Question:
    """What was asked of a family, and the timings that answer it."""

    def __init__(self, family: Family, query: FamilyQuery) -> None:
        self.family, self.query, self.finder = family, query, Finder(family)
        self.wanted = query.wanted(family)
        self.gpu = next(iter(gpus_meant(query.gpu or "")), None)  # None if it asks about several

    @property
    def is_one_size(self) -> bool:
        return self.wanted.is_one_size

    @property
    def is_broad(self) -> bool:
        """Return whether it states some sizes and no GPU. Then every file is read, so only for one kind if possible."""
        return bool(self.wanted.sizes) and not (self.is_one_size or self.gpu)

    @cached_property
    def everywhere(self) -> list[Found]:
        """Return the leaders on every GPU where that is cheap, which is with no size or with all. Else on the asked."""
        found, query = self._of_any_library(), self.query
        if not (query.library or query.without):
            return found
        wanted, unwanted = query.libraries, query.excluded_libraries
        return [
            one
            for one, row in self.finder.describe(found).items()
            if (not wanted or any(map(row.is_called, wanted))) and not any(map(row.is_called, unwanted))
        ]

    def _of_any_library(self) -> list[Found]:
        if self.is_one_size or not self.wanted.sizes:
            return self.finder.leaders(replace(self.wanted, gpus=()))
        if self.is_broad and (usual := self.usual_at_other_sizes()):
            found = self.finder.leaders(replace(self.wanted, kind=usual))
            if not all(one.is_doubted for one in found):
                return found
        return self.finder.leaders(self.wanted)

    @cached_property
    def leaders(self) -> list[Found]:
        return [one for one in self.everywhere if not self.wanted.gpus or one.gpu in self.wanted.gpus]

    @cached_property
    def at_any_size(self) -> list[Found]:
        """Return the sound leaders of the whole family, whatever was asked."""
        is_all = self.wanted == Wanted(self.family, self.wanted.gpus)
        found = self.everywhere if is_all else self.finder.leaders(Wanted(self.family))
        return [one for one in found if not one.is_doubted]

    def kind_of(self, found: Found) -> Kind:
        """Return a timing's kind. Once the size that decides the bound is stated, both bounds stand together."""
        is_settled = self.family.along in self.wanted.sizes and not self.wanted.kind.bound
        return found.kind._replace(bound="") if is_settled else found.kind

    @cached_property
    def kind(self) -> Kind | None:
        """Return the kind that is shown: of those that fit the question, the most usual one with a sound timing."""
        sound = [one for one in self.leaders if not one.is_doubted]
        return usual_kind(self.family, set(map(self.kind_of, sound or self.leaders)))

    def of_kind(self, candidates: Iterable[Found]) -> list[Found]:
        shown = self.kind
        return [
            one for one in candidates if shown and one.kind[:3] == shown[:3] and shown.bound in ("", one.kind.bound)
        ]

    @cached_property
    def rows(self) -> list[Described]:
        """Return each implementation's best sound timing, highest first."""
        rows = self.one_each(one for one in self.of_kind(self.leaders) if not one.is_doubted)
        return rows if self.query.releases == "all" else _newest_releases(rows)

    def speed(self, found: Found) -> tuple[bool, float]:
        """Return a sort key for timings of one kind on different GPUs, the higher the faster."""
        if self.is_one_size:
            return True, 1 / found.ns
        kind, gpu = found.kind, found.gpu
        _, teraflops = arithmetic_peak(gpu, PRECISIONS[kind.dtype].arithmetic)
        peaks = {"memory": gpu.gigabytes_per_second, "compute": teraflops, "links": gpu.link_gigabytes_per_second}
        return kind.bound == self.family.bound_of(kind.timed_pass), found.share * (peaks[kind.bound] or 0)

    def link(self, **changes: object) -> str:
        asked = self.query.model_dump(exclude_defaults=True, exclude={"against"})
        return family_path(self.family, **asked | changes)

    def parameters_of(self, kind: Kind) -> dict[str, str]:
        """Return the parameters that choose a kind, without those that a page would choose by itself."""
        variant = kind.variant if len(self.family.variants) > 1 else ""
        bound = "" if kind.bound == self.family.bound_of(kind.timed_pass) else kind.bound
        is_asked = self.wanted.detail and kind.dtype == self.wanted.kind.dtype
        return {
            "dtype": (is_asked and self.query.dtype) or kind.dtype,
            "pass": kind.timed_pass,
            "variant": variant,
            "bound": bound,
        }

    def one_each(self, candidates: Iterable[Found]) -> list[Described]:
        kept, taken = [], Counter[KnownGpu]()
        for one in candidates:
            taken[one.gpu] += 1
            if taken[one.gpu] <= MAX_TIMINGS_A_GPU:
                kept.append(one)
        rows: dict[object, Described] = {}
        for row in self.finder.describe(kept).values():
            rows.setdefault(row.implementation, row)
        return list(rows.values())

    def usual_at_other_sizes(self) -> Kind | None:
        """Return the most usual kind that fits the question but for its sizes."""
        wanted = self.wanted.without(*self.wanted.sizes)
        found = self.finder.leaders(wanted) if wanted.source or wanted.detail else self.at_any_size
        on_gpu = (one for one in found if not one.is_doubted and (not wanted.gpus or one.gpu in wanted.gpus))
        kinds = {one.kind._replace(bound=wanted.kind.bound) for one in on_gpu if wanted.kind.allows(one.kind)}
        return usual_kind(self.family, kinds)


def _newest_releases(rows: list[Described]) -> list[Described]:
    """Keep each library's newest release on each GPU, and the best known there whatever its release."""
    newest: dict[object, Version] = {}
    best: dict[KnownGpu, Described] = {}
    for row in rows:
        key, release = (row.source.slug, row.gpu, row.kernel.library), version_order(row.kernel.version)
        newest[key] = max(release, newest.get(key, release))
        best.setdefault(row.gpu, row)
    return [
        row
        for row in rows
        if row is best[row.gpu]
        or version_order(row.kernel.version) == newest[row.source.slug, row.gpu, row.kernel.library]
    ]
