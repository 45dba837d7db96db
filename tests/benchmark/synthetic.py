"""An invented catalogue, skewed like a real one, as files for the real importers."""

import csv
import json
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from runs.importers.kernelbench.checkout import TIMING_FOLDER
from runs.importers.kernelbench.index import shipped_index

ROWS_PER_FILE = 10_000
LARGEST_GROUP = 5000
_FILES = ("baseline_time_torch.json", "baseline_time_torch_compile_inductor_default.json")
_KINDS = "rms_norm layer_norm softmax gemm attention cross_entropy swiglu rope conv2d embedding moe scan topk pool gelu"
_MANNERS = "fused tiled paged sparse grouped batched quantized chunked causal blockwise"
_GPUS = {
    "NVIDIA H100 80GB HBM3": "h100",
    "NVIDIA A100-SXM4-80GB": "a100",
    "NVIDIA B200": "b200",
    "NVIDIA GeForce RTX 4090": "4090",
    "NVIDIA L40S": "l40s",
    "AMD Instinct MI300X": "mi300x",
}
_PROVIDERS = ("torch", "triton", "cutlass", "liger", "tilelang")
_COLUMNS = (
    "kernel_name kernel_provider kernel_operation_mode metric_name metric_unit x_name x_label x_value y_value_50 "
    "y_value_20 y_value_80 extra_benchmark_config_str gpu_name timestamp"
)


@dataclass(frozen=True)
class Group:
    operation: str
    gpu: str
    timed_pass: str
    size: int
    runs: int

    def question(self, style: int) -> str:
        """One of the ways in which people ask for it. The last names a size that was not measured."""
        name, gpu = self.operation.replace("_", " "), _GPUS[self.gpu]
        return [
            f"{name} {gpu} {self.size} {self.timed_pass}",
            f"{self.operation} gpu:{gpu} hidden={self.size}",
            f"{name} bf16 {self.timed_pass}",
            f"{name} {gpu} H={self.size + 100}",
        ][style % 4]


def _split(runs: int) -> tuple[int, int]:
    """KernelBench's runs have the heaviest pages, so half of a small catalogue is those."""
    kernelbench = min(runs // 2, 10_000)
    return kernelbench, runs - kernelbench


def groups(runs: int) -> Iterator[Group]:
    """Most have two or three runs. One operation in a hundred is popular, and a few groups are very large."""
    rng, left = random.Random(0), _split(runs)[1]
    large = [min(LARGEST_GROUP, runs // 20)] * max(1, runs // 100_000)
    kinds, manners = _KINDS.split(), _MANNERS.split()
    for number in range(runs):
        kind = kinds[min(int(rng.expovariate(0.25)), len(kinds) - 1)]
        model = "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3))
        name = f"{rng.choice(manners)}_{kind}_{model}"
        gpus = rng.sample(list(_GPUS), 6 if number % 100 == 1 else 1)
        sizes = [512 << step for step in range(8 if number % 100 == 1 else 3 + (number % 2))]
        for gpu, timed_pass, size in product(gpus, ("forward", "backward"), sizes):
            count = min(left, large.pop() if large and size == 512 and timed_pass == "forward" else rng.choice((2, 3)))
            if count <= 0:
                return
            yield Group(name, gpu, timed_pass, size, count)
            left -= count


def questions(runs: int, count: int) -> list[str]:
    """All different, and fewer than `count` if the catalogue is too small for that."""
    asked = sorted({group.question(style) for group in groups(runs) for style in range(4)})
    return random.Random(0).sample(asked, min(count, len(asked)))


def broad_questions(count: int) -> list[str]:
    """With no operation's own name, so that each fits a good part of the catalogue."""
    parts = (_KINDS.split(), _GPUS.values(), ("forward", "backward", ""), ("512", "1024", "2048", "bf16"))
    asked = [" ".join(words) for words in product(*parts)]
    return random.Random(0).sample(asked, min(count, len(asked)))


def write_catalogue(folder: Path, runs: int) -> None:
    write_timing_files(folder, _split(runs)[0])
    rows = _rows(runs)
    for number in range(runs):
        if not (some := list(islice(rows, ROWS_PER_FILE))):
            return
        with (folder / f"synthetic-{number:03}.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows([_COLUMNS.split(), *some])


def _rows(runs: int) -> Iterator[list[object]]:
    rng, configuration = random.Random(0), json.dumps({"M": 2048, "dtype": "torch.bfloat16"})
    for group in groups(runs):
        for name in rng.sample(_PROVIDERS, group.runs) if group.runs < 5 else [f"entry_{n}" for n in range(group.runs)]:
            ms, day = group.size / 8000 * rng.uniform(1, 3), f"2026-{rng.randint(1, 9):02}-01 12:00:00"
            about = [group.operation, name, group.timed_pass, "speed", "ms", "H", "hidden size", group.size]
            yield [*about, ms, ms * 0.99, ms * 1.01, configuration, group.gpu, day]


def write_timing_files(folder: Path, runs: int) -> None:
    rng = random.Random(0)
    problems = list(shipped_index().problems)
    files: defaultdict[Path, defaultdict[str, dict[str, object]]] = defaultdict(lambda: defaultdict(dict))
    for number in range(runs):
        group, mode = divmod(number, len(_FILES))
        machine, problem = divmod(group, len(problems))
        level, name = problems[problem].split("/")
        mean = rng.uniform(50, 90)  # above every problem's floors
        figures = {"mean": mean, "std": mean / 200, "min": mean * 0.98, "max": mean * 1.05}
        files[folder / TIMING_FOLDER / f"synthetic-{machine}" / _FILES[mode]][level][name] = {
            **{statistic: float(f"{value:.3g}") for statistic, value in figures.items()},
            "num_trials": 100,
            "hardware": "NVIDIA H100 PCIe",
        }
    for path, levels in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(levels))
