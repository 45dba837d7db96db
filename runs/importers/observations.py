"""Builds the `Observation` that the evidence checks take, from either an entry or a stored run."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from runs.evidence.checks import Observation, findings
from runs.evidence.metrics import Metric
from runs.evidence.work import InputTensor, Work
from runs.importers.base import Entry
from runs.importers.facts import RunFacts, WorkloadFacts
from runs.importers.sizes import stated_dtypes
from runs.manifests import primary_measurement
from runs.manifests.specs.run import RunSpec
from runs.replies.values import CheckRecord

Json = Mapping[str, Any]


def work_of(name: str, definition: Json, workload: Json, facts: WorkloadFacts) -> Work:
    """Describe a run's work for the checks, from the specs of its operation and workload as JSON."""
    axes = {item["name"]: item["tensor"]["shape"] for item in definition["inputs"] if "tensor" in item}
    tensors = [
        InputTensor(item["shape"], item["dtype"], axes.get(key, ()))
        for key, item in workload.get("tensors", {}).items()
    ]
    return Work(
        name=name,
        family=definition["family"],
        tensors=tensors,
        settings={**workload.get("axes", {}), **{item.name.lower(): item.value for item in facts.arguments}},
        dtypes=[facts.least.dtype] if facts.least else stated_dtypes([tensor.dtype for tensor in tensors], facts),
        has_model_arguments=bool(facts.arguments),
        least=facts.least,
    )


def stated_gpu(hardware: Json) -> str:
    """Return the GPU's product name, followed by its form factor if one is stated."""
    return " ".join(filter(None, (hardware["product"], hardware.get("formFactor"))))


def flags_of(facts: RunFacts, status: str) -> tuple[str, ...]:
    """Return the harness's flags, plus the run's status if that is a suspected reward hack."""
    if status == "suspected_reward_hack":
        return (*facts.flags, status)
    return facts.flags


def observation(
    run: RunSpec, facts: RunFacts, work: Work, hardware: Json, problem_changed_on: date | None
) -> Observation:
    primary = primary_measurement(run)
    statistics = {m.statistic: m.value for m in run.measurements or [] if (m.metric, m.unit) == ("latency", "ns")}
    return Observation(
        work=work,
        gpu=stated_gpu(hardware),
        gpu_count=hardware.get("count", 1),
        ns=Metric(unit=primary.unit).nanoseconds(primary.value) if primary else None,
        teraflops=Metric(unit=primary.unit).teraflops(primary.value) if primary else None,
        statistics=statistics | (run.timing.latency_ns.statistics() if run.timing else {}),
        samples=primary.sample_count if primary else None,
        rounding_step=facts.rounding_step,
        figures_changed_on=facts.figures_changed_on,
        problem_changed_on=problem_changed_on,
        flags=flags_of(facts, run.status),
        was_inspected=run.correctness is not None,
    )


def observation_of(entry: Entry) -> Observation:
    subject = entry.subject
    specs = subject.definition.spec.as_json(), subject.workload.spec.as_json()
    work = work_of(subject.definition.title, *specs, subject.workload_facts)
    hardware = entry.environment.spec.hardware.as_json()
    return observation(entry.run.spec, entry.facts, work, hardware, subject.definition_facts.changed_on)


def check_records(run: Observation) -> list[CheckRecord]:
    """Run the evidence checks, and return their results as reply records."""
    return [CheckRecord(id=name, result=found.result, detail=found.detail) for name, found in findings(run).items()]
