"""Rebuilds manifests from stored rows."""

from typing import Any, TypeVar

from pydantic_core import from_json

from runs.importers.base import Subject, TimedImplementation
from runs.importers.facts import DefinitionFacts, WorkloadFacts
from runs.manifests import (
    BenchmarkProtocol,
    ExecutionEnvironment,
    ImplementationRevision,
    Manifest,
    OperationSpec,
    SoftwareProject,
    parse_manifest,
)
from runs.manifests.validation import validate
from runs.site.models import Run
from runs.site.sources.curated import CURATED_SOURCES

Kind = TypeVar("Kind", bound=Manifest)


def document_of(canonical: str, metadata: Any) -> dict[str, Any]:
    """Return a whole manifest document from its canonical JSON and its metadata, which may be JSON text."""
    document: dict[str, Any] = from_json(canonical)
    return document | {"metadata": from_json(metadata) if isinstance(metadata, str) else metadata}


def _run_with(**filters: str) -> Run | None:
    """Return the first public run that matches the filters."""
    return Run.objects.public().filter(**filters).order_by("pk").first()


class PublicParts:
    """Looks up the stored parts that imported manifests may refer to.

    It finds only parts of public runs, so that nothing withdrawn comes back through a reference.
    """

    def is_curated(self, source: str) -> bool:
        return source in CURATED_SOURCES

    def holds_run(self, digest: str) -> bool:
        return Run.objects.filter(digest=digest).exists()

    def subject(self, workload_digest: str) -> Subject | None:
        if (run := _run_with(group__workload__digest=workload_digest)) is None:
            return None
        workload, operation = run.group.workload, run.group.operation
        definition = workload.definition
        case: Any = parse_manifest(document_of(workload.canonical, workload.metadata))
        return Subject(
            operation.slug,
            validate(OperationSpec, document_of(definition.canonical, definition.metadata)),
            case,
            operation.label,
            DefinitionFacts.model_validate_json(definition.facts),
            WorkloadFacts.model_validate_json(workload.facts),
        )

    def definition(self, digest: str) -> tuple[str, OperationSpec] | None:
        run = _run_with(group__workload__definition__digest=digest)
        subject = self.subject(run.group.workload.digest) if run else None
        return (subject.slug, subject.definition) if subject else None

    def implementation(self, digest: str) -> TimedImplementation | None:
        if (run := _run_with(version__digest=digest)) is None:
            return None
        version, implementation = run.version, run.version.implementation
        revision = validate(ImplementationRevision, document_of(version.canonical, version.metadata))
        project = validate(SoftwareProject, from_json(implementation.library.manifest))
        return TimedImplementation(implementation.slug, revision, project)

    def protocol(self, digest: str) -> BenchmarkProtocol | None:
        return self._of_run(BenchmarkProtocol, "protocol", digest)

    def environment(self, digest: str) -> ExecutionEnvironment | None:
        return self._of_run(ExecutionEnvironment, "environment", digest)

    def _of_run(self, kind: type[Kind], part: str, digest: str) -> Kind | None:
        """Return a protocol or environment, with the metadata of the first public run that uses it."""
        if (run := _run_with(**{f"group__{part}__digest": digest})) is None:
            return None
        return validate(kind, document_of(getattr(run.group, part).canonical, from_json(run.metadata)[part]))
