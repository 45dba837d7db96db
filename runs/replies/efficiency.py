"""How near a timing is to its hardware's limit."""

from pydantic import Field

from runs.evidence.families.base import Bound, Computation
from runs.evidence.limits import Limit
from runs.replies.base import ApiModel, Open
from runs.replies.values import Number
from runs.text.wording import percent, rate

_OVER_MEMORY = "That is above the limit: some of its data stayed in a cache, or it moved less than is counted."
_OVER_FP32 = "That is above the fp32 peak, so it used tensor cores in a narrower type, or did less than is counted."
_OVER_ARITHMETIC = "That is above the limit: it did less than is counted, or worked in a narrower type."
_AT_THE_PEAK = "So near the peak, the GPU probably ran above its rated clock, or on constant data."
_AT_THE_BANDWIDTH = "So near the limit, some of its data probably stayed in a cache, or it moved less than is counted."
_HIGHER_OF_TWO = "Its source does not say which of the two GPUs it was, so the peak is the faster one’s."

NEAR_PEAK = 0.97


class Efficiency(ApiModel):
    family: str | None = None
    flops: Number = Field(description="The least that its workload takes.")
    bytes: Number = Field(description="The same, with each read or written once; between GPUs, sent once.")
    limit_ns: float = Field(description="The longer of the times that those take at the GPU's peaks.")
    bound: Open[Bound]
    share_of_limit: float = Field(description="`limitNs` over its time.")
    peak: Number = Field(description="In TFLOP/s for a compute bound, and otherwise in GB/s.")
    peak_type: str | None = Field(None, description="The type that a peak of arithmetic is for.")
    note: str | None = Field(None, description="Why the share is near or over 1, or may be too low.")

    @classmethod
    def of(cls, work: Computation | None, limit: Limit | None, ns: float | None) -> "Efficiency | None":
        """Return the efficiency of a time, or None if the work, the limit or the time is not known."""
        if not (work and limit and ns):
            return None
        note = "" if limit.bound == "compute" else work.unknown
        if limit.ns > NEAR_PEAK * ns:
            note = _AT_THE_PEAK if limit.bound == "compute" else _AT_THE_BANDWIDTH
        elif limit.is_higher_of_two:
            note = f"{note} {_HIGHER_OF_TWO}".strip()
        if limit.ns > ns and limit.bound != "compute":
            note = _OVER_MEMORY
        elif limit.ns > ns:
            note = _OVER_FP32 if limit.peak_type == "fp32" else _OVER_ARITHMETIC
        return cls(
            family=work.family,
            flops=work.flops,
            bytes=work.bytes,
            limit_ns=limit.ns,
            bound=limit.bound,
            share_of_limit=limit.ns / ns,
            peak=limit.peak,
            peak_type=limit.peak_type or None,
            note=note or None,
        )

    @property
    def unit(self) -> str:
        return "TFLOP/s" if self.bound == "compute" else "GB/s"

    @property
    def rate(self) -> float:
        """Return the rate that it reached, in `unit`."""
        return self.share_of_limit * self.peak

    @property
    def shown_rate(self) -> str:
        return f"{rate(self.rate)} {self.unit}"

    @property
    def why_at_least(self) -> str | None:
        """Return why the true share may be higher, if it may."""
        return self.note if 0.01 <= self.share_of_limit <= NEAR_PEAK else None

    @property
    def shown_share(self) -> str:
        at_least = "at least " if self.why_at_least else ""
        return at_least + percent(self.share_of_limit)

    @property
    def brief(self) -> str:
        return f"{self.shown_rate}, {self.shown_share} of the limit"

    @property
    def share_in_words(self) -> str:
        if self.bound == "links":
            return f"{self.shown_share} of what this GPU’s links carry each way ({self.peak:,g} GB/s)"
        if self.bound == "memory":
            return f"{self.shown_share} of what this GPU’s memory allows ({self.peak:,g} GB/s)"
        return f"{self.shown_share} of this GPU’s {self.peak_type} peak ({self.peak:,g} TFLOP/s)"

    @property
    def sentence(self) -> str:
        return f"{self.shown_rate}: {self.share_in_words}. {self.note or ''}".strip()
