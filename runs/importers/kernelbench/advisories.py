"""Problems of the pinned commit that can be passed without doing the work. A new site starts with these."""

from functools import cache
from typing import NamedTuple

from runs.importers.kernelbench.index import find_problem, level_problems
from runs.importers.kernelbench.subjects import subject_of

_METHOD = (
    "Seen by running the problem on a CPU under PyTorch 2.13, with a batch size of 2, seed 42 and two draws of the "
    "inputs. KernelBench accepts fp32 errors of up to 1e-4."
)
_IDENTITY = "Returning the input passes this problem, since its inputs lie in [0, 1) and it leaves those unchanged."
_TINY = "Returning zeros passes this problem, since its outputs are smaller than the tolerance."
_ZERO = "Returning zeros passes this problem, since its output is zero."
_UNPROVED = "That is shown for these weights and inputs, and not proved for all."
_FINDINGS = {
    **{(1, number): (_IDENTITY, "The output equalled the input.") for number in (19, 20, 31, 32)},
    (1, 23): (_TINY, "No output was above 4e-6. KernelBench's own tracker has a report of it, number 165."),
    (2, 9): (_ZERO, f"Every output was zero. {_UNPROVED}"),
    (2, 23): (_TINY, "No output was above 2e-8."),
    (2, 36): ("A constant answer may pass this problem.", f"Both draws gave one output. {_UNPROVED}"),
    (2, 38): (_TINY, "No output was above 1e-5."),
    **{(2, number): (_ZERO, "Every output was zero, and by its code that holds for any input.") for number in (80, 83)},
}


class ShippedAdvisory(NamedTuple):
    text: str
    evidence: str


@cache
def shipped_advisories() -> dict[str, ShippedAdvisory]:
    """Return the built-in advisories, by the digest of each problem's OperationSpec."""
    advisories = {}
    for (level, number), (text, seen) in _FINDINGS.items():
        key = level_problems(level)[number]
        advice = f"{text} Its baselines are honest timings; doubt a speedup over them."
        advisories[subject_of(key, find_problem(key, None)).definition.digest] = ShippedAdvisory(
            advice, f"{seen} {_METHOD}"
        )
    return advisories
