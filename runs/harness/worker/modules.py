"""Loads and runs a problem's `Model` or a kernel's `ModelNew`, from code in KernelBench's form."""

import re
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import torch

from runs.harness import Failed
from runs.harness.worker.executor import FunctionExecutor, reporting_errors
from runs.harness.worker.inputs import CASTS, seed_all, to_device
from runs.harness.worker.watch import PatchDetector

SEED = 42


def _import_code(title: str, code: str, *names: str) -> Any:
    """Import the code as a module, and check that it defines `names`.

    It is written to a file first, since Triton reads a kernel's source.
    """
    path = Path(f"timed_{title}.py").resolve()
    path.write_text(code, "utf-8")
    spec = spec_from_file_location(path.stem, path)
    assert spec
    assert spec.loader
    module = sys.modules[path.stem] = module_from_spec(spec)
    with reporting_errors(title, is_loading=True):
        spec.loader.exec_module(module)
    if missing := [name for name in names if not callable(getattr(module, name, None))]:
        raise Failed("compile_error", f"The {title} does not define {' or '.join(missing)}.")
    return module


def _has_dropout(model: Any) -> bool:
    rates = (
        getattr(part, name, 0)
        for part in model.modules()
        for name in ("p", "dropout")
        if _may_be_dropout_rate(part, name)
    )
    return any(isinstance(rate, float) and rate > 0 for rate in rates)


def _may_be_dropout_rate(part: Any, name: str) -> bool:
    """Return whether a submodule's attribute of that name may be a dropout rate."""
    return name == "dropout" or "Dropout" in type(part).__name__  # a norm has a `p` too


class ModuleExecutor(FunctionExecutor):
    """Runs the kernel's `ModelNew` if a kernel is given, and otherwise the problem's `Model`."""

    def __init__(
        self, problem: str, kernel: str | None, device: str, dtype: str | None, compiled: dict[str, str] | None
    ) -> None:
        seed_all(SEED)  # a problem may draw a constant as it loads
        self.problem = _import_code("problem", problem, "Model", "get_inputs", "get_init_inputs")
        super().__init__(self.problem.Model, self.problem.get_inputs, device, "kernel" if kernel else "problem")
        self.dtype = dtype
        with reporting_errors("problem"):
            self.model = self._build_model(self.problem.Model)
        # Two models draw different random numbers, so they cannot be compared with dropout on.
        self.has_dropout = _has_dropout(self.model) or bool(re.search(r"\.dropout\w*\(.*training", problem))
        if kernel:
            self.weights = {name: weight.cpu() for name, weight in self.model.state_dict().items()}
            self.patch_detector = PatchDetector([self.problem])
            with reporting_errors("kernel", is_loading=True):
                self.model = self._build_model(_import_code("kernel", kernel, "ModelNew").ModelNew)
        self.training_modes = {part: part.training for part in self.model.modules()}
        if self.has_dropout:
            self.model.eval()
        self.function = self.model if compiled is None else torch.compile(self.model, **compiled)

    def _build_model(self, model_class: Any) -> Any:
        seed_all(SEED)
        model = model_class(*to_device(self.problem.get_init_inputs(), self.device))
        if not isinstance(model, torch.nn.Module):
            raise Failed("compile_error", f"{model_class.__name__} is not a torch.nn.Module.")
        return model.to(self.device, CASTS.get(self.dtype or ""))

    def adopt_weights(self) -> bool:
        """Copy in the reference's weights by name, and return whether any differed.

        This is for a kernel that creates its layers in another order, and so gets other weights from the same seed.
        """
        differing = [
            (own, theirs)
            for name, own in self.model.named_parameters()
            if (theirs := self.weights.get(name)) is not None
            and own.shape == theirs.shape
            and not torch.equal(own.cpu(), theirs.to(own.dtype))
        ]
        for own, theirs in differing:
            own.copy_(theirs)
        return bool(differing)

    def trials(self, count: int, with_dropout: bool) -> list[int]:
        """Return the times of `count` calls on one set of inputs made on the CPU, as KernelBench times baselines."""
        self.buffers, self.inputs, self.outputs = {}, [], []
        if with_dropout:
            for part, mode in self.training_modes.items():
                part.training = mode
        seed_all(SEED)
        inputs, times = to_device(self.problem.get_inputs(), self.device, self.dtype), []
        for _ in range(count):
            self.clock.start()
            self.function(*inputs)
            self.clock.stop()
            times.append(self.clock.elapsed().ns)
        return times
