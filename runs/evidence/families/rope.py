"""Rotary position embedding."""

from runs.evidence.families import rowwise
from runs.evidence.families.base import PLAIN, Computation, Family, OverviewRow
from runs.evidence.families.rowwise import PerElement

FAMILY = Family(
    slug="rope",
    name="RoPE",
    about="Pairs of a token’s features are rotated by its position. The width is that of all the rotated heads.",
    sizes={"rows": "Tokens", "width": "Width"},
    label=rowwise.label,
    along="rows",
    words=("rope", "rotary", "rotaryembedding", "rotaryembeddings"),
    overview=(OverviewRow("RoPE"),),
    variants={PLAIN: "", "interleaved": "with interleaved pairs", "multimodal": "multimodal"},
)


def computation(rows: int, width: int, dtype: str, timed_pass: str = "forward", variant: str = PLAIN) -> Computation:
    """Return the work, without the table of sines and cosines, which a kernel could compute."""
    return rowwise.computation(FAMILY, variant, PerElement(4, forward=2, backward=2), rows, width, dtype, timed_pass)
