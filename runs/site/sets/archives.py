"""A version of a result set as files: the zip that `runs.importers.set_archives` reads, and the list of its runs."""

import zipfile
from collections.abc import Callable, Iterator
from typing import IO

from pydantic_core import to_json

from kernelindex.web.flattening import flatten_rows, with_header
from runs.importers.facts import RunFacts
from runs.importers.set_archives import CATALOGUE, MANIFEST, TABLE, artifact_name
from runs.site.batches import batches
from runs.site.catalog.queries import RUNS_WITH_RELATED
from runs.site.exports.catalogue import export_lines
from runs.site.exports.flat_rows import FlatRun, flat_runs
from runs.site.models import Artifact, SetVersion
from runs.site.sets.collected import CollectedRun, collect_in_order
from runs.text.tables import as_csv


def manifest_text(version: SetVersion) -> bytes:
    return to_json(version.manifest.as_json(), indent=2) + b"\n"


def _collected(version: SetVersion, advance: Callable[[int], None]) -> Iterator[CollectedRun]:
    for some in batches(version.members.order_by("pk").values_list("run", flat=True)):
        yield from collect_in_order(some)
        advance(len(some))


def write_runs(version: SetVersion, stream: IO[bytes], advance: Callable[[int], None]) -> int:
    """Write the `runs` list of a version's JSON, and return how many runs there are."""
    runs = list(_collected(version, advance))
    stream.write(to_json(runs))
    return len(runs)


def write_table(version: SetVersion, stream: IO[bytes], advance: Callable[[int], None]) -> int:
    """Write a version's table of runs as CSV, and return how many runs there are."""
    runs = [run.model_dump(mode="json") for run in _collected(version, advance)]
    stream.write(as_csv(with_header(list(flatten_rows({"runs": runs}, ["runs"])))).encode())
    return len(runs)


def write_archive(version: SetVersion, stream: IO[bytes], advance: Callable[[int], None]) -> int:
    """Write a version's zip archive, and return how many runs its table has.

    A withdrawn source's runs are left out. A run's successor is included, so that the correction travels with it.
    """
    members = list(version.members.order_by("pk").values_list("run", flat=True))
    rows, ids = list[FlatRun](), set[int]()
    files: dict[str, bool] = {}  # whether each artifact is code, by its digest
    for some in batches(members):
        found = RUNS_WITH_RELATED.public().in_bulk(some)
        runs = [found[pk] for pk in some if pk in found]
        rows += flat_runs(runs)
        advance(len(runs))
        for run in runs:
            ids.update(filter(None, (run.pk, run.replaced_by_id, run.superseded_by_id)))
            has_code = RunFacts.model_validate_json(run.facts).has_code
            files |= {run.samples_digest: False, (has_code and run.copy.code_digest) or "": True}
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MANIFEST, manifest_text(version))
        archive.writestr(TABLE, as_csv([FlatRun._fields, *rows]))
        with archive.open(CATALOGUE, "w") as catalogue:
            catalogue.writelines(export_lines(sorted(ids)))
        for held in (one for some in batches(files) for one in Artifact.objects.filter(digest__in=some)):
            archive.write(held.file.path, f"artifacts/{artifact_name(held.digest, is_code=files[held.digest])}")
    return len(rows)
