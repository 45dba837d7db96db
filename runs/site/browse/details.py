"""Turns a run's manifests into the fields that its page and JSON list."""

from collections.abc import Iterator, Mapping
from typing import Any

from runs.importers.facts import RunFacts, WorkloadFacts
from runs.importers.kernelbench.modes import is_baseline
from runs.manifests import Primary
from runs.manifests.specs.run import RunSpec
from runs.replies.run import ArgumentRecord, CorrectnessRecord, MeasurementRecord, PrimaryMeasurement, WorkloadRecord
from runs.replies.values import Bounds, Pair
from runs.site.models.copies import GroupCopy
from runs.text.wording import plain, short_names_first

Json = Mapping[str, Any]


def primary_record(primary: Primary | None) -> PrimaryMeasurement | None:
    if primary is None:
        return None
    return PrimaryMeasurement(
        metric=primary.metric,
        unit=primary.unit,
        statistic=primary.statistic,
        value=primary.value,
        sample_count=primary.sample_count,
        uncertainty=Bounds(low=primary.interval[0], high=primary.interval[1]) if primary.interval else None,
    )


def measurements(run: RunSpec) -> list[MeasurementRecord]:
    records = [MeasurementRecord.model_validate(stated, from_attributes=True) for stated in run.measurements or []]
    if timing := run.timing:
        records += [
            MeasurementRecord(metric="latency", statistic=name, value=value, unit="ns", sample_count=timing.samples)
            for name, value in timing.latency_ns.statistics().items()
        ]
    return sorted(records, key=lambda record: (record.metric, record.statistic))


def correctness(run: RunSpec) -> CorrectnessRecord | None:
    if run.correctness is None:
        return None
    return CorrectnessRecord(
        comparator=run.correctness.comparator,
        max_absolute_error=run.correctness.maximum_absolute_error,
        max_relative_error=run.correctness.maximum_relative_error,
        matched_ratio=run.correctness.matched_ratio,
        passed=run.status == "passed",
    )


def is_unchecked(run: RunSpec, workload: Json, facts: RunFacts, implementation_slug: str) -> bool:
    """Return whether a run passed with no correctness check. A baseline is the reference, and needs none."""
    has_check = run.correctness or facts.is_marked_passed or workload["correctness"]["comparator"] != "not_asserted"
    return run.status == "passed" and not has_check and not is_baseline(implementation_slug)


def _flatten(values: Json, prefix: str = "") -> Iterator[Pair]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield Pair(key=prefix + name, value=plain(value))


def _without(values: Json, *names: str) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


def workload_record(about: GroupCopy, workload: Json, facts: WorkloadFacts, tolerance: Json) -> WorkloadRecord:
    # The numbers passed beside the tensors. A model's arguments are listed on their own.
    scalars = {} if facts.arguments else {name: item["value"] for name, item in workload.get("scalars", {}).items()}
    scalars |= {item.name: item.value for item in facts.scalar_inputs}
    scalars |= {item.name: item.value for item in facts.settings if type(item.value) is not int}
    tensors = short_names_first(workload.get("tensors", {}))
    return WorkloadRecord(
        id=about.workload_id,
        digest=about.workload_digest,
        label=about.workload_label,
        axes=dict(short_names_first(workload.get("axes", {}))),
        tensors=[Pair(key=name, value=f"{tensor['dtype']} {tensor['shape']}") for name, tensor in tensors],
        scalars=list(_flatten(scalars | ({"dtype": facts.dtype} if facts.dtype else {}))),
        tolerance=list(
            _flatten({"comparator": workload["correctness"]["comparator"]} | workload["correctness"] | dict(tolerance))
        ),
        arguments=[ArgumentRecord.model_validate(item, from_attributes=True) for item in facts.arguments],
    )


def protocol_lines(protocol: Json) -> list[Pair]:
    harness, method = protocol["harness"], protocol["measurement"]
    lines = {"harness": " ".join(filter(None, (harness["name"], harness.get("version"))))}
    lines |= {"timer": method["timer"], "primaryStatistic": method["primaryStatistic"], **method}
    if "comparability" in protocol:
        lines["comparabilityFamily"] = protocol["comparability"]["family"]
    return list(_flatten(lines | _without(protocol, "harness", "measurement", "comparability")))


def environment_lines(environment: Json) -> list[Pair]:
    hardware, software = environment["hardware"], dict(environment["software"])
    architecture = "" if hardware["architecture"] == "unknown" else f" ({hardware['architecture']})"
    if framework := software.get("framework"):
        software["framework"] = f"{framework['name']} {framework['version']}"
    lines = {"gpu": hardware["product"] + architecture, **_without(hardware, "vendor", "product", "architecture")}
    return list(_flatten(lines | software | _without(environment, "hardware", "software")))
