"""Liger-Kernel's benchmark tables, from its release on the package index."""

import re
from collections.abc import Iterator
from pathlib import Path

from runs.evidence.families.base import Computation
from runs.importers.inputs import InputFile
from runs.importers.tables import liger
from runs.manifests import digest_of_bytes
from runs.site.sources.base import Advance, Fetched, Pin, RunSource
from runs.site.sources.benchmarks import KernelInfo, Timed
from runs.site.sources.curated.liger.kernels import REPOSITORY, kernel_of
from runs.site.sources.curated.liger.work import computation_of
from runs.site.sources.fetching import FetchFailed, with_retries
from runs.site.sources.fetching.package_index import download, files_in_archive

_TABLES = re.compile(rf"[^/]+/{liger.FOLDER}/(all_benchmark_data\w*\.csv)")
_BACK_TO_BACK = "megatron_cross_entropy"


class Liger(RunSource):
    slug = liger.SOURCE_SLUG
    name = "Liger-Kernel benchmarks"
    url = REPOSITORY
    attribution = "Liger-Kernel. Copyright 2024 LinkedIn Corporation."
    licence = "BSD-2-Clause"
    pinned_version = "0.8.5 sha256:4e8f8f611a8ad735c37c989410d09820bb08881f131851a3967c34baa7889d66"

    harness = liger.HARNESS

    def fetch(self, pin: Pin, folder: Path, advance: Advance) -> Iterator[Fetched]:
        version, sha256 = pin.release()
        archive = with_retries(lambda: download("liger-kernel", version, sha256, "sdist", folder, advance))
        files = files_in_archive(archive, _TABLES)
        if not files:
            raise FetchFailed(f"release {version} has no benchmark data")
        for name, content in sorted(files.items()):
            reading = liger.read_curated(InputFile.of(name, content), name, digest_of_bytes(content))
            yield Fetched(name, content, reading)

    def computation(self, timed: Timed) -> Computation | None:
        return computation_of(timed)

    def scope(self, operation: str) -> str | None:
        is_mlp = operation.removeprefix("tiled_") in ("swiglu", "geglu")
        return "This times a whole MLP: its three matrix products, and the activation." if is_mlp else None

    def clears_cache(self, timed: Timed) -> bool:
        return timed.operation != _BACK_TO_BACK

    def how_timed(self, operation: str) -> str:
        if operation == _BACK_TO_BACK:
            return "Calls back to back between CUDA events, with no flush."
        return "Triton’s do_bench: CUDA events around each call, with L2 flushed."

    def kernel(self, operation: str, implementation: str, stated: KernelInfo, version: str | None) -> KernelInfo:
        return kernel_of(operation, implementation, version) or stated


SOURCE = Liger()
