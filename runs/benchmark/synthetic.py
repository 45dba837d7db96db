"""Invented timings of the real problems, so that the pages weigh what real ones do."""

import json
import random
from collections import defaultdict
from pathlib import Path

from runs.importers.kernelbench.checkout import TIMING_FOLDER
from runs.importers.kernelbench.index import shipped_index

_FILES = ("baseline_time_torch.json", "baseline_time_torch_compile_inductor_default.json")


def write_timing_files(folder: Path, runs: int) -> None:
    rng = random.Random(0)
    problems = list(shipped_index().problems)
    files: defaultdict[Path, defaultdict[str, dict[str, object]]] = defaultdict(lambda: defaultdict(dict))
    for number in range(runs):
        group, mode = divmod(number, len(_FILES))
        machine, problem = divmod(group, len(problems))
        level, name = problems[problem].split("/")
        mean = rng.uniform(5, 9)
        figures = {"mean": mean, "std": mean / 200, "min": mean * 0.98, "max": mean * 1.05}
        files[folder / TIMING_FOLDER / f"synthetic-{machine}" / _FILES[mode]][level][name] = {
            **{statistic: float(f"{value:.3g}") for statistic, value in figures.items()},
            "num_trials": 100,
            "hardware": "NVIDIA H100 PCIe",
        }
    for path, levels in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(levels))
