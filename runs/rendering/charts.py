"""Charts as SVG. Positions are percentages, so that text keeps its size on a narrow screen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise

from django.utils.safestring import SafeString

from runs.evidence.quantities import Scale, quantity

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


LINE_CHART_HEIGHT = 250
_LEFT, _WIDTH, _TOP = 17, 79, 22  # per cent, per cent, pixels


def line_chart(
    series: Mapping[str, Sequence[tuple[int, float]]],
    crossings: Sequence[float],
    unit: str,
    axis_title: str,
    description: str,
) -> SafeString:
    """On two logarithmic axes. Each series has a colour and a dash of its own, and each crossing is marked."""
    sizes = sorted({size for points in series.values() for size, _ in points})
    values = [max(value, 1e-9) for points in series.values() for _, value in points]
    ticks = _log_ticks(min(values), max(values))
    bottom = _TOP + LINE_CHART_HEIGHT

    def across(size: float) -> float:
        first, last, own = (math.asinh(number) for number in (sizes[0], sizes[-1], size))  # a logarithm that takes 0
        return _LEFT + _WIDTH * (own - first) / ((last - first) or 1)

    def y(value: float) -> str:
        return (
            f"{bottom - LINE_CHART_HEIGHT * math.log(max(value, 1e-9) / ticks[0]) / math.log(ticks[-1] / ticks[0]):.1f}"
        )

    parts = [_grid_line(y(tick), quantity(tick, unit)) for tick in ticks]
    last_label = -100.0
    for size in sizes:
        if across(size) - last_label > 2.4 * len(str(size)) + 2:
            last_label = across(size)
            anchor = " end" * (size == sizes[-1] and len(str(size)) > 4)
            parts.append(f'<text class="tick{anchor}" x="{last_label:.2f}%" y="{bottom + 17}">{size}</text>')
    parts.append(f'<text class="tick" x="56%" y="{bottom + 35}">{escape(axis_title)} (both axes logarithmic)</text>')
    for crossing in crossings:
        x = f"{across(crossing):.2f}%"
        parts.append(f'<line class="crossing" x1="{x}" x2="{x}" y1="{_TOP - 6}" y2="{bottom}"/>')
        parts.append(f'<text class="tick" x="{x}" y="11">{"winner changes" if len(crossings) == 1 else "▼"}</text>')
    places = {name: [(f"{across(size):.2f}%", y(value)) for size, value in points] for name, points in series.items()}
    return _with_series(parts, places, description, dots=True)


def crossing_of(before: Sequence[tuple[int, float]], after: Sequence[tuple[int, float]], low: int, high: int) -> float:
    """Where two of `line_chart`'s lines cross between two sizes; midway, if one was not measured at both."""
    other = dict(after)
    gaps = [
        (math.asinh(size), math.log(value / other[size]))
        for size, value in before
        if low <= size <= high and value > 0 and other.get(size, 0) > 0
    ]
    for (left, lead), (right, lag) in pairwise(gaps):
        if lead < 0 <= lag:
            return math.sinh(left + (right - left) * lead / (lead - lag))
    return math.sinh((math.asinh(low) + math.asinh(high)) / 2)


def share_chart(series: Mapping[str, Sequence[tuple[float, float]]], axis_title: str, description: str) -> SafeString:
    """Shares from 0 to 1, against a figure from 0 to 2."""
    bottom = _TOP + LINE_CHART_HEIGHT

    def place(figure: float, share: float) -> tuple[str, str]:
        return f"{_LEFT + _WIDTH * figure / 2:.2f}%", f"{bottom - LINE_CHART_HEIGHT * share:.1f}"

    parts = [f'<text class="tick" x="56%" y="{bottom + 35}">{escape(axis_title)}</text>']
    for step in range(5):
        x, y = place(step / 2, step / 4)
        parts += [
            _grid_line(y, f"{step / 4:.0%}"),
            f'<text class="tick" x="{x}" y="{bottom + 17}">{step / 2:g}×</text>',
        ]
    places = {name: [place(*point) for point in points] for name, points in series.items()}
    return _with_series(parts, places, description, dots=False)


def histogram_chart(low: int, high: int, counts: Sequence[int]) -> SafeString:
    """Each bar has its count above it."""
    width, height, most = 96 / len(counts), 90, max(counts) or 1
    parts = []
    for number, count in enumerate(counts):
        left, bar = 2 + width * number, height * count / most
        box = f'x="{left:.2f}%" width="{width * 0.9:.2f}%" y="{16 + height - bar:.1f}" height="{bar:.1f}"'
        label = f'<text class="tick" x="{left + width * 0.45:.2f}%" y="{12 + height - bar:.1f}">{count}</text>'
        parts.append(f'<rect class="bar" {box}/>{label}' if count else "")
    scale = Scale.of(high, "ns")
    ends = [f"{scale.number(ns, 1)} {scale.unit}" for ns in (low, high)]
    parts.append(f'<line class="grid" x1="2%" x2="98%" y1="{16 + height}" y2="{16 + height}"/>')
    parts.append(
        f'<text x="2%" y="{height + 33}">{ends[0]}</text><text class="end" x="98%" y="{height + 33}">{ends[1]}</text>'
    )
    about = f"{sum(counts)} samples from {ends[0]} to {ends[1]}"
    return SafeString(
        f'<svg class="chart" width="100%" height="{height + 40}" role="img" aria-label="{about}">{"".join(parts)}</svg>'
    )


def _grid_line(y: str, label: str) -> str:
    return (
        f'<line class="grid" x1="{_LEFT}%" x2="{_LEFT + _WIDTH}%" y1="{y}" y2="{y}"/>'
        f'<text class="tick end" x="{_LEFT - 2}%" y="{y}" dy="4">{escape(label)}</text>'
    )


def _with_series(
    parts: list[str], series: Mapping[str, Sequence[tuple[str, str]]], description: str, *, dots: bool
) -> SafeString:
    keys = []
    for number, (name, places) in enumerate(series.items()):
        marks = [f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"/>' for (x1, y1), (x2, y2) in pairwise(places)]
        marks += [f'<circle cx="{x}" cy="{y}" r="3"/>' for x, y in places if dots]
        parts.append(f'<g class="series s{number}">{"".join(marks)}</g>')
        sample = f'<g class="series s{number}"><line x1="0" x2="34" y1="5" y2="5"/></g>'
        keys.append(f'<li><svg width="34" height="10" aria-hidden="true">{sample}</svg> {escape(name)}</li>')
    box = f'width="100%" height="{_TOP + LINE_CHART_HEIGHT + AXIS_HEIGHT}"'
    return SafeString(
        f'<svg class="chart" {box} role="img" aria-label="{escape(description)}">{"".join(parts)}</svg>'
        f'<ul class="actions">{"".join(keys)}</ul>'
    )


def _log_ticks(low: float, high: float) -> list[float]:
    first, last = math.floor(math.log10(low)) - 1, math.floor(math.log10(high)) + 1
    steps = (1, 2, 5) if high / low < 200 else (1,)
    every = [step * 10.0**power for power in range(first, last + 1) for step in steps]
    start = max(index for index, tick in enumerate(every) if tick <= low)
    end = min(index for index, tick in enumerate(every) if tick > high)
    return every[start : end + 1]
