"""A problem's inputs for one seed and style."""

import random
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch

from runs.harness.draws import InputStyle

CASTS = {"fp16": torch.float16, "bf16": torch.bfloat16}
LARGE_RMS = 8  # an exponential of such values still fits fp32
SMALL_SCALE = 1 / 64

MakeInputs = Callable[[], Iterable[Any]]


def seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def to_device(items: Iterable[Any], device: str, dtype: str | None = None) -> list[Any]:
    """Move the tensors to the device. As in KernelBench, only fp32 tensors are cast to `dtype`."""
    cast = CASTS.get(dtype or "")
    return [
        item.detach().to(device, cast if item.dtype == torch.float32 else None) if torch.is_tensor(item) else item
        for item in items
    ]


def is_real_valued(item: Any) -> bool:
    """Return whether it is a float tensor, of 16 bits or more, with any fractional value.

    Whole numbers are labels, masks or indices, whatever their dtype, and mean nothing once changed.
    """
    is_float = torch.is_tensor(item) and item.is_floating_point() and item.element_size() > 1
    return bool(is_float and item.frac().nan_to_num_(0).any())


def apply_style(item: Any, style: InputStyle) -> Any:
    """Return an input with the signs and scale of that style. One that is not real-valued is returned as it is."""
    if style == InputStyle.AS_WRITTEN or not is_real_valued(item):
        return item
    if style == InputStyle.NEGATIVE:
        return item.abs().neg_()
    # The sign comes from the value, so that a symmetric or triangular matrix stays one.
    signed = item.float().mul(12345.678).nan_to_num_(1, 1, 1).sin_().sign_().to(item.dtype).mul_(item)
    if style == InputStyle.LARGE:
        rms = item.flatten()[: 2**20].double().nan_to_num(0, 0, 0).square().mean().sqrt().item()
        return signed.mul_(max(LARGE_RMS / rms, 2) if rms > 1e-3 else LARGE_RMS)
    return signed.mul_(SMALL_SCALE) if style == InputStyle.SMALL else signed


def perturbed(item: Any, by: float) -> Any:
    """Return a real-valued tensor with each value changed by a random relative amount of up to `by`.

    Anything else is returned as it is.
    """
    return torch.rand_like(item).sub_(0.5).mul_(2 * by).add_(1).mul_(item) if is_real_valued(item) else item
