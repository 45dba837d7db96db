"""The eight kinds of manifest."""

from functools import cached_property
from typing import Any, Literal, Self

from runs.manifests.digests import canonical_bytes, digest_of_bytes
from runs.manifests.documents import REPEATED, REPEATED_MESSAGE, load_documents
from runs.manifests.faults import Fault, InvalidDocument
from runs.manifests.fields import Name, Part, Text100, Text200, Text2000, Token
from runs.manifests.specs.environment import EnvironmentSpec
from runs.manifests.specs.implementation import ImplementationSpec
from runs.manifests.specs.operation import DefinitionSpec
from runs.manifests.specs.project import ProjectSpec
from runs.manifests.specs.protocol import ProtocolSpec
from runs.manifests.specs.run import RunSpec
from runs.manifests.specs.workload import CaseSpec, SuiteSpec
from runs.manifests.validation import validate

API_VERSION = "kernelindex.dev/v1alpha1"


class Author(Part):
    name: Text200 | None = None
    github: Text100 | None = None


class SourceRef(Part):
    url: Text2000


class Metadata(Part):
    name: Name
    title: Text200 | None = None
    description: Text2000 | None = None
    labels: dict[Token, Text200] | None = None
    authors: list[Author] | None = None
    source_refs: list[SourceRef] | None = None


class Manifest(Part):
    api_version: Literal["kernelindex.dev/v1alpha1"]
    kind: str
    metadata: Metadata
    spec: Part

    @classmethod
    def build(cls, spec: dict[str, Any], *, name: str, title: str | None = None) -> Self:
        """Build and validate a manifest of this kind. A long title is cut, which does not change the digest."""
        metadata = {"name": name} | ({"title": title[:200]} if title else {})
        return validate(cls, {"apiVersion": API_VERSION, "kind": cls.__name__, "metadata": metadata, "spec": spec})

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def canonical(self) -> bytes:
        return canonical_bytes({"apiVersion": self.api_version, "kind": self.kind, "spec": self.spec.as_json()})

    @cached_property
    def digest(self) -> str:
        return digest_of_bytes(self.canonical)

    @cached_property
    def text(self) -> str:
        """The whole manifest as JSON."""
        return self.model_dump_json(by_alias=True, exclude_none=True)

    @property
    def title(self) -> str:
        return self.metadata.title or self.metadata.name


class BenchmarkRun(Manifest):
    kind: Literal["BenchmarkRun"]
    spec: RunSpec


class BenchmarkProtocol(Manifest):
    kind: Literal["BenchmarkProtocol"]
    spec: ProtocolSpec


class ExecutionEnvironment(Manifest):
    kind: Literal["ExecutionEnvironment"]
    spec: EnvironmentSpec


class OperationSpec(Manifest):
    kind: Literal["OperationSpec"]
    spec: DefinitionSpec


class WorkloadCase(Manifest):
    kind: Literal["WorkloadCase"]
    spec: CaseSpec


class WorkloadSuite(Manifest):
    kind: Literal["WorkloadSuite"]
    spec: SuiteSpec


class ImplementationRevision(Manifest):
    kind: Literal["ImplementationRevision"]
    spec: ImplementationSpec


class SoftwareProject(Manifest):
    kind: Literal["SoftwareProject"]
    spec: ProjectSpec


KINDS: dict[str, type[Manifest]] = {kind.__name__: kind for kind in Manifest.__subclasses__()}


def parse_manifest(document: Any) -> Manifest:
    """Validate a plain value as the kind of manifest that it names. Raise `InvalidDocument` with every fault."""
    if not isinstance(document, dict):
        raise InvalidDocument.because("a manifest must be an object with apiVersion, kind, metadata and spec")
    kind = document.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        message = REPEATED_MESSAGE if kind is REPEATED else f"must be one of {', '.join(KINDS)}"
        raise InvalidDocument([Fault(("kind",), message)])
    return validate(KINDS[kind], document)


def read_manifests(content: bytes) -> list[Manifest]:
    """Parse the manifests in JSON or YAML, which may hold one, a list, or a stream of documents."""
    documents = [item for value in load_documents(content) for item in (value if isinstance(value, list) else [value])]
    manifests, faults = [], []
    for index, document in enumerate(documents):
        try:
            manifests.append(parse_manifest(document))
        except InvalidDocument as error:
            prefix = (index,) if len(documents) > 1 else ()
            faults += [Fault(prefix + fault.path, fault.message) for fault in error.faults]
    if faults:
        raise InvalidDocument(faults)
    return manifests
