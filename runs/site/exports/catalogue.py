"""Writes the public catalogue as JSON Lines, in the format that `runs.importers.exports` reads."""

from collections.abc import Callable, Iterator
from typing import IO, Any

from django.db.models import Exists, F, Max, OuterRef, Q
from django.utils import timezone
from pydantic_core import from_json, to_json

from runs.importers.compression import compressing
from runs.importers.exports import FORMAT_VERSION
from runs.site.batches import batches, iterate_by_pk
from runs.site.catalog.cautions import Advisories, advisories_of, cautions_of
from runs.site.catalog.known_parts import document_of
from runs.site.models import Definition, ImplementationVersion, Library, Run, Source, Workload

ROWS_PER_QUERY = 500

Row = dict[str, Any]


def write_export(stream: IO[bytes], advance: Callable[[int], None] = lambda count: None) -> int:
    """Write the public catalogue to the stream, compressed, and return the number of runs."""
    count = 0
    with compressing(stream, level=9) as output:
        for number, (table, row) in enumerate(_rows(), 1):
            output.write(_line(table, row))
            if table == "benchmark_runs":
                count += 1
            if number % ROWS_PER_QUERY == 0:
                advance(ROWS_PER_QUERY)
    return count


def export_lines(run_ids: list[int]) -> Iterator[bytes]:
    """Yield the uncompressed lines of an export of only these runs."""
    return (_line(table, row) for table, row in _rows(run_ids))


def _line(table: str, row: Row) -> bytes:
    return to_json({"table": table, "row": row}) + b"\n"


def _rows(only: list[int] | None = None) -> Iterator[tuple[str, Row]]:
    """Yield the table name and row of each line of the export. `only` limits it to these run ids."""
    # Fixed at the start, so that every run written has its parts, whatever is imported or restored meanwhile.
    newest = Run.objects.aggregate(newest=Max("pk"))["newest"] or 0
    known = list(Source.objects.select_related("licence"))
    sources = [source for source in known if source.may_redistribute]
    runs = Run.objects.public().filter(pk__lte=newest).exclude(source__in=set(known) - set(sources))
    if only is not None:
        runs = runs.filter(pk__in=only)
        sources = list(Source.objects.select_related("licence").filter(pk__in=runs.values("source")))

    def used(model: Any, path: str, *related: str) -> Iterator[Any]:
        is_used = Exists(runs.filter(**{path: OuterRef("pk")})) if only is None else Q(pk__in=runs.values(path))
        rows = model.objects.filter(is_used)
        return iterate_by_pk(rows.select_related(*related or [None]))

    yield "export", {"formatVersion": FORMAT_VERSION, "builtAt": timezone.now()}
    yield from (("sources", _source(source)) for source in sources)
    for project in used(Library, "version__implementation__library"):
        yield (
            "projects",
            {"id": project.slug, "slug": project.slug, "name": project.name, "manifest": from_json(project.manifest)},
        )
    yield from (("operations", _operation(row)) for row in used(Definition, "group__workload__definition", "operation"))
    yield from (("workloads", _workload(row)) for row in used(Workload, "group__workload", "definition"))
    for version in used(ImplementationVersion, "version", "implementation__library"):
        yield "implementations", _implementation(version)
    related = ("source", "snapshot", "version", "group__workload", "group__protocol", "group__environment")
    with_links = runs.select_related(*related).annotate(replacement=F("replaced_by__uuid"))
    for some in batches(iterate_by_pk(with_links)):
        advisories = advisories_of(run.group for run in some)
        yield from (("benchmark_runs", _run(run, advisories)) for run in some)


def _source(source: Source) -> Row:
    licence = source.licence
    policy = {
        "url": source.url,
        "terms": source.terms,
        "license": licence and str(licence),
        "licenseNotice": licence and licence.notice,
        "attribution": source.attribution,
    }
    return {
        "id": source.slug,
        "slug": source.slug,
        "name": source.name,
        "policy": {k: v for k, v in policy.items() if v},
    }


def _stored(row: Definition | Workload) -> Row:
    return {"id": row.digest, "manifest": document_of(row.canonical, row.metadata), "facts": from_json(row.facts)}


def _operation(definition: Definition) -> Row:
    page = definition.operation
    return _stored(definition) | {"semanticDigest": definition.digest, "slug": page.slug, "label": page.label}


def _workload(workload: Workload) -> Row:
    return _stored(workload) | {"workloadDigest": workload.digest, "operationId": workload.definition.digest}


def _implementation(version: ImplementationVersion) -> Row:
    return {
        "id": version.digest,
        "implementationDigest": version.digest,
        "slug": version.implementation.slug,
        "projectId": version.implementation.library.slug,
        "operationId": from_json(version.canonical)["spec"]["operation"]["specDigest"],
        "manifest": document_of(version.canonical, version.metadata),
    }


def _run(run: Any, advisories: Advisories) -> Row:
    group, snapshot, metadata = run.group, run.snapshot, from_json(run.metadata)
    parts = {"run": run, "protocol": group.protocol, "environment": group.environment}
    return {
        "id": run.uuid,
        "runDigest": run.digest,
        "sourceId": run.source.slug,
        "workloadId": group.workload.digest,
        "implementationId": run.version.digest,
        "publishedAt": run.published_at,
        "comparisonKey": group.key,
        "rank": run.rank,
        "verdict": run.verdict or None,
        "supersedesId": run.supersedes,
        "replacedById": run.replacement,
        "replacementReason": run.replacement_reason or None,
        "retractedAt": run.retracted_at,
        "retractionReason": run.retraction_reason or None,
        "disputeReason": run.dispute_reason or None,
        "holdReason": run.hold_reason or None,
        "takeBackReason": run.take_back_reason or None,
        "cautions": cautions_of(run, group, advisories),
        "snapshot": {
            "file": snapshot.file,
            "digest": snapshot.digest,
            "sizeBytes": snapshot.size_bytes,
            "parserVersion": snapshot.parser_version,
            "commit": snapshot.commit or None,
            "url": snapshot.url or None,
        },
        "facts": from_json(run.facts),
        "manifest": {name: document_of(part.canonical, metadata[name]) for name, part in parts.items()},
    }
