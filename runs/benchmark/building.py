"""Fills the throwaway site through the real `import`, and measures what that costs."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from runs.benchmark.site import SiteFailed, ThrowawaySite
from runs.benchmark.synthetic import write_catalogue
from runs.importers.base import Batch, Entry, ImportOptions
from runs.importers.files import find_files, read_file
from runs.importers.inputs import InputFile

PARSED_FILES = 3  # of each format


@dataclass(frozen=True)
class ImportCost:
    seconds: float
    parsing_seconds: float  # only reading, checking and hashing the same manifests
    peak_megabytes: float


def build(site: ThrowawaySite, folder: Path, runs: int) -> ImportCost:
    site.command("migrate")
    if not site.inside("is_empty()"):
        raise SiteFailed("That database holds a site. The benchmark needs an empty one.")
    write_catalogue(folder, runs)
    command, start = [*site.program, "import", str(folder), "--source", "synthetic"], time.perf_counter()
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SiteFailed("The import failed.")
    site.inside(f"finish({runs})")
    return ImportCost(seconds, _parsing_seconds(folder), usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6))


def _parsing_seconds(folder: Path) -> float:
    """Scaled by size from the first few files of each format."""
    total = 0.0
    for suffix in (".json", ".csv"):
        files = [InputFile.at(path) for path in find_files(folder) if path.suffix == suffix]
        start = time.perf_counter()
        for file in files[:PARSED_FILES]:
            for item in read_file(file, Batch([file], ImportOptions("synthetic")))[1]:
                assert not isinstance(item, Entry) or item.run.digest
        share = sum(file.size for file in files[:PARSED_FILES]) / sum(file.size for file in files)
        total += (time.perf_counter() - start) / share
    return total
