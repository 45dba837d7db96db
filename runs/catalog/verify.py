"""Recomputes everything that is derived, and says where the tables disagree."""

from collections.abc import Callable, Iterator
from typing import Any

from django.db.models import Q

from kernelindex.revision import exclusive_write
from runs.catalog.artifacts import true_levels
from runs.catalog.batches import batches
from runs.catalog.exports import in_order
from runs.catalog.known_parts import document_of
from runs.catalog.publish import figure_columns
from runs.catalog.ranks import drift_in
from runs.evidence.levels import EvidenceLevel
from runs.importers.facts import RunFacts
from runs.manifests import comparison_key, digest_of_bytes, parse_manifest
from runs.models import (
    Artifact,
    ComparisonGroup,
    Definition,
    Environment,
    ImplementationVersion,
    Protocol,
    Rerun,
    Run,
    Workload,
)


def catalogue_faults(advance: Callable[[int], None]) -> Iterator[str]:
    for model in (Definition, Workload, ImplementationVersion, Protocol, Environment):
        for row in in_order(model._default_manager.all()):
            yield from _digest_faults(row)
    related = ("version", "group__workload__definition", "group__protocol", "group__environment")
    for run in in_order(Run.objects.select_related(*related)):
        yield from list(_digest_faults(run)) or _run_faults(run)
        advance(1)
    for groups in batches(in_order(ComparisonGroup.objects.only("pk"))):
        with exclusive_write():  # or a write between two reads would look like a fault
            drift = drift_in([group.pk for group in groups])
        wrong = Run.objects.filter(pk__in=[pk for ids in drift.runs.values() for pk in ids][:500])
        yield from (f"run {run.digest}: its rank or verdict is not what its group gives" for run in wrong)
        missized = ComparisonGroup.objects.filter(pk__in=[pk for ids in drift.groups.values() for pk in ids])
        yield from (f"group {group.key}: its size is not the number of its ranked runs" for group in missized)
    earned = Run.objects.filter(
        ~Q(evidence=EvidenceLevel.REPORTED, samples_digest="") | Q(pk__in=Rerun.objects.values("original"))
    )
    for runs in batches(in_order(earned.only("digest", "evidence"))):
        levels = {
            run_id: level for run_id, level, _ in true_levels(Run.objects.filter(pk__in=[run.pk for run in runs]))
        }
        yield from (
            f"run {run.digest}: its evidence level is not earned" for run in runs if run.evidence != levels[run.pk]
        )
    for artifact in in_order(Artifact.objects.all()):
        try:
            with artifact.file.open() as stream:
                if digest_of_bytes(stream.read()) != artifact.digest:
                    yield f"artifact {artifact.digest}: its file has another digest"
        except OSError:
            yield f"artifact {artifact.digest}: its file is missing"


def _parsed(row: Any) -> Any:
    return parse_manifest(document_of(row.canonical, {"name": "stored"}))


def _digest_faults(row: Any) -> Iterator[str]:
    try:
        digests = {digest_of_bytes(row.canonical.encode()), _parsed(row).digest}
    except (ValueError, TypeError):
        digests = set()
    if digests != {row.digest}:
        yield f"{row._meta.verbose_name} {row.digest}: its stored manifest does not have this digest"


def _run_faults(run: Run) -> Iterator[str]:
    group = run.group
    try:
        spec, workload = _parsed(run).spec, _parsed(group.workload).spec
    except (ValueError, TypeError):
        return  # the workload's own fault has been reported
    pairs = {
        "implementation": (spec.implementation_digest, run.version.digest),
        "workload": (spec.workload_digest, group.workload.digest),
        "operation": (workload.operation_spec_digest, group.workload.definition.digest),
        "protocol": (spec.protocol_digest, group.protocol.digest),
        "environment": (spec.environment_digest, group.environment.digest),
        "comparison key": (comparison_key(spec, workload), group.key),
        "status": (spec.status, run.status),
    }
    columns = figure_columns(spec, RunFacts.model_validate_json(run.facts))
    pairs |= {name: (value, getattr(run, name)) for name, value in columns.items()}
    yield from (
        f"run {run.digest}: its {name} is not its manifest's"
        for name, (true, stored) in pairs.items()
        if true != stored
    )
