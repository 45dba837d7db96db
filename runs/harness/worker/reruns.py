"""Runs the reference again, untimed and on a copy, to learn its rounding, its work and its family."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from runs.harness.worker import tensors
from runs.harness.worker.families import recognise
from runs.harness.worker.inputs import CASTS, Inputs, perturb
from runs.harness.worker.modes import without_tf32
from runs.harness.worker.passes import Pass, backward_pass, forward_pass, trained_weights
from runs.harness.worker.products import ProductCounter

PROBES = 2  # each is made twice, in opposite directions
REDRAW_BY = 2**-6  # enough for every value to round another way, in bf16 too

Sampled = list[str]  # each output's values


@dataclass
class Reruns:
    function: Any
    draw_inputs: Callable[[], Inputs]
    seed: int
    backward: bool

    def _copy(self) -> Any:
        """Return a copy of a module, since it may keep a state from call to call."""
        return copy.deepcopy(self.function) if isinstance(self.function, torch.nn.Module) else self.function

    def _pass(self, probe: int = 0, by: float = 0, wide: Any = None) -> Pass:
        function, inputs = self._copy(), self.draw_inputs()
        is_module = isinstance(function, torch.nn.Module)
        torch.manual_seed(probe)
        perturb([*inputs.items, *(function.parameters() if is_module else ())], by)
        if wide:
            for item in (*inputs.items, *((*function.parameters(), *function.buffers()) if is_module else ())):
                if torch.is_tensor(item) and item.dtype in (*CASTS.values(), torch.float32):
                    item.data = item.data.to(wide)
        torch.manual_seed(self.seed)
        if self.backward:
            return backward_pass(function, inputs, trained_weights(function), self.seed, by)
        return forward_pass(function, inputs)

    def _sampled(self, places_seed: int, most: int, probe: int, by: float, wide: Any = None) -> Sampled:
        again = self._pass(probe, by, wide)
        return [tensors.sampled(one, places_seed, most) for one in again.outputs(again.run())]

    def perturbed(self, places_seed: int, most: int, by: float, start: int) -> list[Sampled]:
        """Return the outputs as they are, then several times with inputs and weights perturbed by `by`.

        `start` selects the perturbations, so that another value gives new ones.
        """
        probes = [(0, 0.0), *((start * PROBES + n, by * sign) for n in range(PROBES) for sign in (1, -1))]
        return [self._sampled(places_seed, most, *probe) for probe in probes]

    def widened(self, places_seed: int, most: int, pairs: int, dtype: str) -> list[Sampled]:
        """Return the outputs as they are and then in `dtype` with no TF32, for these inputs and others near them."""
        found = []
        for probe in range(pairs):
            given = places_seed, most, probe, REDRAW_BY if probe else 0
            found.append(self._sampled(*given))
            with without_tf32():
                found.append(self._sampled(*given, getattr(torch, dtype)))
        return found

    def work(self) -> dict[str, int]:
        """Return the FLOPs of the pass's products, and the bytes of its tensors if it surely reads them all."""
        again = self._pass()
        with ProductCounter() as counter:
            outputs = again.outputs(again.run())
        has_indices = any(torch.is_tensor(one) and not one.is_floating_point() for one in again.inputs)
        read = [] if has_indices else [*again.inputs, *trained_weights(self.function).values()]
        return {**counter.flops, "bytes": tensors.byte_count([*read, *outputs])}

    def family(self, slug: str) -> dict[str, Any]:
        return recognise(slug, self._copy(), self.draw_inputs()).model_dump()
