"""nvbench's CSV, which gives the same groups as its JSON."""

import re
from collections.abc import Iterator
from itertools import islice

from runs.importers.base import Batch, Reading, Skipped
from runs.importers.inputs import InputFile
from runs.importers.nvbench import harness_for
from runs.importers.tables.numbers import NumericCell
from runs.importers.tables.reading import read_table
from runs.importers.tables.roles import Role
from runs.importers.tables.rows import Layout, Row
from runs.importers.tables.sheet import find_header, fit_to_width, has_columns, header_of, headings_in, key_of, place_of
from runs.importers.tables.table import Table

FORMAT = "nvbench-csv"
DESCRIPTION = "nvbench CSV"
PARSER_VERSION = "nvbench-csv/1"

_IS_HEADER = has_columns("Benchmark", "Device", "Device Name", "Skipped")
_SUMMARY = re.compile(r"(?i)samples|noise|bwutil|.*\((sec|bytes|bytes/sec|elem/sec|pow2)\)")
_ROLES = {"Benchmark": Role.OPERATION, "Device Name": Role.GPU, "Samples": Role.SAMPLES}
_MEAN, _STD = "Mean (sec)", "Std (sec)"


def recognises(file: InputFile) -> bool:
    return find_header(file, _IS_HEADER) is not None


def read(file: InputFile, batch: Batch) -> Reading:
    layout, header = header_of(file, _IS_HEADER, "the columns Benchmark, Device, Device Name and Skipped")
    skipped: list[Skipped] = []
    table = Table(_states(layout, header, skipped), batch, layout.delimiter)
    yield from skipped
    if table.records:
        table.learn(table.records)
        # One model in two slots is two set-ups.
        slots = {(record.text("Device"), record.text("Device Name")) for record in table.records}
        roles = _ROLES | {"Device": Role.PROTOCOL if len(slots) > len({name for _, name in slots}) else Role.IGNORED}
        known = {name: roles.get(name, Role.SETTING) for name in table.headings} | {_MEAN: Role.MEAN, _STD: Role.STD}
        yield from read_table(table, batch, harness_for(batch.origin(file, PARSER_VERSION), batch), known)


def _states(layout: Layout, header: Row, skipped: list[Skipped]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the place and cells of each timed benchmark state, and add the other rows to `skipped`."""
    headings, axes = headings_in(header), None
    keys = list(map(key_of, headings))
    flag, time = keys.index("skipped"), keys.index("gputimesec") if "gputimesec" in keys else None
    for row in islice((row for row in layout.rows() if row.number >= header.number), 1, None):
        where, cells = place_of(row, layout), fit_to_width(row, layout, len(headings))
        if isinstance(cells, Skipped):
            skipped.append(cells)
        elif headings_in(row) == headings:
            continue
        elif cells[flag].lower() == "yes":
            skipped.append(Skipped(where, "nvbench skipped it"))
        elif time is None or not cells[time]:
            skipped.append(Skipped(where, "it has no cold GPU time; batch and CPU-only times are not imported"))
        else:
            # A column is added when it is first filled, so a later benchmark's axes come after the first's summaries.
            late = [at for at in range(flag + 1, len(keys)) if not cells[at]]
            axes = (
                axes
                or [
                    at
                    for at in (*range(keys.index("devicename") + 1, flag), *late)
                    if not _SUMMARY.fullmatch(headings[at])
                ]
                or [-1]
            )
            state = {name: cells[keys.index(key_of(name))] for name in ("Benchmark", "Device", "Device Name")}
            state |= {headings[at]: cells[at] for at in axes if at >= 0} | {_MEAN: cells[time]}
            state["Samples"] = next((cells[at] for at in reversed(range(time)) if keys[at] == "samples"), "")
            try:
                noise = float(cells[time + 1].replace(",", ".")) if keys[time + 1 : time + 2] == ["noise"] else None
                state[_STD] = (
                    NumericCell(f"{noise * float(cells[time].replace(',', '.')):.6e}") if noise is not None else ""
                )
            except ValueError:
                state[_STD] = ""
            yield where, state
