"""The GPUs we know by the names that drivers report."""

import re
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any

from runs.manifests.specs.environment import Hardware

GENERATIONS = {"sm_80": "ampere", "sm_86": "ampere", "sm_89": "ada", "sm_90": "hopper"}
GENERATIONS |= dict.fromkeys(("sm_100", "sm_103", "sm_120", "sm_121"), "blackwell")


@dataclass(frozen=True)
class KnownGpu:
    product: str
    form_factor: str | None
    architecture: str
    # Dense peaks, the most generous of each width: fp16 accumulation, and integers where those are faster.
    gigabytes_per_second: float | None = None
    fp32_teraflops: float | None = None
    tensor_teraflops: float | None = None
    eight_bit_teraflops: float | None = None
    four_bit_teraflops: float | None = None

    @cached_property
    def exact_name(self) -> str:
        return hardware_of(self).exact_name

    @cached_property
    def usual_name(self) -> str:
        """Return what an engineer calls it, such as `H100 SXM`."""
        return _USUAL_NAMES.get(self.exact_name) or re.sub("(NVIDIA|AMD|GeForce|Instinct) ", "", self.exact_name)

    @property
    def generation(self) -> str:
        return GENERATIONS.get(self.architecture, "")

    @property
    def l2_mebibytes(self) -> float | None:
        return _L2_AND_MEMORY.get(self.usual_name, (None, None))[0]

    @property
    def memory_gigabytes(self) -> int | None:
        return _L2_AND_MEMORY.get(self.usual_name, (None, None))[1]

    @property
    def link_gigabytes_per_second(self) -> int | None:
        """Return what its links to the other GPUs carry in one direction."""
        return _LINK_GIGABYTES_PER_SECOND.get(self.usual_name)

    @property
    def memory_bytes(self) -> int | None:
        """Return what the driver reports, which for most GPUs is the advertised figure in GiB."""
        mebibytes = _REPORTED_MEBIBYTES.get(self.usual_name) or (self.memory_gigabytes or 0) * 1024
        return mebibytes * 2**20 or None

    def peak_for(self, bits: int) -> float | None:
        """Return the peak TFLOP/s for operands of this many bits, or None if it is not known."""
        return {8: self.eight_bit_teraflops, 4: self.four_bit_teraflops}.get(
            bits, self.tensor_teraflops if bits > 8 else None
        )


# Their first three fields go into environments' manifests. Any GPU added here would change its runs' digests.
_IN_MANIFESTS = {
    "NVIDIA B200": KnownGpu("NVIDIA B200", None, "sm_100", 8000, 80, 2250, 4500, 9000),
    "NVIDIA H200": KnownGpu("NVIDIA H200", None, "sm_90", 4800, 67, 989, 1979),
    "NVIDIA H100 80GB HBM3": KnownGpu("NVIDIA H100", "80GB HBM3", "sm_90", 3350, 67, 989, 1979),
    "NVIDIA H100 PCIe": KnownGpu("NVIDIA H100", "PCIe", "sm_90", 2000, 51, 756, 1513),
    "NVIDIA H100": KnownGpu("NVIDIA H100", None, "sm_90"),
    "NVIDIA A100-SXM4-80GB": KnownGpu("NVIDIA A100", "SXM4-80GB", "sm_80", 2039, 19.5, 312, 624, 1248),
    "NVIDIA A100-SXM4-40GB": KnownGpu("NVIDIA A100", "SXM4-40GB", "sm_80", 1555, 19.5, 312, 624, 1248),
    "NVIDIA L40S": KnownGpu("NVIDIA L40S", None, "sm_89", 864, 91.6, 362, 733),
    "NVIDIA L4": KnownGpu("NVIDIA L4", None, "sm_89", 300, 30.3, 121, 243, 485),
    "NVIDIA A10": KnownGpu("NVIDIA A10", None, "sm_86", 600, 31.2, 125, 250, 500),
    "NVIDIA A10G": KnownGpu("NVIDIA A10G", None, "sm_86", 600),
    "NVIDIA RTX A6000": KnownGpu("NVIDIA RTX A6000", None, "sm_86", 768, 38.7, 155, 310, 619),
    "NVIDIA GeForce RTX 4090": KnownGpu("NVIDIA GeForce RTX 4090", None, "sm_89", 1008, 82.6, 330, 661, 1321),
    "NVIDIA GeForce RTX 3090": KnownGpu("NVIDIA GeForce RTX 3090", None, "sm_86", 936, 35.6, 142, 285, 568),
    "Tesla T4": KnownGpu("NVIDIA T4", None, "sm_75", 320, 8.1, 65, 130, 260),
    "Tesla V100-SXM2-32GB": KnownGpu("NVIDIA V100", "SXM2-32GB", "sm_70", 900, 15.7, 125),
    "AMD Instinct MI300X": KnownGpu("AMD Instinct MI300X", None, "gfx942", 5300, 163, 1307, 2615),
}
# These are not normalised in manifests: like an unknown GPU, each keeps the name that the file gave.
_FOR_CHECKS: dict[str, tuple[Any, ...]] = {
    "NVIDIA B300 SXM6 AC": ("sm_103", 8000, 80, 2250, 4500, 14000),
    "NVIDIA GB200": ("sm_100", 8000, 80, 2500, 5000, 10000),
    "NVIDIA GB300": ("sm_103", 8000, 80, 2500, 5000, 15000),
    "NVIDIA GB10": ("sm_121", 273),
    "NVIDIA GH200 480GB": ("sm_90", 4900, 67, 990, 1979),
    "NVIDIA H200 NVL": ("sm_90", 4800, 60, 836, 1671),
    "NVIDIA H100 NVL": ("sm_90", 3938, 60, 836, 1671),
    "NVIDIA H800": ("sm_90", 3350, 67, 989, 1979),
    "NVIDIA H20": ("sm_90", 4022, 44, 148, 296),
    "NVIDIA A100 80GB PCIe": ("sm_80", 1935, 19.5, 312, 624, 1248),
    "NVIDIA A100-PCIE-40GB": ("sm_80", 1555, 19.5, 312, 624, 1248),
    "NVIDIA A800-SXM4-80GB": ("sm_80", 2039, 19.5, 312, 624, 1248),
    "NVIDIA A800 80GB PCIe": ("sm_80", 1935, 19.5, 312, 624, 1248),
    "NVIDIA A40": ("sm_86", 696, 37.4, 150, 299, 599),
    "NVIDIA A30": ("sm_80", 933, 10.3, 165, 330, 661),
    "NVIDIA L40": ("sm_89", 864),
    "NVIDIA L20": ("sm_89", 864, 59.8, 120, 239),
    "NVIDIA RTX A5000": ("sm_86", 768, 27.8, 111, 222, 444),
    "NVIDIA RTX A4000": ("sm_86", 448, 19.2, 76.7, 153, 307),
    "NVIDIA RTX 6000 Ada Generation": ("sm_89", 960, 91.1, 364, 729, 1457),
    "NVIDIA RTX PRO 6000 Blackwell Server Edition": ("sm_120", 1792, 120, 504, 1008, 2015),
    "NVIDIA RTX PRO 6000 Blackwell Workstation Edition": ("sm_120", 1792, 126, 504, 1008, 2015),
    "Tesla V100-SXM2-16GB": ("sm_70", 900, 15.7, 125),
    "NVIDIA GeForce RTX 5090": ("sm_120", 1792, 105, 419, 838, 1676),
    "NVIDIA GeForce RTX 5080": ("sm_120", 960, 56.3, 225, 450, 900),
    "NVIDIA GeForce RTX 5070 Ti": ("sm_120", 896, 43.9, 176, 352, 703),
    "NVIDIA GeForce RTX 5070": ("sm_120", 672, 30.9, 124, 247, 494),
    "NVIDIA GeForce RTX 5060 Ti": ("sm_120", 448, 23.7, 94.9, 190, 380),
    "NVIDIA GeForce RTX 5060": ("sm_120", 448, 19.2, 76.8, 154, 307),
    "NVIDIA GeForce RTX 4080 SUPER": ("sm_89", 736, 52.3, 209, 418, 836),
    "NVIDIA GeForce RTX 4080": ("sm_89", 717, 48.7, 195, 390, 780),
    "NVIDIA GeForce RTX 4070 Ti SUPER": ("sm_89", 672, 44.1, 177, 353, 706),
    "NVIDIA GeForce RTX 4070 Ti": ("sm_89", 504, 40.1, 160, 321, 641),
    "NVIDIA GeForce RTX 4070 SUPER": ("sm_89", 504, 35.5, 142, 284, 568),
    "NVIDIA GeForce RTX 4070": ("sm_89", 504, 29.1, 117, 233, 466),
    "NVIDIA GeForce RTX 4060 Ti": ("sm_89", 288, 22.1, 88.3, 177, 353),
    "NVIDIA GeForce RTX 4060": ("sm_89", 272, 15.1, 60.5, 121, 242),
    "NVIDIA GeForce RTX 3090 Ti": ("sm_86", 1008, 40, 160, 320, 640),
    "NVIDIA GeForce RTX 3080": ("sm_86", 912, 30.6, 123, 245, 490),
    "NVIDIA GeForce RTX 3070": ("sm_86", 448, 20.4, 81.3, 163, 325),
    "NVIDIA GeForce RTX 3060": ("sm_86", 360, 12.8, 51, 102, 204),
    "AMD Instinct MI355X": ("gfx950", 8000, 157, 2517, 5033, 10066),
    "AMD Instinct MI350X": ("gfx950", 8000, 144, 2310, 4614, 9228),
    "AMD Instinct MI325X": ("gfx942", 6000, 163, 1307, 2615),
    # For a source that cannot tell two GPUs apart. Each has the higher of their peaks.
    "AMD Instinct MI350X or MI355X": ("gfx950", 8000, 157, 2517, 5033, 10066),
    "AMD Instinct MI300X or MI325X": ("gfx942", 6000, 163, 1307, 2615),
    "AMD Instinct MI300A": ("gfx942", 5300, 123, 981, 1961),
    "AMD Instinct MI250X": ("gfx90a", 3280, 95.7, 383, 383),
    "AMD Instinct MI210": ("gfx90a", 1600, 45.3, 181, 181, 181),
    "Intel(R) Arc(TM) Pro B60 Graphics": ("xe2", 456, 12.3, 98.3, 197, 393),
}
KNOWN_GPUS = _IN_MANIFESTS | {name: KnownGpu(name, None, *figures) for name, figures in _FOR_CHECKS.items()}

# Where that is not the name without its brand.
_USUAL_NAMES = {
    "NVIDIA H100 80GB HBM3": "H100 SXM",
    "NVIDIA A100 SXM4-80GB": "A100 SXM 80GB",
    "NVIDIA A100 SXM4-40GB": "A100 SXM 40GB",
    "NVIDIA B300 SXM6 AC": "B300",
    "NVIDIA RTX PRO 6000 Blackwell Server Edition": "RTX PRO 6000 Server",
    "NVIDIA RTX PRO 6000 Blackwell Workstation Edition": "RTX PRO 6000 Workstation",
    "Intel(R) Arc(TM) Pro B60 Graphics": "Arc Pro B60",
}
# In MiB and GB, by usual name. For AMD's, the cache is the last level. A pair has the smaller memory.
_L2_AND_MEMORY: dict[str, tuple[float, int]] = {
    "B300": (126, 288),
    "GB300": (126, 288),
    "B200": (126, 180),
    "GB200": (126, 186),
    "H200": (60, 141),
    "H200 NVL": (60, 141),
    "H100 SXM": (50, 80),
    "H100 PCIe": (50, 80),
    "H100 NVL": (60, 94),
    "H800": (50, 80),
    "H20": (60, 96),
    "A100 SXM 80GB": (40, 80),
    "A100 80GB PCIe": (40, 80),
    "A100 SXM 40GB": (40, 40),
    "A100-PCIE-40GB": (40, 40),
    "A800-SXM4-80GB": (40, 80),
    "A800 80GB PCIe": (40, 80),
    "L40S": (96, 48),
    "L40": (96, 48),
    "L4": (48, 24),
    "A40": (6, 48),
    "A10": (6, 24),
    "A10G": (6, 24),
    "T4": (4, 16),
    "V100 SXM2-32GB": (6, 32),
    "RTX PRO 6000 Server": (128, 96),
    "RTX PRO 6000 Workstation": (128, 96),
    "RTX 6000 Ada Generation": (96, 48),
    "RTX A6000": (6, 48),
    "RTX 5090": (96, 32),
    "RTX 4090": (72, 24),
    "RTX 3090": (6, 24),
    "MI355X": (256, 288),
    "MI350X": (256, 288),
    "MI350X or MI355X": (256, 288),
    "MI325X": (256, 256),
    "MI300X": (256, 192),
    "MI300X or MI325X": (256, 192),
    "Arc Pro B60": (18, 24),
}
_LINK_GIGABYTES_PER_SECOND = {
    **dict.fromkeys(("B200", "B300", "GB200", "GB300"), 900),  # NVLink 5
    **dict.fromkeys(("H100 SXM", "H200"), 450),  # NVLink 4
    **dict.fromkeys(("A100 SXM 80GB", "A100 SXM 40GB"), 300),  # NVLink 3
    "RTX PRO 6000 Server": 64,  # PCIe 5, 16 lanes
    "L40S": 32,  # PCIe 4, 16 lanes
    "Arc Pro B60": 32,  # PCIe 5, 8 lanes
}
_REPORTED_MEBIBYTES = {"B300": 275_040, "GB300": 284_208, "L40S": 46_068}
_LARGEST_NVIDIA_L2_MEBIBYTES = 128
# What people call a variant, beyond the words of its driver's name.
_ALSO_CALLED = {
    "NVIDIA H100 80GB HBM3": "sxm sxm5 hgx dgx",
    "NVIDIA H100 PCIe": "80gb hbm2e",
    "NVIDIA H100 NVL": "94gb",
    "NVIDIA H200": "sxm sxm5 hgx dgx 141gb hbm3e",
    "NVIDIA A100-SXM4-80GB": "sxm hgx dgx",
    "NVIDIA A100-SXM4-40GB": "sxm hgx dgx",
    "NVIDIA A800-SXM4-80GB": "sxm",
    "Tesla V100-SXM2-32GB": "sxm",
    "Tesla V100-SXM2-16GB": "sxm",
}

# The highest peak bandwidth of any known GPU, the B200's.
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
    """Return a key that is the same for `NVIDIA H100 PCIe`, `h100-pcie` and the like."""
    return "".join(_words(name))


_BY_KEY = {gpu_key(name): gpu for name, gpu in KNOWN_GPUS.items()}
_MANIFEST_KEYS = {gpu_key(name): gpu for name, gpu in _IN_MANIFESTS.items()}
# These come in one form, so a word for its board or memory names no other GPU.
_ONE_FORM = re.compile(r"(?:hgx|dgx)?(g?b[23]00|mi3[0-9]{2}x)(?:sxm6?|oam|nvl72|ac|hbm3e?|[0-9]{3}gb)*")


@lru_cache(maxsize=256)
def known_gpu(name: str) -> KnownGpu | None:
    key = match[1] if (match := _ONE_FORM.fullmatch(gpu_key(name))) else gpu_key(name)
    return _BY_KEY.get(key) or _BY_KEY.get(key + "sxm6ac")


@lru_cache(maxsize=256)
def variants_of(name: str) -> tuple[KnownGpu, ...]:
    """Return the GPUs with known peaks that a name can mean: one for `H100 SXM`, and three for `H100`."""
    if (exact := known_gpu(name)) and exact.gigabytes_per_second:
        return (exact,)
    words = set(_words(name))
    if not any(re.search("[0-9]", word) and not re.fullmatch(r"\d+gb|hbm.*|sxm.*", word) for word in words):
        return ()  # it names no model
    return tuple(
        gpu
        for full, gpu in KNOWN_GPUS.items()
        if gpu.gigabytes_per_second
        and " or " not in full
        and words <= {*_words(full), *_ALSO_CALLED.get(full, "").split()}
    )


def only_variant(name: str) -> KnownGpu | None:
    """Return the GPU with known peaks that a run's stated name means, or None if it could mean several or none."""
    variants = variants_of(name)
    return variants[0] if len(variants) == 1 else None


def gpus_meant(name: str) -> list[KnownGpu]:
    """Return the GPU that a reader means by a name, as the SXM by `H100`, then any pair that it is one of."""
    if not (variants := variants_of(name)):
        return []
    usual = variants[0]
    pairs = (gpu for gpu in KNOWN_GPUS.values() if gpu != usual and usual.usual_name in gpu.usual_name.split(" or "))
    return [usual, *pairs]


@lru_cache(maxsize=256)
def peaks_of(name: str) -> KnownGpu | None:
    """Return the named GPU's peaks. If it has several variants, each peak is the highest that any of them has."""
    if not (variants := variants_of(name)):
        return None

    def highest(peak: str) -> float | None:
        figures = [getattr(variant, peak) for variant in variants]
        return max(figures) if all(figures) else None

    peaks = [field.name for field in fields(KnownGpu) if field.name.endswith(("_second", "_teraflops"))]
    return KnownGpu(variants[0].product, None, variants[0].architecture, *map(highest, peaks))


def l2_bytes(name: str) -> float:
    """Return the size of the GPU's L2 cache, or a generous one if that is not known."""
    gpu = only_variant(name)
    return ((gpu and gpu.l2_mebibytes) or _LARGEST_NVIDIA_L2_MEBIBYTES) * 2**20


def may_be_same(one: str, other: str) -> bool:
    """Return whether two names can mean one GPU."""
    return gpu_key(one) == gpu_key(other) or not set(variants_of(one)).isdisjoint(variants_of(other))


@lru_cache(maxsize=256)
def hardware_named(name: str) -> Hardware:
    """Return the manifest's `Hardware` for a GPU name from a result file."""
    name = " ".join(name.split())
    return hardware_of(_MANIFEST_KEYS.get(gpu_key(name)) or KnownGpu(name, None, "unknown"))


def hardware_of(gpu: KnownGpu) -> Hardware:
    first_word = gpu.product.partition(" ")[0].lower()
    return Hardware.model_construct(
        vendor=first_word if first_word in _VENDORS else "unknown",
        product=gpu.product,
        architecture=gpu.architecture,
        form_factor=gpu.form_factor,
    )


def names_no_variant(name: str) -> bool:
    """Return whether this is the generic name that ROCm gives to any card that it does not recognise."""
    return re.fullmatch("radeon(tm)?graphics", gpu_key(name)) is not None


def match_hardware(stated: str, exact_name: str) -> HardwareMatch:
    """Return how closely a GPU name that someone typed matches a run's GPU."""
    if not stated:
        return HardwareMatch.NOT_STATED
    if gpu_key(stated) == gpu_key(exact_name):
        return HardwareMatch.OTHER_VARIANT if names_no_variant(stated) else HardwareMatch.SAME
    product = set(_words(hardware_named(exact_name).product))
    return HardwareMatch.OTHER_VARIANT if product and product <= set(_words(stated)) else HardwareMatch.OTHER
