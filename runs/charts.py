"""Charts as SVG. Positions are percentages, so that text keeps its size on a narrow screen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from django.utils.safestring import SafeString

from runs.display import Scale

ROW_HEIGHT = 38
AXIS_HEIGHT = 42
MAX_LABEL_LENGTH = 44
# An axis fitted tightly to two near-equal values would make noise look like a gap.
MIN_SPAN = 0.05


@dataclass(frozen=True)
class Mark:
    label: str
    value: float
    low: float
    high: float
    is_subject: bool = False


def range_chart(marks: Sequence[Mark], unit: str, axis_title: str, description: str) -> SafeString:
    """A dot and its range for each mark, on one axis."""
    scale = Scale.of(max(mark.value for mark in marks), unit)
    ticks, decimals = _ticks(min(m.low for m in marks) / scale.size, max(m.high for m in marks) / scale.size)

    def x(value: float) -> str:
        return f"{6 + 88 * (value - ticks[0]) / (ticks[-1] - ticks[0]):.2f}%"

    bottom = len(marks) * ROW_HEIGHT + 4
    parts = [
        f'<line class="grid" x1="{x(tick)}" x2="{x(tick)}" y1="0" y2="{bottom}"/>'
        f'<text class="tick" x="{x(tick)}" y="{bottom + 15}">{tick:.{decimals}f}</text>'
        for tick in ticks
    ]
    parts.append(f'<text class="tick" x="50%" y="{bottom + 33}">{escape(f"{axis_title}, {scale.unit}")}</text>')
    for row, mark in enumerate(marks):
        y = row * ROW_HEIGHT + 27
        label = mark.label if len(mark.label) <= MAX_LABEL_LENGTH else mark.label[: MAX_LABEL_LENGTH - 1] + "…"
        parts.append(
            f'<line class="guide" x1="1%" x2="{x(mark.low / scale.size)}" y1="{y}" y2="{y}"/>'
            f'<g class="{"mark subject" if mark.is_subject else "mark"}">'
            f'<text x="1%" y="{y - 11}">{escape(label)}</text>'
            f'<line x1="{x(mark.low / scale.size)}" x2="{x(mark.high / scale.size)}" y1="{y}" y2="{y}"/>'
            f'<circle cx="{x(mark.value / scale.size)}" cy="{y}" r="4"/></g>'
        )
    size = f'width="100%" height="{bottom + AXIS_HEIGHT}"'
    return SafeString(f'<svg class="chart" {size} role="img" aria-label="{escape(description)}">{"".join(parts)}</svg>')


def _ticks(low: float, high: float) -> tuple[list[float], int]:
    """Round values that cover the range, and the decimals they need."""
    shortfall = max(0, (abs(high) * MIN_SPAN or 1) - (high - low)) / 2
    low, high = (max(low - shortfall, 0) if low >= 0 else low - shortfall), high + shortfall
    rough = (high - low) / 4
    power = math.floor(math.log10(rough))
    step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= rough * 0.999)
    ticks = [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return ticks, max(0, -math.floor(math.log10(step) + 1e-9))
