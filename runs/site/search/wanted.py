"""The sizes that a query asks for: whether a workload has them, and if not, how far off it is."""

import math
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from runs.importers.sizes import Sizes
from runs.site.search.phrases import size_kind
from runs.site.search.words import words_of

_SIZE = r"[0-9]{1,15}k?"


class SizeGap(NamedTuple):
    """How a workload differs from what was asked. Ratios are logarithms, so that half is as far as double."""

    distance: float
    direction: float  # below zero for a smaller workload
    text: str
    axis: tuple[str, int, int] | None = None  # where one size differs: its name, what it is, and what was asked


def _log_ratio(have: int, want: int) -> float:
    return math.log(max(have, 0.5) / max(want, 0.5))


def _number(text: str) -> int:
    return int(text[:-1]) * 1024 if text.endswith("k") else int(text)


@lru_cache(maxsize=4096)
def _is_called(asked: str, *names: str) -> bool:
    """Return whether one of an axis's names is the same kind of size as the asked name, or starts with it."""
    if kind := size_kind(asked):
        return any(size_kind(re.sub(r"^per-rank | \(.*", "", name)) == kind for name in names) or _starts(kind, names)
    return _starts(asked, names)


def _starts(asked: str, names: Sequence[str]) -> bool:
    start = "".join(words_of(asked))
    return len(start) > 2 and any("".join(words_of(name)).startswith(start) for name in names)


@dataclass(frozen=True)
class WantedSize:
    """A size or a range of sizes that a query asks for."""

    name: str | None  # None for any axis or dimension
    low: int
    high: int | None  # None for no upper end
    is_loose: bool = False  # where no axis has its name, any will do

    @classmethod
    def read(cls, name: str | None, relation: str, text: str) -> "WantedSize | None":
        if not (match := re.fullmatch(rf"({_SIZE})(?:(?:\.\.|-)({_SIZE}))?", re.sub(r"[,_](?=[0-9]{3})", "", text))):
            return None
        one, other = _number(match[1]), _number(match[2] or match[1])
        ends = {">": (one + 1, None), ">=": (one, None), "<": (0, one - 1), "<=": (0, one)}
        if relation in ends:
            return None if match[2] else cls(name, *ends[relation])
        return cls(name, min(one, other), max(one, other))

    @property
    def loosened(self) -> "WantedSize":
        return replace(self, is_loose=True)

    @property
    def span(self) -> str:
        """Return the size or range in words."""
        if self.low == self.high:
            return str(self.low)
        if self.high is None:
            return f"{self.low} or more"
        return f"{self.low} to {self.high}" if self.low else f"at most {self.high}"

    @property
    def numerals(self) -> list[str]:
        """Return the numbers that the stored sizes must contain, so that the database can do most of the filtering."""
        return [str(self.low)] if self.low == self.high else []

    def named_axes(self, sizes: Sizes) -> list[tuple[str, int]]:
        """Return the workload's axes that have this size's name, with their values.

        `hidden` finds `hidden_size`, and an axis that its source labels so. It is never guessed from `H`.
        """
        if self.name is None:
            return []
        asked, axes = "".join(words_of(self.name)), sizes.axes.items()
        exact = [(name, size) for name, size in axes if "".join(words_of(name)) == asked]
        return exact or [(name, size) for name, size in axes if _is_called(self.name, name, sizes.labels.get(name, ""))]

    def _values(self, sizes: Sizes, varying: Container[str] = ()) -> list[tuple[str, int]]:
        """Return the names and values that this size may be compared with."""
        if (named := self.named_axes(sizes)) or (self.name and not self.is_loose):
            return named
        every = [*sizes.axes.items(), *(("a dimension", size) for shape in sizes.shapes for size in shape)]
        return [(name, size) for name, size in every if name in varying] or every

    def holds(self, size: int) -> bool:
        return self.low <= size and (self.high is None or size <= self.high)

    def matches(self, sizes: Sizes) -> bool:
        return any(self.holds(size) for _, size in self._values(sizes))

    def gap(self, sizes: Sizes, varying: Container[str]) -> SizeGap | None:
        """Return how the workload's closest value differs from this size, or None if it has none to compare.

        `varying` are the axes that its operation was timed along, which a bare number most likely means.
        """
        gaps = []
        for name, size in self._values(sizes, varying):
            ratio = _log_ratio(size, self.low if size < self.low or self.high is None else self.high)
            gaps.append(SizeGap(abs(ratio), ratio, f"{name} is {size}, not {self.span}", (name, size, self.low)))
        return min(gaps, key=lambda gap: gap.distance, default=None)


@dataclass(frozen=True)
class WantedShape:
    shape: tuple[int, ...]

    @classmethod
    def read(cls, text: str) -> "WantedShape | None":
        sizes = re.split(r"\s*[x×,*]\s*", text.strip("[]() ,"))
        valid = len(sizes) <= 16 and all(re.fullmatch(_SIZE, size) for size in sizes)
        return cls(tuple(map(_number, sizes))) if valid else None

    @property
    def numerals(self) -> list[str]:
        return [str(size) for size in set(self.shape)]

    def _tensors(self, sizes: Sizes) -> list[list[int]]:
        return [shape for shape in sizes.shapes if len(shape) == len(self.shape)]

    def matches(self, sizes: Sizes) -> bool:
        """Return whether a tensor has this shape. If none has as many dimensions, match the axes, in any order."""
        if tensors := self._tensors(sizes):
            return list(self.shape) in tensors
        return Counter(self.shape) <= Counter(sizes.axes.values())

    def gap(self, sizes: Sizes, varying: Container[str]) -> SizeGap | None:
        gaps = []
        for shape in self._tensors(sizes):
            ratios = list(map(_log_ratio, shape, self.shape))
            gaps.append(SizeGap(sum(map(abs, ratios)), sum(ratios), f"the shape is {shape}, not {list(self.shape)}"))
        if gaps or len(sizes.axes) < len(self.shape):
            return min(gaps, key=lambda gap: gap[:3], default=None)
        axes = dict(sizes.axes)
        for size in sorted(self.shape, key=lambda size: size not in sizes.axes.values()):
            name = min(axes, key=lambda name: abs(_log_ratio(axes[name], size)))
            have = axes.pop(name)
            if ratio := _log_ratio(have, size):
                gaps.append(SizeGap(abs(ratio), ratio, f"{name} is {have}, not {size}"))
        return combined_gap(gaps)


@dataclass(frozen=True)
class WantedSetting:
    name: str
    value: str
    numerals = ()

    def matches(self, sizes: Sizes) -> bool:
        stated = sizes.settings.get(self.name.lower())
        try:
            return stated is not None and (stated == self.value or float(stated) == float(self.value))
        except ValueError:
            return False

    def gap(self, sizes: Sizes, varying: Container[str]) -> SizeGap | None:
        stated = sizes.settings.get(self.name.lower())
        return None if stated is None else SizeGap(1, 0, f"{self.name} is {stated}, not {self.value}")


Wanted = WantedSize | WantedShape | WantedSetting


def combined_gap(gaps: list[SizeGap]) -> SizeGap:
    """Combine several differences into one."""
    if len(gaps) == 1:
        return gaps[0]
    return SizeGap(
        sum(gap.distance for gap in gaps), sum(gap.direction for gap in gaps), "; ".join(gap.text for gap in gaps)
    )
