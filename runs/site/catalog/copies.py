"""Builds the denormalised copies stored on groups and runs.

They come from the stored parts and not from the imported files, since a part keeps the first name it was given.
"""

from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from runs.harness.timeable import is_timeable
from runs.importers.facts import DefinitionFacts, WorkloadFacts
from runs.importers.observations import stated_gpu, work_of
from runs.site.catalog.addresses import web_address
from runs.site.kernels.mapping import family_columns, map_work
from runs.site.models import ComparisonGroup, ImplementationVersion, Run, Snapshot
from runs.site.models.copies import GroupCopy, RunCopy
from runs.site.sources.benchmarks import Timed

# The relations to select for `group_copies`.
GROUP_PARTS = ("operation", "workload__definition", "protocol", "environment", "gpu")


def runs_in(groups: list[ComparisonGroup]) -> list[Run]:
    """Return these groups' runs, with the related rows that their copies and search words are built from."""
    by_id = {group.pk: group for group in groups}
    runs = list(
        Run.objects.filter(group__in=by_id)
        .prefetch_related("source", "snapshot")
        .select_related("version__implementation__library")
    )
    for run in runs:
        run.group = by_id[run.group_id]
    return runs


@lru_cache(maxsize=256)
def _spec(canonical: str) -> Any:
    return from_json(canonical)["spec"]


def group_copies(group: ComparisonGroup) -> dict[str, Any]:
    """Return the values of a group's denormalised columns, by column name."""
    operation, workload, definition = group.operation, group.workload, group.workload.definition
    defined, hardware = _spec(definition.canonical), _spec(group.environment.canonical)["hardware"]
    sizes, facts = _spec(workload.canonical), WorkloadFacts.model_validate_json(workload.facts)
    timed = Timed.of(operation.name, group.timed_pass, defined, sizes, facts, _spec(group.protocol.canonical))
    mapped = map_work(timed, stated_gpu(hardware), hardware.get("count", 1))
    copy = GroupCopy(
        operation_name=operation.name,
        operation_slug=operation.slug,
        operation_label=operation.label or None,
        family=operation.family,
        definition_digest=definition.digest,
        reference_url=web_address(defined.get("reference", {}).get("artifact", {}).get("uri")),
        changed_on=DefinitionFacts.model_validate_json(definition.facts).changed_on,
        workload_id=workload.uuid,
        workload_digest=workload.digest,
        workload_label=workload.label,
        gpu_name=group.gpu.name,
        gpu_slug=group.gpu.slug,
        work=work_of(operation.name, defined, sizes, facts),
        stated_gpu=stated_gpu(hardware),
        gpu_count=hardware.get("count", 1),
        benchmark=mapped.benchmark,
        computation=mapped.computation,
        limit=mapped.limit,
        scope=mapped.scope,
    )
    texts = (workload.canonical, workload.facts, group.protocol.canonical, group.environment.canonical)
    names = {f"operation_{name}": getattr(operation, name) for name in ("name", "slug", "label")}
    return (
        names | family_columns(mapped, group.ranked_by.unit) | {"about": copy.stored(), "specs": f"[{','.join(texts)}]"}
    )


def run_copy(version: ImplementationVersion, snapshot: Snapshot) -> str:
    """Return a `RunCopy` as JSON, for a run's `about` column."""
    implementation, spec = version.implementation, _spec(version.canonical)
    addresses = [item["url"] for item in from_json(version.metadata).get("sourceRefs", ())]
    return RunCopy(
        implementation_name=implementation.name,
        implementation_slug=implementation.slug,
        revision=spec["projectRevision"].get("commit") or spec["projectRevision"].get("version"),
        code_digest=version.code_digest or None,
        code_licence=version.licence or None,
        code_url=next(filter(None, map(web_address, [*addresses, spec["projectRevision"].get("repository")])), None),
        timeable=is_timeable(spec),
        project_name=implementation.library.name,
        project_slug=implementation.library.slug,
        file=snapshot.file,
        file_digest=snapshot.digest,
        file_url=snapshot.url or None,
        commit=snapshot.commit or None,
        parser_version=snapshot.parser_version,
    ).stored()
