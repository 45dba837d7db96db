"""Works out a comparison group's least work, family and limit. All of it is derived, and in no digest."""

from dataclasses import replace
from typing import Any, NamedTuple

from runs.evidence.families.base import Computation, Sizes
from runs.evidence.gpus import KnownGpu, l2_bytes, only_variant
from runs.evidence.limits import Limit, limit_of
from runs.site.sources import flashinfer, own_harness
from runs.site.sources.benchmarks import Benchmark, Timed, Unmapped
from runs.site.sources.curated import CURATED_SOURCES, survey_sources

IN_CACHE = "Its data fits in the GPU’s L2 cache, which is not known to have been flushed."


class MappedWork(NamedTuple):
    benchmark: str | None = None  # its slug
    computation: Computation | None = None
    limit: Limit | None = None
    gpu: KnownGpu | None = None
    scope: str | None = None  # what it times, where its name misleads


def benchmarks() -> dict[str, Benchmark]:
    """Return every known benchmark by its slug. The first that made a workload describes it."""
    return {
        own_harness.BENCHMARK.slug: own_harness.BENCHMARK,
        **CURATED_SOURCES,
        flashinfer.BENCHMARK.slug: flashinfer.BENCHMARK,
    }


def map_work(timed: Timed, gpu_name: str, gpu_count: int) -> MappedWork:
    """Return what the benchmark that made a workload says of it, and its limit on one GPU with known peaks."""
    if (benchmark := next((one for one in benchmarks().values() if one.made(timed)), None)) is None:
        return MappedWork()
    try:
        work = benchmark.computation(timed)
    except Unmapped:
        work = None
    if work is None or not all(0 <= size < 2**53 for size in work.sizes.values()):
        return MappedWork(scope=benchmark.scope(timed.operation))
    if not work.doubt and not benchmark.clears_cache(timed) and work.bytes <= l2_bytes(gpu_name):
        work = replace(work, doubt=IN_CACHE)
    gpu = only_variant(gpu_name) if gpu_count == 1 and work.bytes > 0 else None
    return MappedWork(benchmark.slug, work, limit_of(work, gpu), gpu)


def sizes_text(sizes: Sizes) -> str:
    """Return sizes as a group stores them, so that any one of them can be looked for: ` m=64 n=128 `."""
    return "".join(f" {name}={size}" for name, size in sizes.items()) + " "


def sizes_in(text: str) -> dict[str, int]:
    return {name: int(size) for name, _, size in (pair.partition("=") for pair in text.split())}


def family_columns(mapped: MappedWork, unit: str) -> dict[str, Any]:
    """Return the columns by which a family's page finds a group. A survey's timings are found in its own files."""
    work, limit, gpu = mapped.computation, mapped.limit, mapped.gpu
    if not (work and work.family and limit and gpu) or unit != "ns" or mapped.benchmark in survey_sources():
        texts = dict.fromkeys(("family", "family_gpu", "family_kind", "family_sizes"), "")
        return texts | {"limit_ns": None, "is_share_doubted": False}
    return {
        "family": work.family,
        "family_gpu": gpu.exact_name,
        "family_kind": f" {work.timed_pass} {work.variant} {work.dtype} {limit.bound} ",
        "family_sizes": sizes_text(work.sizes),
        "limit_ns": limit.ns,
        "is_share_doubted": bool(work.doubt),
    }
