"""Runs the problem's code, in a process of its own: `python child.py FOLDER`. It imports nothing of the project's."""

import importlib.util
import json
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

SEED = 42
FLUSH_BYTES = 256 * 2**20  # more than any GPU's L2 cache
# Of each value, and of the largest: compiled code reorders sums, and convolutions may use TF32.
TOLERANCE = 1e-2


class Unfit(Exception):
    pass


def _torch(device: str) -> Any:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        raise Unfit('PyTorch is not installed. In the project\'s folder, run: pip install ".[runner]"') from None
    if device == "cuda" and not torch.cuda.is_available():
        raise Unfit(f"PyTorch {torch.__version__} finds no CUDA GPU. Use --device cpu to time on the processor.")
    return torch


def _describe(torch: Any, device: str) -> dict[str, Any]:
    system = {"torch": str(torch.__version__), "system": platform.system(), "device": device}
    if device == "cpu":
        name = platform.processor()
        with suppress(OSError, StopIteration):
            lines = Path("/proc/cpuinfo").read_text().splitlines()
            name = next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
        return system | {"name": name, "architecture": platform.machine()}
    gpu, driver = torch.cuda.get_device_properties(torch.cuda.current_device()), None
    with suppress(OSError, subprocess.SubprocessError, IndexError):
        command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
        driver = subprocess.check_output(command, text=True, timeout=30).split()[0]
    return system | {
        "name": gpu.name,
        "architecture": gpu.gcnArchName.partition(":")[0] if torch.version.hip else f"sm_{gpu.major}{gpu.minor}",
        "driver": driver,
        "cuda": torch.version.cuda,
        "tf32": {"matmul": torch.backends.cuda.matmul.allow_tf32, "cudnn": torch.backends.cudnn.allow_tf32},
    }


def _trial(torch: Any, device: str, call: Callable[[], Any]) -> Callable[[], int]:
    def on_cpu() -> int:
        start = time.perf_counter_ns()
        call()
        return time.perf_counter_ns() - start

    if device == "cpu":
        return on_cpu
    flush = torch.empty(FLUSH_BYTES, dtype=torch.int8, device=device)

    def on_gpu() -> int:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda.synchronize()
        flush.zero_()
        start.record()
        call()
        end.record()
        torch.cuda.synchronize()
        return round(float(start.elapsed_time(end)) * 1e6)

    return on_gpu


def _largest_error(torch: Any, expected: Any, actual: Any) -> float:
    if isinstance(expected, tuple | list):
        return max(_largest_error(torch, *pair) for pair in zip(expected, actual, strict=True))
    if expected.shape != actual.shape:
        raise Unfit("The compiled output has another shape than the eager one, so it was not timed.")
    error = 0.0
    # In pieces, since an output can take a good part of the GPU's memory.
    for one, other in zip(expected.flatten().split(2**26), actual.flatten().split(2**26), strict=True):
        one, other = one.double(), other.double()
        scale = one.nan_to_num(0, 0, 0).abs().max().item()
        error = max(error, (one - other).nan_to_num(0, 0, 0).abs().max().item())
        if not torch.allclose(other, one, rtol=TOLERANCE, atol=TOLERANCE * scale, equal_nan=True):
            raise Unfit(f"The compiled output differs from the eager one by {error:.3g}, so it was not timed.")
    return error


def _against_eager(torch: Any, model: Any, compiled: Any, inputs: list[Any]) -> float:
    """Compiled code draws other random numbers, so a model with dropout is checked with that turned off."""
    is_random = any(
        getattr(module, "p", 0) or getattr(module, "dropout", 0)
        for module in model.modules()
        if not any(module.children())
    )
    model.train(not is_random)
    expected = model(*[item.clone() if isinstance(item, torch.Tensor) else item for item in inputs])
    error = _largest_error(torch, expected, compiled(*inputs))
    model.train()
    return error


def _measure(torch: Any, folder: Path, order: dict[str, Any]) -> dict[str, Any]:
    spec = importlib.util.spec_from_file_location("problem", folder / "problem.py")
    assert spec
    assert spec.loader
    problem = sys.modules["problem"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(problem)
    device = order["device"]

    def seeded(make: Callable[[], list[Any]]) -> list[Any]:
        torch.manual_seed(SEED)
        return [item.to(device) if isinstance(item, torch.Tensor) else item for item in make()]

    model = problem.Model(*seeded(problem.get_init_inputs)).to(device)
    inputs, error = seeded(problem.get_inputs), None
    if order["compile"] is not None:
        compiled = torch.compile(model, **order["compile"])
        error, model = _against_eager(torch, model, compiled, inputs), compiled
    trial = _trial(torch, device, lambda: model(*inputs))
    samples = [max(trial(), 1) for _ in range(order["warm_up"] + order["trials"])]
    return {"samples": samples[order["warm_up"] :], "error": error}


def _cause(error: BaseException) -> str:
    text = f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[0]}"
    is_memory = isinstance(error, MemoryError) or "OutOfMemory" in text or "allocate memory" in text
    return f"There is too little memory for this problem. {text}" if is_memory else f"The problem raised {text}"


def main(folder: Path) -> None:
    order = json.loads((folder / "order.json").read_text())
    try:
        torch = _torch(order["device"])
        outcome: dict[str, Any] = {"machine": _describe(torch, order["device"])}
        if order["trials"]:
            with torch.no_grad():
                outcome |= _measure(torch, folder, order)
    except Unfit as error:
        outcome = {"failure": str(error)}
    except Exception as error:  # the problem's own code can raise anything
        outcome = {"failure": _cause(error)}
    (folder / "result.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
