"""Writes the file that `lookups.py` reads."""

import json
import math
import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from runs.evidence.doubts import Doubt
from runs.site.surveys.kernels import version_order
from runs.site.surveys.lookups import ABSENT, DOUBTED, LAYOUTS, array_name, other_columns
from runs.site.surveys.parquet import connect
from runs.site.surveys.tables import Table


def write_lookups(surveys: Iterable[tuple[Table, str, str]], path: Path) -> None:
    """Write the arrays of some surveys, each given as its table, its system and its file's path."""
    with closing(sqlite3.connect(path)) as file, connect("300MB", 2) as db, file:
        file.execute("PRAGMA page_size = 65536")  # a large array is read a page at a time
        file.execute("CREATE TABLE arrays (name TEXT PRIMARY KEY, about TEXT, times BLOB, variants BLOB)")
        for table, system, parquet in surveys:
            if table.name in LAYOUTS:
                file.executemany("INSERT INTO arrays VALUES (?, ?, ?, ?)", _arrays(db, table, system, parquet))


def _arrays(db: DuckDBPyConnection, table: Table, system: str, parquet: str) -> Iterator[tuple[Any, ...]]:
    """Yield a survey's arrays. Each cell has the fastest sound timing of the newest release that has one."""
    layout = LAYOUTS[table.name]
    versions = [
        version for (version,) in db.execute("SELECT DISTINCT version FROM read_parquet(?)", [parquet]).fetchall()
    ]
    # The queries' type is no key, so a row that only misnames it is sound here.
    sound = ["", Doubt.OTHER_TYPE.value] if "attn_dtype" in table.columns else [""]
    variant = f"json_array({', '.join(['version', 'kernel', 'share_caution', *other_columns(table)])})::VARCHAR"
    keys, axes = ", ".join(["framework", *layout.keys]), ", ".join(layout.axes)
    rows = (
        f"SELECT *, list_contains($2, set_aside) AS is_sound FROM read_parquet($1) WHERE {layout.rows} AND ns < {2**31}"
    )
    choice = f"(NOT is_sound, list_position($3, version), ns, {variant}, CASE WHEN is_sound THEN ns ELSE {DOUBTED} END)"
    cells = f"SELECT {keys}, {axes}, min({choice}) AS best FROM ({rows}) GROUP BY ALL"
    lists = ", ".join(f"list({name})" for name in ("best[5]", "best[4]", *layout.axes))
    newest_first = sorted(versions, key=lambda version: (version_order(version), version), reverse=True)
    sql = f"SELECT [{keys.replace(',', '::VARCHAR,')}::VARCHAR], {lists} FROM ({cells}) GROUP BY {keys}"
    found = db.execute(f"{sql} HAVING max(best[5]) > 0 ORDER BY {keys}", [parquet, sound, newest_first])
    while batch := found.fetchmany(20):
        for (framework, *key), times, variants, *places in batch:
            yield array_name(table.name, system, framework, key), *_packed(times, variants, places)


def _packed(times: list[int], variants: list[str], places: list[list[int]]) -> tuple[str, bytes, bytes]:
    """Return an array's description, its times and its cells' variants. `places` has each axis's size for each time."""
    sizes, listed = [sorted(set(own)) for own in places], sorted(set(variants))
    cells = [0] * len(times)
    for own, measured in zip(places, sizes, strict=True):
        number = {size: place for place, size in enumerate(measured)}
        cells = [cell * len(measured) + number[size] for cell, size in zip(cells, own, strict=True)]
    count, numbers = math.prod(map(len, sizes)), {variant: number for number, variant in enumerate(listed)}
    all_times, all_variants = array("i", [ABSENT]) * count, array("H", [0]) * count
    for cell, ns, variant in zip(cells, times, variants, strict=True):
        all_times[cell], all_variants[cell] = ns, numbers[variant]
    about = json.dumps([sizes, list(map(json.loads, listed))], separators=(",", ":"))
    return about, all_times.tobytes(), all_variants.tobytes()
