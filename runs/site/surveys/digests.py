"""Computes a timing's digest from text templates, hundreds of times faster than by building its manifests.

A template is a manifest's bytes with gaps for what a row fills in. The gaps are written `{0}`, which Python's
`str.format` and DuckDB's `format` both read.
"""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

from runs.manifests import Manifest, digest_of_bytes
from runs.site.surveys.kernels import Kernel
from runs.site.surveys.tables import Table, Workload
from runs.site.surveys.timings import Grid, TimingRow, entry_of, key_of, subject_of

# An index's key is this many hex digits of a digest. Few timings share one, and those are told apart afterwards.
KEY_DIGITS = 8
_MARK = 7_777_777_000_000  # placeholders start here, since no manifest has such a number otherwise


def _marked(table: Table, types: Workload) -> Workload:
    """Return a workload of these types with a distinct placeholder for each size."""
    return (*types, *(_MARK + 100 + place for place in range(len(table.sizes))))


def _with_gaps(manifest: Manifest, marks: Iterable[object]) -> str:
    """Return the manifest as a format string, with a numbered gap in place of each mark."""
    text = manifest.canonical.decode().replace("{", "{{").replace("}", "}}")
    for place, mark in enumerate(marks):
        text = text.replace(str(mark), f"{{{place}}}")
    return text


def _workload_template(grid: Grid, types: Workload) -> str:
    """Return the workload's manifest, with gaps for its sizes."""
    workload = _marked(grid.table, types)
    return _with_gaps(subject_of(grid.source, grid.table, workload).workload, workload[len(types) :])


@lru_cache(maxsize=2048)
def templates(grid: Grid, types: Workload, kernel: Kernel, repeats: int) -> tuple[str, str]:
    """Return the templates of the workload's manifest and the run's.

    The run's gaps take the workload's hex digest, its key, and the mean, minimum and maximum times.
    """
    minimum, mean, maximum = _MARK, _MARK + 1, _MARK + 2
    times = [minimum if place == 0 else maximum for place in range(repeats)]
    row = TimingRow(_marked(grid.table, types), kernel, mean, times)
    entry = entry_of(grid, row)
    marks = (entry.subject.workload.digest[7:], key_of(row.workload), mean, minimum, maximum)
    return _workload_template(grid, types), _with_gaps(entry.run, marks)


def digest_of_row(grid: Grid, row: TimingRow) -> str:
    first_size, times = len(grid.table.types), row.repeats or [row.ns]
    workload, run = templates(grid, row.workload[:first_size], row.kernel, len(row.repeats))
    digits = hashlib.sha256(workload.format(*row.workload[first_size:]).encode()).hexdigest()
    return digest_of_bytes(run.format(digits, key_of(row.workload), row.ns, min(times), max(times)).encode())
