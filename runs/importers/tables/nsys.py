"""Nsight Systems' summary of kernels, `cuda_gpu_kern_sum`, as CSV or as `nsys stats` prints it."""

from runs.importers.base import Batch, Reading
from runs.importers.fitting import MAX_NAME_LENGTH, RunBuilder
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.tables.reading import read_table
from runs.importers.tables.roles import Role, parse_column_answer
from runs.importers.tables.rows import Row
from runs.importers.tables.sheet import find_header, key_of
from runs.importers.tables.table import Table
from runs.manifests import digest_of

FORMAT = "nsys"
DESCRIPTION = "Nsight Systems' kernel summary"
PARSER_VERSION = "nsys/1"

_METHOD = "Each kernel's time on the GPU under the profiler, over all of its launches, whatever their sizes."
_STATISTICS = {
    "avg": Role.MEAN,
    "ave": Role.MEAN,
    "med": Role.MEDIAN,
    "min": Role.MIN,
    "max": Role.MAX,
    "std": Role.STD,
}
_OTHERS = {"name": Role.OPERATION, "instances": Role.SAMPLES, "gridxyz": Role.SETTING, "blockxyz": Role.SETTING}


def _is_summary(row: Row, following: list[str]) -> bool:
    """Return whether the row is the header of any summary: of kernels, API calls, ranges or copies."""
    keys = list(map(key_of, row.cells))
    return (
        any(key.startswith("totaltime") for key in keys) and "time" in keys and any("%" in cell for cell in row.cells)
    )


def _is_of_kernels(row: Row, following: list[str]) -> bool:
    return _is_summary(row, following) and {"instances", "name"} <= set(map(key_of, row.cells))


def recognises(file: InputFile) -> bool:
    return find_header(file, _is_summary) is not None


def read(file: InputFile, batch: Batch) -> Reading:
    if not find_header(file, _is_of_kernels):
        raise UnreadableFile("it is an Nsight Systems summary, but not of kernels; give the report cuda_gpu_kern_sum")
    table = Table.in_file(file, batch, _is_of_kernels, "the columns Instances and Name")
    known = {
        name: _OTHERS.get(key_of(name)) or _STATISTICS.get(key_of(name)[:3], Role.IGNORED) for name in table.headings
    }
    if any(parse_column_answer(answer)[1] is Role.IMPLEMENTATION for answer in batch.options.columns):
        # Implementations launch different grids, so the grid is not part of the workload.
        known = {name: Role.TUNING if role is Role.SETTING else role for name, role in known.items()}
    # Releases before 2021 name no unit.
    table.headings = [
        f"{name} (ns)" if known[name] in _STATISTICS.values() and "(" not in name else name for name in known
    ]
    place = table.index("name") or 0
    for record in table.records:
        if len(name := record.cells[place]) > MAX_NAME_LENGTH:  # templates make them long
            record.cells[place] = f"{name[: MAX_NAME_LENGTH - 20]}… {digest_of(name)[7:15]}"
    origin = batch.origin(file, PARSER_VERSION)
    harness = RunBuilder("Nsight Systems", _METHOD, "median", origin, batch.options.machine, timer="profiler")
    return read_table(table, batch, harness, dict(zip(table.headings, known.values(), strict=True)))
