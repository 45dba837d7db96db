"""Builds the run record."""

from datetime import date
from typing import Any

from django.urls import reverse
from pydantic_core import from_json

from runs import hooks
from runs.evidence.levels import is_stale
from runs.evidence.ranking import Profile, ineligible_reasons
from runs.harness.timeable import is_timeable
from runs.importers.facts import DefinitionFacts, RunFacts, WorkloadFacts
from runs.manifests import primary_measurement
from runs.manifests.specs.run import UNSTATED_MOMENT, RunSpec
from runs.models import Artifact
from runs.models.sources import SourceKind
from runs.records import details
from runs.records import run as shapes
from runs.records.addresses import Reference, group_path
from runs.records.observations import observation, work_of
from runs.records.queries import LEADERS, run_row
from runs.records.reruns import reruns_around
from runs.records.trust import advisories_on, check_records
from runs.rendering.text import short_names_first


def run_record(reference: Reference, today: date) -> shapes.RunRecord:
    """Raises NotFound or Withdrawn for a run that is not public."""
    row = run_row(reference)
    is_alone = row.group_size == bool(row.rank)
    record = record_of(row, today, [] if is_alone else [ranked_run(leader) for leader in LEADERS.rows(row.group_id)])
    if row.has_advisories:
        record.advisories = advisories_on([row.definition_digest])[row.definition_digest]
    if row.has_reruns or row.source_kind == SourceKind.RERUNS:
        record.reruns, record.rerun_of = reruns_around(row.id)
    record.artifacts = _artifacts(row, record.spec)
    if row.is_attested:
        record.attestations = [attestation for load in hooks.attestation_loaders for attestation in load(record)]
    return record


def record_of(row: Any, today: date, leaders: list[shapes.RankedRun]) -> shapes.RunRecord:
    """All that takes no further query."""
    manifest = _manifest_block(row)
    spec = RunSpec.model_validate(manifest["run"]["spec"])
    facts = RunFacts.model_validate_json(row.facts)
    protocol = manifest["protocol"]["spec"]
    version = from_json(row.version_canonical)["spec"]
    revision = version["projectRevision"]
    native = spec.source_native.metrics if spec.source_native else None
    definition, workload = from_json(row.definition_canonical)["spec"], from_json(row.workload_canonical)["spec"]
    workload_facts = WorkloadFacts.model_validate_json(row.workload_facts)
    operation = _operation(row, definition)
    work = work_of(operation.name, definition, workload, workload_facts)
    return shapes.RunRecord(
        row_id=row.id,
        run=shapes.RunIdentity(
            id=row.uuid,
            digest=row.digest,
            status=spec.status,
            observed_at=spec.observed,
            date_stated=spec.observed != UNSTATED_MOMENT,
            published_at=row.published_at,
        ),
        evidence=row.evidence,
        lifecycle=_lifecycle(row, stale=is_stale(max(spec.observed, row.reverified_at or spec.observed), today)),
        primary=details.primary_record(primary_measurement(spec)),
        source_native_metrics=dict(short_names_first(native)) if native else None,
        cohort=_cohort(row, spec, leaders),
        implementation=shapes.ImplementationLink(
            name=row.implementation_name,
            slug=row.implementation_slug,
            revision=revision.get("commit") or revision.get("version"),
            digest=spec.implementation_digest,
        ),
        project=shapes.Link(name=row.project_name, slug=row.project_slug),
        operation=operation,
        hardware=shapes.HardwareLink(name=row.gpu_name, slug=row.gpu_slug, machine=facts.machine_title),
        timed_pass=facts.timed_pass,
        workload=_workload(row, spec, workload, workload_facts),
        correctness=details.correctness(spec),
        measurements=details.measurements(spec),
        protocol=details.protocol_lines(protocol),
        protocol_notes=protocol.get("comparability", {}).get("notes"),
        environment=details.environment_lines(manifest["environment"]["spec"]),
        artifacts=[],
        provenance=_provenance(row, spec, facts),
        checks=check_records(
            observation(spec, facts, work, manifest["environment"]["spec"]["hardware"], operation.changed_on)
        ),
        advisories=[],
        histogram=shapes.HistogramRecord.model_validate(facts.histogram.model_dump()) if facts.histogram else None,
        timeable=is_timeable(version),
        attestations=[],
        manifest=manifest,
        spec=spec,
    )


def web_address(uri: str | None) -> str | None:
    """A manifest may give any URI, and only these are safe to link to."""
    return uri if uri and uri.startswith(("https://", "http://")) else None


def _manifest_block(row: Any) -> dict[str, Any]:
    metadata = from_json(row.metadata)
    stored = {"run": row.canonical, "protocol": row.protocol_canonical, "environment": row.environment_canonical}
    block = {}
    for name, canonical in stored.items():
        manifest = from_json(canonical)
        spec = manifest.pop("spec")
        block[name] = manifest | {"metadata": metadata[name], "spec": spec}
    return block


def _lifecycle(row: Any, *, stale: bool) -> shapes.Lifecycle:
    return shapes.Lifecycle(
        supersedes_id=row.predecessor,
        superseded_by_id=row.successor,
        superseded_reason=(row.replacement_reason or "The source has newer figures.") if row.successor else None,
        retracted=shapes.Retraction(at=row.retracted_at, reason=row.retraction_reason) if row.retracted_at else None,
        disputed=shapes.Reason(reason=row.dispute_reason) if row.dispute_reason else None,
        held=shapes.Reason(reason=row.hold_reason) if row.hold_reason else None,
        stale=stale,
    )


def ranked_run(row: Any) -> shapes.RankedRun:
    return shapes.RankedRun(
        id=row.uuid,
        implementation=row.implementation_name,
        rank=row.rank,
        verdict=row.verdict,
        value=row.value,
        range=shapes.Bounds(low=row.range_low, high=row.range_high),
        disputed=bool(row.dispute_reason),
    )


def _cohort(row: Any, spec: RunSpec, leaders: list[shapes.RankedRun]) -> shapes.Cohort:
    if row.rank and all(leader.id != row.uuid for leader in leaders):
        leaders.append(ranked_run(row))
    reasons = ineligible_reasons(
        status=spec.status,
        measured=row.value is not None,
        retracted=row.retracted_at is not None,
        superseded=row.successor is not None,
        held=bool(row.hold_reason),
    )
    return shapes.Cohort(
        comparison_key=row.group_key,
        url=group_path(row.operation_slug, row.gpu_slug, row.group_timed_pass, spec.workload_digest, row.group_key),
        profile=Profile.of(spec),
        rank=row.rank,
        eligible=not reasons,
        ineligible_reasons=reasons,
        head_run_id=leaders[0].id if leaders else None,
        size=row.group_size,
        verdict=row.verdict or None,
        leaders=leaders,
    )


def _operation(row: Any, definition: Any) -> shapes.OperationLink:
    reference = definition.get("reference", {})
    return shapes.OperationLink(
        name=row.operation_name,
        slug=row.operation_slug,
        label=row.operation_label or None,
        digest=row.definition_digest,
        reference_url=web_address(reference.get("artifact", {}).get("uri")),
        changed_on=DefinitionFacts.model_validate_json(row.definition_facts).changed_on,
    )


def _workload(row: Any, spec: RunSpec, workload: Any, facts: WorkloadFacts) -> shapes.WorkloadRecord:
    return shapes.WorkloadRecord(
        id=row.workload_uuid,
        digest=spec.workload_digest,
        label=row.workload_label,
        axes=dict(short_names_first(workload.get("axes", {}))),
        tensors=details.tensors(workload),
        scalars=details.scalars(workload, facts),
        tolerance=details.tolerance(workload),
        arguments=[shapes.ArgumentRecord.model_validate(item, from_attributes=True) for item in facts.arguments],
    )


def _artifacts(row: Any, spec: RunSpec) -> list[shapes.ArtifactRecord]:
    """The run's own files, and with them its code where that is held here."""
    named = {role: (ref.digest, web_address(ref.uri)) for role, ref in spec.artifacts().items()}
    if not named:
        return []
    code_digest = row.version_code_digest
    digests = [code_digest, row.samples_digest] if row.samples_digest else []
    sizes = dict(Artifact.objects.public().filter(digest__in=digests).values_list("digest", "size_bytes"))
    if code_digest and code_digest in sizes:
        named["source_code"] = (code_digest, None)
    return [
        shapes.ArtifactRecord(
            role=role,
            digest=digest,
            media_type="application/octet-stream",
            size_bytes=sizes.get(digest),
            uri=reverse("run_artifact", args=[row.uuid, role]) if digest in sizes else upstream,
            availability="public" if digest in sizes else "upstream" if upstream else "unavailable",
        )
        for role, (digest, upstream) in named.items()
    ]


def _provenance(row: Any, spec: RunSpec, facts: RunFacts) -> shapes.Provenance:
    return shapes.Provenance(
        source=shapes.SourceRecord(
            name=row.source_name,
            slug=row.source_slug,
            kind=row.source_kind,
            url=row.source_url or None,
            license=row.licence_spdx or row.licence_name,
            attribution=row.source_attribution or None,
            external_id=spec.external_id,
            observed_at=None if spec.observed == UNSTATED_MOMENT else spec.observed,
        ),
        external_id=spec.external_id,
        parser_version=row.snapshot_parser_version,
        snapshot_digest=row.snapshot_digest,
        file=row.snapshot_file,
        file_url=row.snapshot_url or None,
        commit=row.snapshot_commit or None,
        figures_changed_on=facts.figures_changed_on,
        rounding_step=facts.rounding_step,
        harness_version=facts.harness_version,
        harness_flags=list(facts.flags),
    )
