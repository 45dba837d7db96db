"""Times many kernels on one machine, keeps each outcome as it comes, and gathers them into a bundle."""

import platform
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from runs.harness import Failed, HarnessFailed
from runs.harness.bundles import environment_of
from runs.harness.contest import time_kernel
from runs.harness.kernel_files import KernelFile, code_in
from runs.harness.outcomes import Outcome
from runs.harness.tricks import Trick
from runs.importers.samples import MAX_SAMPLES
from runs.importers.timed import METHOD, TimedBundle, TimedKernel, TimedProblem
from runs.manifests import digest_of
from runs.manifests.specs.environment import EnvironmentSpec

# Such as a missing compiler. These are tried again, and not kept.
_MAY_BE_THE_MACHINES = ("invalid_reference", "compile_error", "resource_exceeded")


class Timed(NamedTuple):
    kernel_file: KernelFile
    code: str
    outcome: Outcome
    was_kept: bool = False  # from an earlier session


def default_label() -> str:
    """The same each time, and it does not give the host's name away."""
    return f"machine-{digest_of(['kernelindex', platform.node()])[7:11]}"


@dataclass(frozen=True)
class TimingSession:
    machine: dict[str, Any]
    label: str
    seconds: float
    compiled: bool
    folder: Path | None = None  # where outcomes are kept, if they are
    again: bool = False

    def time(self, kernel_file: KernelFile) -> Timed:
        try:
            code = code_in(kernel_file.path)
        except HarnessFailed as failure:  # one empty file among a hundred stops nothing
            (outcome := Outcome()).fail(Failed("compile_error", str(failure)))
            return Timed(kernel_file, "", outcome)
        order = code, kernel_file.reference.code, self.machine["device"], self.seconds, kernel_file.dtype
        key = digest_of([*order, repr(kernel_file.path.resolve()), self.compiled, self.machine, self.label, METHOD])[7:]
        kept = self.folder and self.folder / f"{key}.json"
        with suppress(OSError, ValidationError):  # one that was cut off is timed again
            if kept and not self.again:
                return Timed(kernel_file, code, Outcome.model_validate_json(kept.read_bytes()), was_kept=True)
        outcome = time_kernel(*order, compiled=self.compiled)
        if kept and outcome.status not in _MAY_BE_THE_MACHINES:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(outcome.model_dump_json(), "utf-8")
        return Timed(kernel_file, code, outcome)

    def bundle(self, results: Sequence[Timed]) -> TimedBundle:
        by_problem = defaultdict(list)
        for one in results:
            if one.outcome.status != "invalid_reference":
                by_problem[one.kernel_file.reference, one.kernel_file.dtype].append(one)
        problems = [
            TimedProblem(
                **vars(reference),
                dtype=dtype,
                inputs=max((one.outcome.inputs for one in own), key=len),
                eager_samples=[ns for one in own for ns in one.outcome.eager_samples][:MAX_SAMPLES],
                compiled_samples=[ns for one in own for ns in one.outcome.compiled_samples][:MAX_SAMPLES],
                kernels=list(map(_kernel, own)),
            )
            for (reference, dtype), own in by_problem.items()
        ]
        environment = environment_of(self.machine).spec.as_json()
        if libraries := self.machine.get("libraries"):
            environment["software"]["libraries"] = libraries
        return TimedBundle(
            machine=self.label, environment=EnvironmentSpec.model_validate(environment), problems=problems
        )


def _kernel(timed: Timed) -> TimedKernel:
    """Without the reason for a failure, which can hold this machine's paths."""
    kernel_file, outcome = timed.kernel_file, timed.outcome
    flag = outcome.trick or (Trick.CONSTANT if outcome.is_constant else None)
    return TimedKernel(
        name=kernel_file.title,
        file_name=kernel_file.path.name,
        code=timed.code,
        flags=[flag] if flag else [],
        **outcome.model_dump(include={"status", "largest_error", "samples", "at"}),
    )
