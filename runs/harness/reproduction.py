"""A member's own measurement, set against the published one."""

from dataclasses import dataclass
from typing import Any

from runs.evidence.levels import AGREES_WITHIN_PERCENT, Agreement, agreement
from runs.evidence.quantities import quantity, significant
from runs.harness.bundles import Bundle
from runs.harness.timeable import Problem
from runs.manifests import ExecutionEnvironment
from runs.manifests.faults import printable

_OUTCOMES = {
    Agreement.AGREES: ("reproduced", f"That is within {AGREES_WITHIN_PERCENT}% on the same GPU."),
    Agreement.DISAGREES: ("could_not_reproduce", f"That is more than {AGREES_WITHIN_PERCENT}% off on the same GPU."),
    Agreement.OTHER_HARDWARE: ("environment_note", "The hardware differs, so this neither confirms nor refutes it."),
}


def _software(environment: ExecutionEnvironment) -> dict[str, str]:
    spec = environment.spec
    stated = {
        "torch": spec.software.framework.version if spec.software.framework else None,
        "CUDA": spec.software.cuda_toolkit,
        "driver": spec.software.driver,
        **((spec.settings.environment_variables if spec.settings else None) or {}),
    }
    return {name: value for name, value in stated.items() if value}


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
        """An attestation's type, and a sentence."""
        published, measured = self.problem.published_ns, self.measured_ns
        if published is None:
            return "environment_note", "The published run has no time."
        places = self.problem.environment.spec.hardware, self.bundle.environment.spec.hardware
        kind, sentence = _OUTCOMES[agreement(published, places[0], measured, places[1])]
        return kind, f"It took {significant(measured / published)}× the published time. {sentence}"

    def report(self) -> str:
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
        (kind, sentence), environment, trials = self.outcome, self.bundle.environment, len(self.bundle.samples)
        return {
            "type": kind,
            "body": f"Timed with `kernelindex reproduce`: the {self.statistic} of {trials} trials. {sentence}",
            "observedNs": self.measured_ns,
            "samplesNs": self.bundle.samples,
            "gpu": environment.spec.hardware.exact_name[:100],
            "environmentSummary": ", ".join(f"{name} {value}" for name, value in _software(environment).items()),
        }
