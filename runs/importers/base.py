"""What every importer takes and gives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from runs.importers.facts import DefinitionFacts, RunFacts, WorkloadFacts
from runs.manifests import (
    BenchmarkProtocol,
    BenchmarkRun,
    ExecutionEnvironment,
    ImplementationRevision,
    OperationSpec,
    SoftwareProject,
    WorkloadCase,
    WorkloadSuite,
    digest_of_bytes,
)

LOCAL_SOURCE = "local"


class UnreadableFile(ValueError):
    """The whole file is refused. The message gives the cause, and the place where there is one."""


class UnusableEntry(ValueError):
    """One entry is skipped; the rest of its file is fine."""


@dataclass(frozen=True)
class InputFile:
    name: str
    content: bytes
    path: Path | None = None  # where it lies on this machine; never stored

    @cached_property
    def digest(self) -> str:
        return digest_of_bytes(self.content)


@dataclass(frozen=True)
class ImportOptions:
    """What the person importing knows and a file may not say."""

    source: str = LOCAL_SOURCE
    gpu: str | None = None
    machine: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class Origin:
    """The file that a run was read from."""

    source: str
    file: str
    digest: str
    size_bytes: int
    parser_version: str
    commit: str = ""
    url: str = ""


@dataclass(frozen=True)
class Subject:
    """What was timed: a workload of an operation. Definitions with one `slug` share an operation page."""

    slug: str
    definition: OperationSpec
    workload: WorkloadCase | WorkloadSuite
    label: str = ""  # tells apart operations with one title
    definition_facts: DefinitionFacts = field(default_factory=DefinitionFacts)
    workload_facts: WorkloadFacts = field(default_factory=WorkloadFacts)


@dataclass(frozen=True)
class Contestant:
    """Whose code was timed. Revisions with one `slug` share an implementation page."""

    slug: str
    revision: ImplementationRevision
    project: SoftwareProject


@dataclass(frozen=True)
class Entry:
    """One run with all that it points at."""

    where: str
    origin: Origin
    run: BenchmarkRun
    protocol: BenchmarkProtocol
    environment: ExecutionEnvironment
    subject: Subject
    contestant: Contestant
    facts: RunFacts = field(default_factory=RunFacts)
    artifacts: Mapping[str, bytes] = field(default_factory=dict)  # by the digest that a manifest gives

    def __post_init__(self) -> None:
        run, subject, revision = self.run.spec, self.subject, self.contestant.revision
        links = [
            ("implementationDigest", run.implementation_digest, revision.digest),
            ("workloadDigest", run.workload_digest, subject.workload.digest),
            ("protocolDigest", run.protocol_digest, self.protocol.digest),
            ("environmentDigest", run.environment_digest, self.environment.digest),
            ("operationSpecDigest", subject.workload.spec.operation_spec_digest, subject.definition.digest),
            ("operation.specDigest", revision.spec.operation.spec_digest, subject.definition.digest),
            *(("an artifact's digest", digest, digest_of_bytes(content)) for digest, content in self.artifacts.items()),
        ]
        for name, stated, actual in links:
            if stated != actual:
                raise UnusableEntry(f"{name} is {stated}, but what it points at has the digest {actual}")


@dataclass(frozen=True)
class Skipped:
    where: str
    reason: str


@dataclass(frozen=True)
class Notice:
    """Something about a whole file that the person importing should know."""

    message: str


Reading = Iterator[Entry | Skipped | Notice]


class Importer(Protocol):
    FORMAT: str
    DESCRIPTION: str

    def recognises(self, file: InputFile) -> bool: ...

    def read(self, file: InputFile, options: ImportOptions) -> Reading: ...
