"""All-reduce."""

from runs.evidence.families.base import PRECISIONS, Computation, Family, OverviewRow, Sizes


def _label(sizes: Sizes) -> str:
    return f"{sizes['elements']:,} elements on {sizes['gpus']} GPUs"


FAMILY = Family(
    slug="all-reduce",
    name="All-reduce",
    about="Several GPUs each end with the sum of all their vectors. The rate is one vector over the time, "
    "which nccl-tests calls algbw.",
    sizes={"elements": "Elements", "gpus": "GPUs"},
    label=_label,
    along="elements",
    words=("allreduce",),
    overview=(OverviewRow("All-reduce"),),
    usual_bound="links",
)


def computation(elements: int, gpus: int, dtype: str) -> Computation:
    """Return one GPU's work. However the sum is arranged, it sends a vector's worth of bytes, and receives as many."""
    in_a_ring = 2 * (gpus - 1) / gpus
    more = f"Unless a switch does the adding, each GPU sends {in_a_ring:.3g} times as much: that is nccl-tests’ busbw."
    return Computation(
        flops=elements * (gpus - 1) / gpus,
        bytes=elements * PRECISIONS[dtype].input,
        family=FAMILY.slug,
        dtype=dtype,
        sizes={"elements": elements, "gpus": gpus},
        unknown=more if in_a_ring > 1 else "",
        crosses_links=True,
    )
