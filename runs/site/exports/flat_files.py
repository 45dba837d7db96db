"""Every public run as one row, in CSV or Parquet. Rows go through a file, so memory does not grow with them."""

import shutil
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, get_args, get_type_hints

from django.utils import timezone
from pydantic_core import to_json

from runs.importers.compression import zstd
from runs.site.batches import batches, iterate_by_pk
from runs.site.catalog.queries import RUNS_WITH_RELATED
from runs.site.exports.flat_rows import FlatRun, flat_runs
from runs.site.surveys.parquet import connect
from runs.text.tables import as_csv

_SQL_TYPES = {str: "VARCHAR", float: "DOUBLE", int: "BIGINT", datetime: "TIMESTAMPTZ"}
COLUMN_TYPES = {name: _SQL_TYPES[(get_args(kind) or [kind])[0]] for name, kind in get_type_hints(FlatRun).items()}
COLUMN_TYPES["exported_at"] = "TIMESTAMPTZ"
_PUBLIC_RUNS = RUNS_WITH_RELATED.public().defer("canonical", "metadata")


def _rows(advance: Callable[[int], None]) -> Iterator[list[tuple[str | float | datetime | None, ...]]]:
    """Yield the public runs as batches of flat rows, each ending with the time of the export."""
    now = timezone.now()
    for runs in batches(iterate_by_pk(_PUBLIC_RUNS)):
        yield [(*run, now) for run in flat_runs(runs)]
        advance(len(runs))


def write_csv(stream: IO[bytes], advance: Callable[[int], None]) -> int:
    """Write the public runs to the stream as CSV, and return how many there are."""
    stream.write(as_csv([list(COLUMN_TYPES)]).encode())
    count = 0
    for rows in _rows(advance):
        stream.write(as_csv(rows).encode())
        count += len(rows)
    return count


def write_parquet(stream: IO[bytes], advance: Callable[[int], None]) -> int:
    """Write the public runs to the stream as Parquet, and return how many there are."""
    with TemporaryDirectory() as folder:
        given, made, count = Path(folder, "runs.jsonl.zst"), Path(folder, "runs.parquet"), 0
        with zstd.open(given, "wb") as lines:
            for rows in _rows(advance):
                lines.write(b"".join(to_json(dict(zip(COLUMN_TYPES, row, strict=True))) + b"\n" for row in rows))
                count += len(rows)
        with connect("256MB", 1, folder) as database:
            rows_given = "FROM read_json($1, format = 'newline_delimited', columns = $3)"
            options = "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 32768"
            database.execute(f"COPY ({rows_given}) TO $2 ({options})", [str(given), str(made), COLUMN_TYPES])
        with made.open("rb") as parquet:
            shutil.copyfileobj(parquet, stream)
    return count
