"""The sources that the project curates."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CuratedSource:
    slug: str
    name: str
    url: str
    attribution: str
    licence: str
    pinned_version: str


KERNELBENCH = CuratedSource(
    slug="kernelbench",
    name="KernelBench baseline timings",
    url="https://github.com/ScalingIntelligence/KernelBench",
    attribution=(
        "KernelBench. Copyright (c) 2023 Anne Ouyang, Simon Guo, Azalia Mirhoseini, "
        "Scaling Intelligence Lab, Stanford University."
    ),
    licence="MIT",
    pinned_version="423217d9fda91e0c2d67e4a43bf62f96f6d104f1",
)

CURATED_SOURCES = {source.slug: source for source in (KERNELBENCH,)}
