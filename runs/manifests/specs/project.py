from typing import Literal

from runs.manifests.fields import Part, Text200, Text2000, Token


class Host(Part):
    kind: Literal["github", "huggingface", "gitlab", "other"]
    id: Text200


class Package(Part):
    ecosystem: Token
    name: Text200


class ProjectSpec(Part):
    name: Text200
    kind: Literal["library", "individual", "vendor"] | None = None
    repository: Text2000 | None = None
    homepage: Text2000 | None = None
    host: Host | None = None
    packages: list[Package] | None = None
