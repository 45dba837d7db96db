"""Which of KernelBench's published timings were taken with a warm cache."""

from datetime import date

from runs.importers.kernelbench import upstream
from runs.importers.kernelbench.index import shipped_index
from runs.manifests.specs.run import SourceNative

FLUSHES_SINCE = date(2025, 12, 15)  # when KernelBench began to flush the L2 cache between trials


def predates_flush(native: SourceNative | None) -> bool:
    """Return whether a run is one of KernelBench's from a warm cache, which a slower time does not refute."""
    pinned = shipped_index().timing_files.get(native.benchmark or "") if native else None
    return bool(native and native.source == upstream.SLUG and pinned and pinned.changed_on < FLUSHES_SINCE)
