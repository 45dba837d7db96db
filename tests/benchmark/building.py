"""Fills the throwaway site through the real `import`, and measures what that costs."""

import os
import subprocess
import sys
import time
from pathlib import Path

from runs.importers.base import Batch, Entry, ImportOptions
from runs.importers.files import find_files, read_file
from runs.importers.inputs import InputFile
from tests.support.throwaway import SiteFailed, ThrowawaySite

PARSED_FILES = 3  # of each format
DTYPE = "fp32"  # of the KernelBench files. The tables state their own.
# It names no module, since the site may be another release's.
HOLDS_A_SITE = "print(Source.objects.exists() or User.objects.exists())"


def timed_import(site: ThrowawaySite, folder: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    site.command("migrate")
    if site.command("shell", "-v0", "-c", HOLDS_A_SITE).strip() != "False":
        raise SiteFailed("That database holds a site. The benchmark needs an empty one.")
    command = [*site.program, "import", str(folder), "--source", "synthetic", "--dtype", DTYPE]
    start = time.perf_counter()
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SiteFailed("The import failed.")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6)


def parsing_seconds(folder: Path) -> float:
    """Only reading, checking and hashing the manifests, scaled by size from the first few files of each format."""
    total = 0.0
    for suffix in (".json", ".csv"):
        files = [InputFile.at(path) for path in find_files(folder) if path.suffix == suffix]
        start = time.perf_counter()
        for file in files[:PARSED_FILES]:
            for item in read_file(file, Batch([file], ImportOptions("synthetic", dtype=DTYPE)))[1]:
                assert not isinstance(item, Entry) or item.run.digest
        share = sum(file.size for file in files[:PARSED_FILES]) / sum(file.size for file in files)
        total += (time.perf_counter() - start) / share
    return total
