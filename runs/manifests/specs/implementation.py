from typing import Annotated, Literal

from runs.manifests.fields import (
    AS_SET,
    Commit,
    Digest,
    Name,
    Part,
    Positive,
    Text50,
    Text100,
    Text200,
    Text500,
    Text1000,
    Text2000,
    Token,
)


class CodeVersion(Part):
    repository: Text2000 | None = None
    commit: Commit | None = None
    version: Text100 | None = None
    tree_digest: Digest | None = None


class OperationRef(Part):
    spec_digest: Digest


class EntryPoint(Part):
    language: Token
    path: Text500 | None = None
    symbol: Text200 | None = None
    interface: Token | None = None


class Support(Part):
    hardware_architectures: Annotated[list[Token], AS_SET]
    products_tested: Annotated[list[Text100], AS_SET] | None = None
    axes: Annotated[list[Text200], AS_SET] | None = None
    dtypes: Annotated[list[Token], AS_SET]
    layouts: Annotated[list[Text50], AS_SET] | None = None


class SourceCode(Part):
    content_digest: Digest
    file_name: Text200 | None = None
    size_bytes: Positive | None = None


class Install(Part):
    kind: Literal["git", "pip", "package", "container", "source"]
    repository: Text2000 | None = None
    commit: Commit | None = None
    package: Text200 | None = None
    version: Text100 | None = None
    command: Text1000 | None = None


class BuildVariant(Part):
    name: Name
    install: Install
    requirements: dict[Token, Text200] | None = None


class LicenceEvidence(Part):
    path: Text500
    digest: Digest | None = None


class Licensing(Part):
    declared: Text200 | None = None
    concluded: Text200 | None = None
    evidence: LicenceEvidence | None = None


class ImplementationSpec(Part):
    project_revision: CodeVersion
    operation: OperationRef
    callable: EntryPoint
    support: Support
    source: SourceCode | None = None
    build_variants: list[BuildVariant] | None = None
    licensing: Licensing
