"""A catalogue export, ours or kernelindex.com's: JSON Lines of `{"table", "row"}`, compressed with Zstandard."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import fields
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, TypeVar
from uuid import UUID

from pydantic import AfterValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from runs.importers.base import (
    Batch,
    Entry,
    History,
    Origin,
    Reading,
    Replacement,
    Skipped,
    SourceDetails,
    Subject,
    TimedImplementation,
    UnusableEntry,
    entry_or_skipped,
)
from runs.importers.compression import ZSTANDARD_MAGIC, decompressed_lines
from runs.importers.facts import DefinitionFacts, RunFacts, WorkloadFacts
from runs.importers.foreign_json import ForeignModel, validate_as
from runs.importers.inputs import InputFile, UnreadableFile, json_lines
from runs.importers.manifest_rules import check_figures
from runs.importers.scratch import Scratch
from runs.importers.set_archives import artifacts_given
from runs.importers.sources import RERUNS_SOURCE
from runs.manifests import (
    BenchmarkProtocol,
    BenchmarkRun,
    ExecutionEnvironment,
    ImplementationRevision,
    InvalidDocument,
    Manifest,
    OperationSpec,
    SoftwareProject,
    WorkloadCase,
    WorkloadSuite,
    parse_manifest,
)
from runs.manifests.faults import printable
from runs.manifests.fields import NAME, SLUG, Commit, Digest
from runs.manifests.validation import storable

FORMAT = "export"
DESCRIPTION = "a catalogue export (.jsonl.zst)"
PARSER_VERSION = "export/1"
FORMAT_VERSION = 1

_PART_TABLES = ("sources", "projects", "operations", "workloads", "implementations")
# Not imported, since they are recomputed from the runs.
_DERIVED_TABLES = ("measurements", "record_events")
_HISTORY_FIELDS = {field.name for field in fields(History)}

Kind = TypeVar("Kind", bound=Manifest)


def _web_address(url: str) -> str:
    """Return the URL if it is HTTP or HTTPS, and otherwise ""."""
    return url if re.match(r"https?://", url) else ""


def _in_utc(moment: datetime) -> datetime:
    """Return the time, taken as UTC if it has no zone. Raise ValueError for an implausible year."""
    if not 1970 <= moment.year <= 2200:
        raise ValueError("is not a plausible date")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Text = Annotated[str, Field(max_length=20_000)]
Short = Annotated[str, Field(max_length=200)]
Address = Annotated[str, Field(max_length=500), AfterValidator(_web_address)]
PageSlug = Annotated[str, Field(pattern=SLUG, max_length=200)]
Moment = Annotated[datetime, AfterValidator(_in_utc)]


class Row(ForeignModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Policy(Row):
    url: Address | None = None
    terms: Text | None = None
    license: Short | None = None
    license_notice: Text | None = None
    attribution: Text | None = None


class SourceRow(Row):
    slug: Annotated[str, Field(pattern=SLUG, max_length=100)]
    name: Short
    policy: Policy | None = None


class ProjectRow(Row):
    slug: Annotated[str, Field(pattern=NAME, max_length=200)]
    manifest: Any


class OperationRow(Row):
    slug: PageSlug
    semantic_digest: Digest
    label: Short = ""
    manifest: Any
    facts: DefinitionFacts = DefinitionFacts()
    tags: list[Short] | None = None  # only in kernelindex.com's exports


class WorkloadRow(Row):
    operation_id: str
    workload_digest: Digest
    manifest: Any
    facts: WorkloadFacts = WorkloadFacts()


class ImplementationRow(Row):
    project_id: str
    slug: PageSlug
    implementation_digest: Digest
    manifest: Any


class SnapshotRow(Row):
    file: Text
    digest: Digest
    size_bytes: Annotated[int, Field(ge=0, lt=2**53)]
    parser_version: Annotated[str, Field(max_length=100)]
    commit: Commit | None = None
    url: Address | None = None


class Links(Row):
    id: UUID
    supersedes_id: UUID | None = None
    replaced_by_id: UUID | None = None
    replacement_reason: Text | None = None
    facts: RunFacts | None = None


class RunRow(Links):
    run_digest: Digest
    source_id: str
    workload_id: str
    implementation_id: str
    published_at: Moment
    retracted_at: Moment | None = None
    retraction_reason: Text | None = None
    dispute_reason: Text | None = None
    hold_reason: Text | None = None
    take_back_reason: Text | None = None
    snapshot: SnapshotRow | None = None
    manifest: dict[str, Any]


def recognises(file: InputFile) -> bool:
    return file.start.startswith(ZSTANDARD_MAGIC) or re.match(r'\{\s*"table"\s*:', file.head) is not None


def _rows(file: InputFile) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """Yield each line's number, table name and row."""
    lines = decompressed_lines(file) if file.start.startswith(ZSTANDARD_MAGIC) else file.lines()
    for number, line in json_lines(lines):
        if not (isinstance(line, dict) and isinstance(line.get("table"), str) and isinstance(line.get("row"), dict)):
            raise UnreadableFile(f'line {number}: expected {{"table": …, "row": {{…}}}}')
        yield number, line["table"], line["row"]


def read(file: InputFile, batch: Batch) -> Reading:
    if batch.is_upload:
        raise UnreadableFile("an export speaks for other sources, so only the site's operator can import one")
    with closing(Scratch()) as parts:
        # Rows may come in any order, so the file is read once for the parts and once for the runs.
        others = Counter[str]()
        for _, table, row in _rows(file):
            if table == "export" and row.get("formatVersion") != FORMAT_VERSION:
                raise UnreadableFile("it was written by a newer release; upgrade this one")
            if table in _PART_TABLES:
                parts.add([table, row.get("id")], row)
            elif table == "benchmark_runs":
                _remember_links(row, parts)
            elif table not in ("export", *_DERIVED_TABLES):
                others[table] += 1
        for table, count in others.items():
            yield Skipped(f"table {printable(table)}", f"{count:,} rows of a table that this site does not hold")
        resolver = _Resolver(file, parts, batch.once(artifacts_given))
        for number, table, row in _rows(file):
            if table == "benchmark_runs":
                yield entry_or_skipped(f"line {number}", resolver.entry, f"line {number}", row)


def _remember_links(row: dict[str, Any], parts: Scratch) -> None:
    """Store the replacements that a run's row states, under the ids of both the earlier and the later run."""
    try:
        links = validate_as(Links, storable({name: row.get(name) for name in map(to_camel, Links.model_fields)}))
    except InvalidDocument:
        return  # reported with its run
    pairs = []
    if links.replaced_by_id:
        pairs.append((links.id, links.replaced_by_id, links.replacement_reason or ""))
    # Rows of our own exports have facts, from which the import recomputes what each run supersedes.
    if links.supersedes_id and links.facts is None:
        pairs.append((links.supersedes_id, links.id, ""))
    for earlier, later, reason in pairs:
        if earlier == later:
            continue
        for run_id in {earlier, later}:
            parts.add(["links", str(run_id)], [str(earlier), str(later), reason])


def _checked(document: Any, stated_digest: str | None, *kinds: type[Kind]) -> Kind:
    """Parse a manifest, and check that it is one of `kinds` and has the stated digest, if any."""
    manifest = parse_manifest(document)
    if not isinstance(manifest, kinds):
        raise UnusableEntry(f"expected a {kinds[0].__name__}, not a {manifest.kind}")
    if stated_digest and manifest.digest != stated_digest:
        raise UnusableEntry(f"its {manifest.kind} is stated as {stated_digest}, but has the digest {manifest.digest}")
    return manifest


class _Resolver:
    """Builds an entry from a run's row by looking up the rows that it refers to."""

    def __init__(self, file: InputFile, parts: Scratch, artifacts: Mapping[str, InputFile]) -> None:
        self.file, self.parts, self.artifacts = file, parts, artifacts
        self.subject: Callable[[str], Subject] = lru_cache(256)(self._subject)
        self.implementation: Callable[[str], TimedImplementation] = lru_cache(256)(self._implementation)

    def _row(self, table: str, row_id: str, shape: Any) -> Any:
        if (row := self.parts.first([table, row_id])) is None:
            raise UnusableEntry(f"the export has no row {printable(row_id, 80)} in {table}")
        return validate_as(shape, storable(row))

    def _subject(self, workload_id: str) -> Subject:
        workload = self._row("workloads", workload_id, WorkloadRow)
        operation = self._row("operations", workload.operation_id, OperationRow)
        case: Any = _checked(workload.manifest, workload.workload_digest, WorkloadCase, WorkloadSuite)
        definition = _checked(operation.manifest, operation.semantic_digest, OperationSpec)
        models = tuple(tag.removeprefix("model:") for tag in operation.tags or () if tag.startswith("model:"))
        facts = operation.facts.model_copy(update={"models": models}) if models else operation.facts
        return Subject(operation.slug, definition, case, operation.label, facts, workload.facts)

    def _implementation(self, implementation_id: str) -> TimedImplementation:
        row = self._row("implementations", implementation_id, ImplementationRow)
        project = _checked(self._row("projects", row.project_id, ProjectRow).manifest, None, SoftwareProject)
        return TimedImplementation(
            row.slug, _checked(row.manifest, row.implementation_digest, ImplementationRevision), project
        )

    def _origin(self, row: RunRow) -> Origin:
        source = self._row("sources", row.source_id, SourceRow)
        if source.slug == RERUNS_SOURCE:  # another site's runners are not under this one's control
            source = source.model_copy(update={"slug": "imported-reruns", "name": "Reruns from another site"})
        policy = source.policy or Policy()
        stated = (policy.url, policy.attribution, policy.terms, policy.license, policy.license_notice)
        details = SourceDetails(source.name, *(text or "" for text in stated))
        if row.snapshot:
            return Origin(source.slug, **row.snapshot.model_dump(exclude_none=True), details=details)
        return Origin.of(source.slug, self.file, PARSER_VERSION, details)

    def entry(self, where: str, given: dict[str, Any]) -> Entry:
        row = validate_as(RunRow, storable(given))
        run = _checked(row.manifest.get("run"), row.run_digest, BenchmarkRun)
        check_figures(run)
        links = self.parts.all(["links", str(row.id)])
        replacements = tuple(Replacement(UUID(earlier), UUID(later), reason) for earlier, later, reason in links)
        history = History(**row.model_dump(include=_HISTORY_FIELDS, exclude_none=True), replacements=replacements)
        implementation = self.implementation(row.implementation_id)
        code = implementation.revision.spec.source
        named = [ref.digest for ref in run.spec.artifacts().values()] + ([code.content_digest] if code else [])
        return Entry(
            where,
            self._origin(row),
            run,
            _checked(row.manifest.get("protocol"), None, BenchmarkProtocol),
            _checked(row.manifest.get("environment"), None, ExecutionEnvironment),
            self.subject(row.workload_id),
            implementation,
            row.facts or RunFacts(),
            {digest: self.artifacts[digest].content() for digest in named if digest in self.artifacts},
            history=history,
        )
