"""KernelBench's own repository, which the manifests of its problems and baselines name."""

SLUG = "kernelbench"
NAME = "KernelBench baseline timings"
URL = "https://github.com/ScalingIntelligence/KernelBench"
LICENCE = "MIT"
