"""Manifests that someone wrote: one, a list, a YAML stream, a run page's block, or a bundle of all the kinds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from runs.importers.base import (
    Batch,
    Entry,
    Origin,
    Reading,
    Skipped,
    Subject,
    TimedImplementation,
    UnusableEntry,
    entry_or_skipped,
)
from runs.importers.facts import RunFacts
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.manifest_rules import check_curated_parts, check_figures, check_ownership
from runs.importers.samples import with_samples
from runs.manifests import (
    BenchmarkProtocol,
    BenchmarkRun,
    ExecutionEnvironment,
    Fault,
    ImplementationRevision,
    InvalidDocument,
    Manifest,
    OperationSpec,
    SoftwareProject,
    WorkloadCase,
    WorkloadSuite,
    parse_manifest,
)
from runs.manifests.documents import load_documents
from runs.manifests.faults import MAX_FAULTS, Location
from runs.manifests.fields import distinct_slug

FORMAT = "manifests"
DESCRIPTION = "KernelIndex manifests, as JSON or YAML"
PARSER_VERSION = "manifests/1"

_PARTS = ("run", "protocol", "environment")
_LISTS = ("projects", "operations", "workloads", "implementations", "runs")
_SIBLING_FIELDS = {"projectSlug": str, "rawSamples": list}

Kind = TypeVar("Kind", bound=Manifest)


@dataclass(frozen=True)
class ManifestInFile:
    path: Location
    manifest: Manifest
    project: str | None = None  # the `projectSlug` next to an implementation
    samples: Any = None  # the `rawSamples` next to a run


@dataclass
class _BatchManifests:
    by_file: dict[int, list[ManifestInFile]] = field(default_factory=dict)
    by_digest: dict[str, ManifestInFile] = field(default_factory=dict)
    projects: dict[str, SoftwareProject] = field(default_factory=dict)


def recognises(file: InputFile) -> bool:
    return re.search(r"""apiVersion["']?\s*:\s*["']?kernelindex\.dev""", file.head) is not None


def manifests_in(content: bytes) -> list[ManifestInFile]:
    """Parse every manifest in a JSON or YAML file. Raise one `InvalidDocument` with the faults of all of them."""
    documents = load_documents(content)
    found, faults = [], []
    for path, document, siblings in _walk(documents[0] if len(documents) == 1 else documents, (), {}):
        try:
            found.append(
                ManifestInFile(path, parse_manifest(document), siblings.get("projectSlug"), siblings.get("rawSamples"))
            )
        except InvalidDocument as error:
            faults += [Fault(path + fault.path, fault.message) for fault in error.faults]
            if len(faults) >= MAX_FAULTS:
                break
    if faults:
        raise InvalidDocument(faults)
    return found


def _walk(value: Any, path: Location, siblings: dict[str, Any]) -> Iterator[tuple[Location, Any, dict[str, Any]]]:
    """Yield each document inside lists and wrapper objects, with its path and its sibling fields."""
    is_wrapper = isinstance(value, dict) and value and value.keys() <= {*_PARTS, *_LISTS, "manifest", *_SIBLING_FIELDS}
    if isinstance(value, list) and len(path) < 8:
        for index, item in enumerate(value):
            yield from _walk(item, (*path, index), {})
    elif is_wrapper and len(path) < 8:
        siblings = {name: value[name] for name, kind in _SIBLING_FIELDS.items() if isinstance(value.get(name), kind)}
        for name in [name for name in value if name not in siblings]:
            yield from _walk(value[name], (*path, name), siblings)
    else:
        yield path, value, siblings


def _batch_manifests(batch: Batch) -> _BatchManifests:
    """Parse the manifests in all of the batch's files, and index them by file, digest and project name."""
    given = _BatchManifests()
    for file in batch.files:
        with suppress(InvalidDocument, UnreadableFile, OSError):  # reported when that file's turn comes
            given.by_file[id(file)] = manifests_in(file.content()) if recognises(file) else []
    for found in (found for manifests in given.by_file.values() for found in manifests):
        given.by_digest.setdefault(found.manifest.digest, found)
        if isinstance(found.manifest, SoftwareProject):
            given.projects.setdefault(found.manifest.metadata.name, found.manifest)
    return given


def _used_digests(batch: Batch) -> set[str]:
    """Return the digests of the batch's runs and of its manifests that they refer to, directly or not."""
    given, used = batch.once(_batch_manifests), set()
    waiting = [digest for digest, found in given.by_digest.items() if isinstance(found.manifest, BenchmarkRun)]
    while waiting:
        if (digest := waiting.pop()) not in used and (found := given.by_digest.get(digest)):
            used.add(digest)
            waiting += re.findall(r"sha256:[0-9a-f]{64}", found.manifest.canonical.decode())
            if project := given.projects.get(found.project or ""):
                waiting.append(project.digest)
    return used


def read(file: InputFile, batch: Batch) -> Reading:
    manifests = batch.once(_batch_manifests).by_file.get(id(file)) or manifests_in(file.content())
    if not manifests:
        raise UnreadableFile("it holds no manifest")
    origin = batch.origin(file, PARSER_VERSION)
    for found in manifests:
        where = str(Fault(found.path, found.manifest.metadata.name))
        if isinstance(found.manifest, BenchmarkRun):
            yield entry_or_skipped(where, _entry, where, found.manifest, found.samples, origin, batch)
        elif found.manifest.digest not in batch.once(_used_digests):
            yield Skipped(where, f"no run that was given uses this {found.manifest.kind}")


def _part(batch: Batch, digest: str, kind: type[Kind]) -> Kind | None:
    """Return the batch's manifest with this digest, or None if it is missing or of another kind."""
    found = batch.once(_batch_manifests).by_digest.get(digest)
    return found.manifest if found and isinstance(found.manifest, kind) else None


def _required(part: Any, what: str, digest: str) -> Any:
    if part is None:
        raise UnusableEntry(f"its {what} {digest} is neither in the files given nor in the catalogue")
    return part


def _subject(digest: str, batch: Batch) -> Subject:
    """Return the subject for a workload's digest, from the catalogue or else from the batch's files."""
    known = batch.catalogue
    if subject := known and known.subject(digest):
        return subject
    workload = _required(_part(batch, digest, WorkloadCase) or _part(batch, digest, WorkloadSuite), "workload", digest)
    digest = workload.spec.operation_spec_digest
    if held := known and known.definition(digest):
        return Subject(*held, workload)
    definition = _required(_part(batch, digest, OperationSpec), "operation", digest)
    return Subject(distinct_slug(batch.options.source, definition.metadata.name), definition, workload)


def _implementation(digest: str, batch: Batch) -> TimedImplementation:
    """Return the implementation with this digest, from the catalogue or else from the batch's files."""
    if implementation := batch.catalogue and batch.catalogue.implementation(digest):
        return implementation
    revision = _required(_part(batch, digest, ImplementationRevision), "implementation", digest)
    given, source = batch.once(_batch_manifests), batch.options.source
    name = given.by_digest[digest].project or "unknown"
    project = given.projects.get(name) or SoftwareProject.build({"name": name}, name="unknown")
    # Filed under the source, so that nobody can add to, or take the name of, someone else's project.
    owned = SoftwareProject.build(
        project.spec.as_json(), name=distinct_slug(source, name), title=project.metadata.title
    )
    return TimedImplementation(distinct_slug(source, revision.title), revision, owned)


def _entry(where: str, run: BenchmarkRun, samples: Any, origin: Origin, batch: Batch) -> Entry:
    spec, known = run.spec, batch.catalogue
    protocol = _part(batch, spec.protocol_digest, BenchmarkProtocol) or (known and known.protocol(spec.protocol_digest))
    environment = _part(batch, spec.environment_digest, ExecutionEnvironment) or (
        known and known.environment(spec.environment_digest)
    )
    entry = Entry(
        where,
        origin,
        run,
        _required(protocol, "protocol", spec.protocol_digest),
        _required(environment, "environment", spec.environment_digest),
        _subject(spec.workload_digest, batch),
        _implementation(spec.implementation_digest, batch),
    )
    if not (known and known.holds_run(run.digest)):
        check_figures(run)
        # Exports skip this check: in kernelindex.com's, some implementations name a duplicate of the run's operation.
        if (named := entry.implementation.revision.spec.operation.spec_digest) != entry.subject.definition.digest:
            raise UnusableEntry(f"its implementation is of the operation {named}, and its workload is of another")
        check_ownership(entry)
        if batch.is_upload and known:
            check_curated_parts(entry, known)
    entry = replace(entry, facts=RunFacts(machine=batch.options.machine, machine_title=batch.options.machine))
    if samples is None:
        return entry
    entry = with_samples(entry, samples)
    named_samples = spec.artifacts().get("raw_samples")
    if not named_samples or named_samples.digest not in entry.artifacts:
        raise UnusableEntry("its rawSamples do not have the digest that its timing gives")
    return entry
