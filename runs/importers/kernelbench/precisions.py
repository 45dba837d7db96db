"""KernelBench can cast a problem to half precision, and its files do not say whether it did."""

from datetime import date

from runs.evidence.dtypes import known_dtype
from runs.importers.base import ImportOptions
from runs.importers.inputs import UnreadableFile

AS_WRITTEN = "fp32"  # the precision of a problem that has not been cast
PRECISIONS = (AS_WRITTEN, "fp16", "bf16")
# KernelBench's own baseline script has asked for bf16 since then, and writes the same file names.
BF16_BASELINES_SINCE = date(2026, 1, 1)
UNSTATED_PRECISION = "whether it was timed in fp32, fp16 or bf16"


def precision_in(options: ImportOptions) -> str:
    """Return the precision that `--dtype` gives. Raise `UnreadableFile` if it is missing or unsupported."""
    options.require(dtype=UNSTATED_PRECISION)
    if (precision := known_dtype(options.dtype or "")) not in PRECISIONS:
        raise UnreadableFile(f"KernelBench times in {', '.join(PRECISIONS)}, not in {options.dtype}; check --dtype")
    return str(precision)
