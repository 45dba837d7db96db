"""A problem's inputs for one seed and style. They are changed in place, since a second copy may not fit."""

import random
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

from runs.harness.draws import InputStyle
from runs.harness.worker.modes import new_memory_full_of_nan
from runs.harness.worker.tensors import pieces

CASTS = {"fp16": torch.float16, "bf16": torch.bfloat16}
LARGE_RMS = 8  # an exponential of such values still fits fp32
SMALL_SCALE = 1 / 64
CHANCE_ZEROS = 1 / 8  # more zeros than this share are a structure, such as a triangle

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


class Inputs(NamedTuple):
    items: list[Any]  # flat
    nesting: Any
    marked: list[int]  # the positions of those that were made with `requires_grad`

    @property
    def arguments(self) -> Any:
        return tree_unflatten(self.items, self.nesting)


NO_INPUTS = Inputs([], tree_flatten([])[1], [])


def draw_inputs(make_inputs: MakeInputs, seed: int, style: InputStyle, device: str, dtype: str | None) -> Inputs:
    try:
        inputs = _made_on(device, make_inputs, seed, device, dtype)
    except (RuntimeError, TypeError):  # it mixes in something that is on the CPU, or its temporaries do not fit
        inputs = None
    inputs = inputs or _made_on("cpu", make_inputs, seed, device, dtype)
    for position, item in enumerate(inputs.items):
        inputs.items[position] = own = _unshared(item)
        _apply_style(own, style)
    return inputs


def _made_on(place: str, make_inputs: MakeInputs, seed: int, device: str, dtype: str | None) -> Inputs:
    seed_all(seed)
    with torch.device(place), new_memory_full_of_nan():  # so that an empty buffer is the same for everyone
        made = make_inputs()
    items, nesting = tree_flatten([made] if torch.is_tensor(made) else list(made))
    marked = [position for position, item in enumerate(items) if torch.is_tensor(item) and item.requires_grad]
    return Inputs(to_device(items, device, dtype), nesting, marked)


def _unshared(item: Any) -> Any:
    """Return a tensor that shares its memory with nothing, such as a constant of the caller's. Copy only if need be."""
    if not torch.is_tensor(item):
        return item
    if 0 in item.stride():  # expanded
        return item.contiguous().clone()
    storage = item.untyped_storage()
    # The two users are `item` and `storage`. Memory that cannot be resized belongs to another library.
    if storage.resizable() and torch._C._storage_Use_Count(storage._cdata) == 2 and item.is_contiguous():
        return item
    return item.new_empty_strided(item.shape, item.stride()).copy_(item)


def is_real_valued(item: Any) -> bool:
    """Return whether it is a float tensor, of 16 bits or more, with any fractional value.

    Whole numbers are labels, masks or indices, whatever their dtype, and mean nothing once changed.
    """
    is_float = torch.is_tensor(item) and item.is_floating_point() and item.element_size() > 1
    return bool(is_float and any(piece.frac().nan_to_num_(0).any() for piece in pieces(item.detach())))


def _apply_style(item: Any, style: InputStyle) -> None:
    """Give an input the signs and scale of that style, if it is real-valued."""
    if style == InputStyle.AS_WRITTEN or not is_real_valued(item):
        return
    if style == InputStyle.NEGATIVE:
        _make_negative(item)
        return
    for piece in pieces(item):
        # The sign comes from the value, so that a symmetric or triangular matrix stays one.
        piece.mul_(piece.float().mul(12345.678).nan_to_num_(1, 1, 1).sin_().sign_().to(item.dtype))
    if style == InputStyle.LARGE:
        rms = pieces(item)[0].flatten()[: 2**20].double().nan_to_num(0, 0, 0).square().mean().sqrt().item()
        item.mul_(max(LARGE_RMS / rms, 2) if rms > 1e-3 else LARGE_RMS)
    elif style == InputStyle.SMALL:
        item.mul_(SMALL_SCALE)


def _make_negative(item: Any) -> None:
    """Make every value negative, apart from a structure's zeros.

    `torch.rand` draws a zero once in 256 values of bf16, and a single one would hide a maximum that starts at zero.
    """
    item.abs_().neg_()
    zeros = item.numel() - sum(int(piece.count_nonzero()) for piece in pieces(item))
    if zeros <= CHANCE_ZEROS * item.numel():
        for piece in pieces(item):
            piece.masked_fill_(piece == 0, -torch.finfo(item.dtype).eps)


def perturb(items: Iterable[Any], by: float) -> None:
    """Change each value of the real-valued tensors by a random relative amount of up to `by`."""
    for item in filter(is_real_valued, items if by else ()):
        for piece in pieces(item.detach()):
            piece.mul_(torch.rand_like(piece).sub_(0.5).mul_(2 * by).add_(1))
