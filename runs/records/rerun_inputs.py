"""What it takes to time a run again."""

from typing import Any

from pydantic import Field
from pydantic_core import from_json

from kernelindex.api.shapes import Shape
from kernelindex.refusals import NotFound
from runs.harness.timeable import is_timeable
from runs.models import Run
from runs.models.sources import SourceKind
from runs.records.addresses import Reference
from runs.records.cautions import Caution, advisories_of, cautions_of
from runs.records.definitions import curated_code
from runs.records.queries import public_run


class ProblemRecord(Shape):
    run: dict[str, Any]
    environment: dict[str, Any]
    implementation: dict[str, Any]
    code: str | None = Field(description="Null until its curated source has been synced.")
    code_url: str | None
    cautions: list[Caution]


def problem_of(reference: Reference) -> ProblemRecord:
    run = public_run(reference)
    version, metadata = run.version, from_json(run.metadata)
    implementation = from_json(version.canonical)
    # A manifest could pair curated code with sizes that the code does not make.
    curated = Run.objects.public().filter(
        source__kind=SourceKind.CURATED, version=version, group__workload=run.group.workload_id
    )
    if not (is_timeable(implementation["spec"]) and curated.exists()):
        raise NotFound("Only PyTorch's runs of a curated KernelBench problem can be timed again.", code="not_timeable")
    return ProblemRecord(
        run=from_json(run.canonical) | {"metadata": metadata["run"]},
        environment=from_json(run.group.environment.canonical) | {"metadata": metadata["environment"]},
        implementation=implementation | {"metadata": from_json(version.metadata)},
        cautions=cautions_of(run, run.group, advisories_of([run.group])),
        code=curated_code(version.code_digest),
        code_url=run.group.copy.reference_url,
    )
