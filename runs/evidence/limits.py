"""The hardware's limit: the shortest time in which a GPU could do a computation."""

from typing import NamedTuple

from runs.evidence.families.base import Bound, Computation
from runs.evidence.gpus import KnownGpu, gpus_meant


class Limit(NamedTuple):
    ns: float
    bound: Bound
    peak: float  # of the bound: GB/s, or TFLOP/s
    peak_type: str = ""  # the type that a peak of arithmetic is for
    is_higher_of_two: bool = False  # the GPU is one of two, and the other's peak is lower


def arithmetic_peak(gpu: KnownGpu, dtype: str) -> tuple[str, float | None]:
    """Return the type in which a GPU does products in `dtype`, and its dense peak for that in TFLOP/s, if known."""
    tensor, is_geforce = gpu.tensor_teraflops, "GeForce" in gpu.product
    is_before_fp8 = gpu.architecture in ("sm_70", "sm_75", "sm_80", "sm_86", "gfx90a", "xe2")
    has_fp4 = gpu.architecture in ("sm_100", "sm_103", "sm_120", "sm_121", "gfx950")
    has_tf32 = gpu.architecture not in ("sm_70", "sm_75", "gfx90a", "gfx950")
    # A GeForce card's full rate needs sums in fp16, which bf16 and TF32 do not have.
    summed_in_fp32 = tensor and (tensor / 2 if is_geforce else tensor)
    match dtype:
        case "fp4" if has_fp4:
            return dtype, gpu.four_bit_teraflops
        case "fp4" | "fp8":
            return ("bf16", summed_in_fp32) if is_before_fp8 else ("fp8", gpu.eight_bit_teraflops)
        case "int8":
            return dtype, gpu.eight_bit_teraflops
        case "fp16":
            return dtype, tensor
        case "bf16":
            return dtype, summed_in_fp32
        case "tf32" if has_tf32:
            return dtype, summed_in_fp32 and summed_in_fp32 / 2
    return "fp32", gpu.fp32_teraflops


def limit_of(work: Computation | None, gpu: KnownGpu | None) -> Limit | None:
    """Return the longer of the times that its bytes and its FLOPs take at their peaks, or None if a peak is unknown."""
    if not (work and gpu) or (limit := _limit_on(work, gpu)) is None:
        return None
    slower, is_pair, _ = gpu.usual_name.partition(" or ")
    other = _limit_on(work, gpus_meant(slower)[0]) if is_pair else None
    return limit._replace(is_higher_of_two=True) if other and other.ns > limit.ns else limit


def _limit_on(work: Computation, gpu: KnownGpu) -> Limit | None:
    if work.crosses_links:
        links = gpu.link_gigabytes_per_second
        return Limit(work.bytes / links, "links", links) if links else None
    if not gpu.gigabytes_per_second:
        return None
    memory = Limit(work.bytes / gpu.gigabytes_per_second, "memory", gpu.gigabytes_per_second)
    if not work.arithmetic:
        return memory
    peak_type, peak = arithmetic_peak(gpu, work.arithmetic)
    if not peak:
        return None
    compute = Limit(work.flops / (peak * 1e3), "compute", peak, peak_type)
    return compute if compute.ns > memory.ns else memory
