"""Times a published run again on a member's machine, and compares the result with the published one."""

from dataclasses import dataclass
from typing import Any

from runs.evidence.levels import AGREES_WITHIN_PERCENT, Agreement, agreement
from runs.evidence.quantities import quantity, significant
from runs.harness import HarnessFailed
from runs.harness.benchmark import time_kernel
from runs.harness.bundles import Bundle, Measured, Turns, environment_of
from runs.harness.outcomes import Outcome
from runs.harness.timeable import Problem
from runs.harness.timing import time_problem
from runs.importers.kernelbench.flushing import predates_flush
from runs.manifests import ExecutionEnvironment
from runs.manifests.faults import printable

_OUTCOMES = {
    Agreement.AGREES: ("reproduced", f"That is within {AGREES_WITHIN_PERCENT}% on the same GPU."),
    Agreement.DISAGREES: ("could_not_reproduce", f"That is more than {AGREES_WITHIN_PERCENT}% off on the same GPU."),
    Agreement.OTHER_HARDWARE: ("environment_note", "The hardware differs, so this neither confirms nor refutes it."),
}
ITSELF = b"ModelNew = Model"
_UNFLUSHED = (
    "The published figure is from before KernelBench flushed the L2 cache between trials, as this harness does."
)
_MAY_BE_THE_CACHE = "That can explain a slower time, so this does not refute it."


def _software(environment: ExecutionEnvironment) -> dict[str, str]:
    """Return the software versions and environment variables that an environment states, by name."""
    spec = environment.spec
    stated = {
        "torch": spec.software.framework.version if spec.software.framework else None,
        "CUDA": spec.software.cuda_toolkit,
        "driver": spec.software.driver,
        **((spec.settings.environment_variables if spec.settings else None) or {}),
    }
    return {name: value for name, value in stated.items() if value}


def _machine_fields(environment: ExecutionEnvironment) -> dict[str, str]:
    """Return the fields of an attestation that describe the machine."""
    summary = ", ".join(f"{name} {value}" for name, value in _software(environment).items())
    return {"gpu": environment.spec.hardware.exact_name[:100], "environmentSummary": summary}


@dataclass(frozen=True)
class Reproduction:
    problem: Problem
    bundle: Bundle

    @property
    def statistic(self) -> str:
        timing = self.problem.run.spec.timing
        return "median" if timing and timing.primary_statistic == "median" else "mean"

    @property
    def measured_ns(self) -> int:
        return self.bundle.ns(self.statistic)

    @property
    def outcome(self) -> tuple[str, str]:
        """Return the attestation's type, and the text that compares the measured time with the published one."""
        published, measured = self.problem.published_ns, self.measured_ns
        if published is None:
            return "environment_note", "The published run has no time."
        published_on, measured_on = self.problem.environment.spec.hardware, self.bundle.environment.spec.hardware
        found = agreement(published, published_on, measured, measured_on)
        kind, sentence = _OUTCOMES[found]
        if predates_flush(self.problem.run.spec.source_native):
            if found is Agreement.DISAGREES and measured > published:
                kind, sentence = "environment_note", _MAY_BE_THE_CACHE
            sentence = f"{_UNFLUSHED} {sentence}"
        return kind, f"It took {significant(measured / published)}× the published time. {sentence}"

    def report(self) -> str:
        """Return a text table of the published and measured time and set-up, followed by the conclusion."""
        published = self.problem.published_ns
        times = quantity(published) if published else "not timed", quantity(self.measured_ns)
        sides = [
            {"time": time, "hardware": environment.spec.hardware.exact_name, **_software(environment)}
            for time, environment in zip(times, (self.problem.environment, self.bundle.environment), strict=True)
        ]
        rows = [("", "Published", "Measured")]
        rows += [
            (name, sides[0].get(name, "not stated"), sides[1].get(name, "not stated")) for name in sides[0] | sides[1]
        ]
        lines = (f"{printable(name):<20}{printable(one):<28}  {printable(other)}" for name, one, other in rows)
        return "\n".join([*lines, "", self.outcome[1]])

    def attestation(self) -> dict[str, Any]:
        kind, sentence = self.outcome
        environment, trials = self.bundle.environment, len(self.bundle.samples)
        return {
            "type": kind,
            "body": f"Timed with `kernelindex reproduce`: the {self.statistic} of {trials} trials. {sentence}",
            "observedNs": self.measured_ns,
            "samplesNs": self.bundle.samples,
            **_machine_fields(environment),
        }


@dataclass(frozen=True)
class Refutation:
    """A published kernel that fails its checks here."""

    environment: ExecutionEnvironment
    outcome: Outcome
    bundle = None

    def report(self) -> str:
        return "\n".join(filter(None, [self.outcome.detail, self.outcome.reason]))

    def attestation(self) -> dict[str, Any]:
        """Return the attestation to post. Only a wrong output or a trick counts as `could_not_reproduce`.

        Other errors are posted without their text, which can hold this machine's paths and says more about the machine
        than about the kernel.
        """
        is_wrong = self.outcome.status.startswith(("incorrect", "suspected"))
        found = self.outcome.reason if is_wrong else f"It ended in a {self.outcome.status.replace('_', ' ')}."
        return {
            "type": "could_not_reproduce" if is_wrong else "environment_note",
            "body": f"Checked with `kernelindex reproduce`. {found}",
            **_machine_fields(self.environment),
        }


def reproduce(problem: Problem, machine: dict[str, Any], seconds: float) -> Reproduction | Refutation:
    """Time a published run's code on this machine. Return a `Refutation` if it is a kernel that fails here."""
    if problem.kernel is None and not problem.took_turns:
        measured = time_problem(problem.code, problem.compile_options, machine["device"], seconds, dtype=problem.dtype)
        return Reproduction(problem, Bundle.of(problem.run.spec, measured))
    # A baseline that took turns with a kernel now takes turns with itself.
    kernel, reference = (code.decode("utf-8-sig", "replace") for code in (problem.kernel or ITSELF, problem.code))
    compiled = problem.kernel is None and problem.compile_options is not None
    is_paced = problem.was_paced or not problem.took_turns
    outcome = time_kernel(
        kernel, reference, machine["device"], seconds, problem.dtype, problem.case, compiled=compiled, is_paced=is_paced
    )
    if outcome.was_checked and problem.kernel and not outcome.correct:
        return Refutation(environment_of(machine), outcome)
    samples = outcome.samples if problem.kernel else outcome.compiled_samples if compiled else outcome.eager_samples
    if not samples:
        raise HarnessFailed(outcome.reason or " ".join(outcome.notes))
    error = outcome.largest_error if problem.kernel else None
    turns = Turns(problem.case.backward, is_paced)
    return Reproduction(problem, Bundle.of(problem.run.spec, Measured(machine, samples, error, turns)))
