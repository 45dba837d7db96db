"""The GPUs we know by the names that drivers report."""

import re
from dataclasses import dataclass
from enum import StrEnum

from runs.manifests.specs.environment import Hardware


@dataclass(frozen=True)
class KnownGpu:
    product: str
    form_factor: str | None
    architecture: str


KNOWN_GPUS = {
    "NVIDIA B200": KnownGpu("NVIDIA B200", None, "sm_100"),
    "NVIDIA H200": KnownGpu("NVIDIA H200", None, "sm_90"),
    "NVIDIA H100 80GB HBM3": KnownGpu("NVIDIA H100", "80GB HBM3", "sm_90"),
    "NVIDIA H100 PCIe": KnownGpu("NVIDIA H100", "PCIe", "sm_90"),
    "NVIDIA H100": KnownGpu("NVIDIA H100", None, "sm_90"),
    "NVIDIA A100-SXM4-80GB": KnownGpu("NVIDIA A100", "SXM4-80GB", "sm_80"),
    "NVIDIA A100-SXM4-40GB": KnownGpu("NVIDIA A100", "SXM4-40GB", "sm_80"),
    "NVIDIA L40S": KnownGpu("NVIDIA L40S", None, "sm_89"),
    "NVIDIA L4": KnownGpu("NVIDIA L4", None, "sm_89"),
    "NVIDIA A10": KnownGpu("NVIDIA A10", None, "sm_86"),
    "NVIDIA A10G": KnownGpu("NVIDIA A10G", None, "sm_86"),
    "NVIDIA RTX A6000": KnownGpu("NVIDIA RTX A6000", None, "sm_86"),
    "NVIDIA GeForce RTX 4090": KnownGpu("NVIDIA GeForce RTX 4090", None, "sm_89"),
    "NVIDIA GeForce RTX 3090": KnownGpu("NVIDIA GeForce RTX 3090", None, "sm_86"),
    "Tesla T4": KnownGpu("NVIDIA T4", None, "sm_75"),
    "Tesla V100-SXM2-32GB": KnownGpu("NVIDIA V100", "SXM2-32GB", "sm_70"),
    "AMD Instinct MI300X": KnownGpu("AMD Instinct MI300X", None, "gfx942"),
}

# The highest peak among them, the B200's.
FASTEST_MEMORY_BYTES_PER_SECOND = 8000e9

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


def hardware_named(name: str) -> Hardware:
    """The hardware that a result file's GPU name stands for. An unknown one keeps its own name."""
    name = " ".join(name.split())
    gpu = _BY_KEY.get(gpu_key(name)) or KnownGpu(name, None, "unknown")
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
