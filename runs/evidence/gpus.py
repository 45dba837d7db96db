"""The GPUs we know by the names that drivers report."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from runs.manifests.specs.environment import Hardware


@dataclass(frozen=True)
class KnownGpu:
    product: str
    form_factor: str | None
    architecture: str
    # Dense peaks. The tensor figure is the most generous 16-bit one: for GeForce, with fp16 accumulation.
    gigabytes_per_second: float | None = None
    fp32_teraflops: float | None = None
    tensor_teraflops: float | None = None


KNOWN_GPUS = {
    "NVIDIA B200": KnownGpu("NVIDIA B200", None, "sm_100", 8000, 80, 2250),
    "NVIDIA H200": KnownGpu("NVIDIA H200", None, "sm_90", 4800, 67, 989),
    "NVIDIA H100 80GB HBM3": KnownGpu("NVIDIA H100", "80GB HBM3", "sm_90", 3350, 67, 989),
    "NVIDIA H100 PCIe": KnownGpu("NVIDIA H100", "PCIe", "sm_90", 2000, 51, 756),
    "NVIDIA H100": KnownGpu("NVIDIA H100", None, "sm_90"),
    "NVIDIA A100-SXM4-80GB": KnownGpu("NVIDIA A100", "SXM4-80GB", "sm_80", 2039, 19.5, 312),
    "NVIDIA A100-SXM4-40GB": KnownGpu("NVIDIA A100", "SXM4-40GB", "sm_80", 1555, 19.5, 312),
    "NVIDIA L40S": KnownGpu("NVIDIA L40S", None, "sm_89", 864, 91.6, 362),
    "NVIDIA L4": KnownGpu("NVIDIA L4", None, "sm_89", 300, 30.3, 121),
    "NVIDIA A10": KnownGpu("NVIDIA A10", None, "sm_86", 600, 31.2, 125),
    "NVIDIA A10G": KnownGpu("NVIDIA A10G", None, "sm_86", 600),
    "NVIDIA RTX A6000": KnownGpu("NVIDIA RTX A6000", None, "sm_86", 768, 38.7, 155),
    "NVIDIA GeForce RTX 4090": KnownGpu("NVIDIA GeForce RTX 4090", None, "sm_89", 1008, 82.6, 330),
    "NVIDIA GeForce RTX 3090": KnownGpu("NVIDIA GeForce RTX 3090", None, "sm_86", 936, 35.6, 142),
    "Tesla T4": KnownGpu("NVIDIA T4", None, "sm_75", 320, 8.1, 65),
    "Tesla V100-SXM2-32GB": KnownGpu("NVIDIA V100", "SXM2-32GB", "sm_70", 900, 15.7, 125),
    "AMD Instinct MI300X": KnownGpu("AMD Instinct MI300X", None, "gfx942", 5300, 163, 1307),
}

# The highest peak among them, the B200's.
FASTEST_MEMORY_BYTES_PER_SECOND = 8000e9

CPU = "CPU"  # the product, for a run that was timed without a GPU

_VENDORS = ("nvidia", "amd", "intel")
_BRAND_WORDS = {*_VENDORS, "tesla", "geforce", "instinct"}


class HardwareMatch(StrEnum):
    SAME = "same"
    OTHER_VARIANT = "other_variant"  # the same product, in another variant or an unstated one
    OTHER = "other"
    NOT_STATED = "not_stated"


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", name.casefold()) if word not in _BRAND_WORDS]


def gpu_key(name: str) -> str:
    """One spelling for `NVIDIA H100 PCIe`, `h100-pcie` and the like."""
    return "".join(_words(name))


_BY_KEY = {gpu_key(name): gpu for name, gpu in KNOWN_GPUS.items()}


@lru_cache(maxsize=256)
def known_gpu(name: str) -> KnownGpu | None:
    return _BY_KEY.get(gpu_key(name))


@lru_cache(maxsize=256)
def hardware_named(name: str) -> Hardware:
    """The hardware that a result file's GPU name stands for. An unknown one keeps its own name."""
    name = " ".join(name.split())
    gpu = known_gpu(name) or KnownGpu(name, None, "unknown")
    first_word = gpu.product.partition(" ")[0].lower()
    return Hardware.model_construct(
        vendor=first_word if first_word in _VENDORS else "unknown",
        product=gpu.product,
        architecture=gpu.architecture,
        form_factor=gpu.form_factor,
    )


def match_hardware(stated: str, exact_name: str) -> HardwareMatch:
    """How a GPU that someone typed relates to a run's."""
    if not stated:
        return HardwareMatch.NOT_STATED
    if gpu_key(stated) == gpu_key(exact_name):
        return HardwareMatch.SAME
    product = set(_words(hardware_named(exact_name).product))
    return HardwareMatch.OTHER_VARIANT if product and product <= set(_words(stated)) else HardwareMatch.OTHER
