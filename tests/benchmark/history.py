"""An invented project with a long history, read and published as its uploads would be."""

import random
from collections.abc import Iterator

from runs.importers.base import Batch, Entry, ImportOptions
from runs.importers.files import read_file
from runs.importers.inputs import InputFile
from runs.site.catalog.publish import publish
from runs.site.projects.editing import ProjectDetails, save_project

SLUG = "synthetic-library"
WORKLOADS = 200
RUNS_PER_REVISION = 1000  # of the catalogue's, so that a million give a thousand revisions
LEAST_REVISIONS = 2


def add_synthetic_project(runs: int) -> None:
    save_project(SLUG, ProjectDetails("A synthetic library", "https://example.org/library", "MIT"), {})
    publish(_entries(max(runs // RUNS_PER_REVISION, LEAST_REVISIONS)))


def _entries(revisions: int) -> Iterator[Entry]:
    """Every tenth revision, five workloads get a third slower or faster."""
    chance, times = random.Random(0), [20.0 + number for number in range(WORKLOADS)]
    for revision in range(revisions):
        for number in chance.sample(range(WORKLOADS), 5 if revision % 10 == 9 else 0):
            times[number] *= chance.choice((0.75, 1.33))
        rows = (
            f"library_op{number // 20},library,NVIDIA L4,{256 * (1 + number % 20)},{us * chance.gauss(1, 0.01):.2f}\n"
            for number, us in enumerate(times)
        )
        file = InputFile.of("times.csv", "".join(["operation,implementation,gpu,n,time (us)\n", *rows]).encode())
        options = ImportOptions(SLUG, machine="CI", revision=chance.randbytes(20).hex())
        yield from (item for item in read_file(file, Batch([file], options))[1] if isinstance(item, Entry))
