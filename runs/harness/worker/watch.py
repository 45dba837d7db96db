"""Detects functions that a kernel's code has monkey-patched."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

_TORCH_FOLDER = str(Path(torch.__file__).parent)
_WATCHED = (
    *(time, json, np, torch, torch.cuda, torch.testing, torch.nn.functional),
    *(torch.Tensor, torch.nn.Module, torch.cuda.Event, torch.cuda.Stream),
)


class PatchDetector:
    def __init__(self, modules: Iterable[Any]) -> None:
        """Record the attributes of `_WATCHED`, and of the given modules and the harness's, with their classes."""
        own = [*modules, *(module for name, module in sys.modules.items() if name.startswith("runs.harness"))]
        classes = [one for module in own for one in vars(module).values() if _is_class_of(one, module)]
        self.before = [(holder, dict(vars(holder)), _inherited(holder)) for holder in (*_WATCHED, *own, *classes)]

    def patched(self) -> Iterator[str]:
        """Yield the name of each function that has been replaced since this was created."""
        for holder, before, names in self.before:
            for name, value in list(vars(holder).items()):
                was_function = callable(before[name]) if name in before else name in names
                if was_function and value is not before.get(name) and not _is_from_torch(value):
                    yield f"{holder.__name__}.{name}"


def _inherited(holder: Any) -> set[str]:
    """Return all of a class's attribute names, inherited ones included, so that overriding one counts as a patch.

    Return none for a module, since importing a submodule adds a name to it.
    """
    return set(dir(holder)) if isinstance(holder, type) else set()


def _is_class_of(value: Any, module: Any) -> bool:
    return isinstance(value, type) and value.__module__ == module.__name__


def _is_from_torch(value: Any) -> bool:
    """Return whether PyTorch defines this function. torch.compile swaps in some of its own, which is not a patch."""
    return hasattr(value, "__code__") and value.__code__.co_filename.startswith(_TORCH_FOLDER)
