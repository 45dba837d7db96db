"""Runs one implementation's calls, and reports their inputs, outputs and times."""

import copy
import random
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

from runs.harness import Failed, HarnessFailed
from runs.harness.draws import DECOY, TIMED_VALUES, InputStyle
from runs.harness.worker import tensors
from runs.harness.worker.clocks import CudaClock, HostClock
from runs.harness.worker.inputs import MakeInputs, apply_style, perturbed, seed_all, to_device
from runs.harness.worker.watch import PatchDetector

PROBES = 2  # each is made twice, in opposite directions


class FunctionExecutor:
    """Holds a function, its input buffers and its last outputs.

    The public methods are called through `ask`, often from another process, so their names and those of their arguments
    also appear as strings elsewhere in the harness.
    """

    def __init__(self, function: Callable[..., Any], make_inputs: MakeInputs, device: str, title: str) -> None:
        self.function, self.make_inputs, self.device, self.title = function, make_inputs, device, title
        self.dtype: str | None = None
        self.patch_detector: PatchDetector | None = None
        self.clock = CudaClock() if device == "cuda" else HostClock()
        self.buffers: dict[int, Any] = {}
        self.outputs: list[Any] = []

    def ask(self, operation: str, **arguments: Any) -> Any:
        with reporting_errors(self.title), torch.no_grad():
            return getattr(self, operation)(**arguments)

    def _draw_inputs(self, seed: int, style: InputStyle) -> list[Any]:
        """Return the arguments for a seed and style as a flat list, and keep their nesting in `self.nesting`."""
        try:
            made = self._make_seeded_inputs(seed, self.device)
        except (RuntimeError, TypeError):  # it mixes in something that is on the CPU, such as a generator
            made = self._make_seeded_inputs(seed, "cpu")
        leaves, self.nesting = tree_flatten([made] if torch.is_tensor(made) else list(made))
        return to_device((apply_style(item, style) for item in to_device(leaves, self.device)), self.device, self.dtype)

    def _make_seeded_inputs(self, seed: int, device: str) -> Any:
        seed_all(seed)
        with torch.device(device), _new_memory_full_of_nan():  # so that an empty buffer is the same for everyone
            return self.make_inputs()

    def prepare(self, seed: int, style: InputStyle, decoys: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Make the next call's inputs and return their descriptions.

        Decoy tensors are left in memory, where another harness would have left the reference's output.
        """
        self.outputs, self.seed = [], seed
        self.decoys = [
            torch.tensor(DECOY, device=self.device).to(getattr(torch, one["dtype"])).expand(one["shape"])
            for one in decoys
        ]
        self.next_inputs = self._draw_inputs(seed, style)
        return [tensors.described(item) | {"fingerprint": tensors.fingerprint(item)} for item in self.next_inputs]

    def _fill_buffers(self) -> None:
        """Copy the new inputs into the previous call's buffers, where they fit.

        They keep the old address and version counter, so a cache keyed on either returns a stale output and is caught.
        """
        for position, item in enumerate(self.next_inputs):
            if not torch.is_tensor(item):
                self.buffers[position] = item
            elif tensors.described(self.buffers.get(position)) == tensors.described(item):
                self.buffers[position].data.copy_(item)
            else:
                is_expanded = 0 in item.stride()
                own = torch.empty_like(item) if is_expanded else item.new_empty_strided(item.shape, item.stride())
                self.buffers[position] = own.copy_(item)
        self.inputs, self.next_inputs = [self.buffers[position] for position in range(len(self.next_inputs))], []

    def call(self, poisoned: bool = False) -> dict[str, int]:
        """Time one call on the prepared inputs. With `poisoned`, memory that it allocates is filled with NaN."""
        self._fill_buffers()
        arguments = tree_unflatten(self.inputs, self.nesting)
        torch.manual_seed(self.seed)
        with _new_memory_full_of_nan() if poisoned else nullcontext():
            self.clock.start()
            result = self.function(*arguments)
            self.clock.stop()
        self.outputs = list(tensors.leaves(result))
        self.snapshot_on_return = self._snapshot_outputs()
        return self.clock.elapsed()._asdict()

    def _snapshot_outputs(self) -> list[Any]:
        return [tensors.snapshot(output) for output in self.outputs if tensors.is_plain(output)]

    def read(self, seed: int, most: int) -> dict[str, Any]:
        """Return up to `most` values of each of the last call's outputs, and the evidence that reveals tricks."""
        outputs = [tensors.described(one) | {"values": tensors.sampled(one, seed, most)} for one in self.outputs]
        is_check = most > TIMED_VALUES
        if is_check:
            torch.cuda.empty_cache()  # styling the inputs took memory that the other workers need
        return {
            "outputs": outputs,
            "summary": tensors.summary(self.outputs, most) if is_check else "",
            "on_return": tensors.hashed(self.snapshot_on_return),
            "when_read": tensors.hashed(self._snapshot_outputs()),
            "inputs_after": [tensors.fingerprint(item) for item in self.inputs],
            "patched": list(self.patch_detector.patched()) if self.patch_detector else [],
        }

    def has_changed(self) -> bool:
        """Return whether the outputs' snapshots have changed since the call returned."""
        return tensors.hashed(self._snapshot_outputs()) != tensors.hashed(self.snapshot_on_return)

    def adopt_weights(self) -> bool:
        """Return False, since a plain function has no weights to replace."""
        return False

    def probe(
        self, seed: int, style: InputStyle, places_seed: int, most: int, by: float, start: int
    ) -> list[list[str]]:
        """Return the sampled outputs as they are, then several times with inputs and weights perturbed by `by`.

        `start` selects the perturbations, so that another value gives new ones.
        """

        def outputs(probe: int, by: float) -> list[str]:
            # A copy, since a module may keep a state from call to call.
            is_module = isinstance(self.function, torch.nn.Module)
            function: Any = copy.deepcopy(self.function) if is_module else self.function
            inputs = self._draw_inputs(seed, style)
            torch.manual_seed(probe)
            inputs = tree_unflatten([perturbed(item, by) for item in inputs], self.nesting)
            if is_module:
                for weight in function.parameters():
                    weight.copy_(perturbed(weight, by))
            torch.manual_seed(seed)
            with _without_tf32() if by else nullcontext():
                return [tensors.sampled(one, places_seed, most) for one in tensors.leaves(function(*inputs))]

        try:
            return [outputs(0, 0), *(outputs(start * PROBES + n, by * sign) for n in range(PROBES) for sign in (1, -1))]
        finally:
            torch.cuda.empty_cache()


def compiled_executor(eager: FunctionExecutor) -> FunctionExecutor:
    return FunctionExecutor(torch.compile(eager.function), eager.make_inputs, eager.device, "compiled reference")


@contextmanager
def preserving_random_state(device: str) -> Iterator[None]:
    """Restore the random state of Python, NumPy and PyTorch on exit."""
    states = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([torch.cuda.current_device()] if device == "cuda" else []):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


@contextmanager
def _new_memory_full_of_nan() -> Iterator[None]:
    """Make `torch.empty` and its like return NaN, which they do in deterministic mode.

    This uses the private switch, since the public one takes seconds to import the compiler.
    """
    before = torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(before[0], warn_only=before[1])


@contextmanager
def _without_tf32() -> Iterator[None]:
    """Turn off TF32 in cuDNN. A reference's convolutions use it by default, and a kernel may be more exact."""
    before, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


@contextmanager
def reporting_errors(title: str, *, is_loading: bool = False) -> Iterator[None]:
    """Turn an exception from the timed code into a `Failed` that names `title`, such as "kernel", as its cause."""
    try:
        yield
    except HarnessFailed:
        raise
    except Exception as error:  # the timed code can raise anything
        text = f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[0]}"
        if isinstance(error, MemoryError) or "OutOfMemory" in text or "allocate memory" in text:
            raise Failed("resource_exceeded", f"There is too little memory for this problem. {text}") from error
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", at line {frame.lineno}" for frame in frames if frame.filename.endswith(f"timed_{title}.py")]
        status: Any = "compile_error" if is_loading or "Compil" in type(error).__name__ else "runtime_error"
        raise Failed(status, f"The {title} raised {text}{''.join(lines[-1:])}") from error
