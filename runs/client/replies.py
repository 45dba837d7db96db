"""The fields of the API's replies that programs most often read. Any others are kept, under their own names."""

from uuid import UUID

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, extra="allow", defer_build=True)


class Problem(Reply):
    code: str = ""
    detail: str = ""
    errors: dict[str, str] = {}

    @property
    def explained(self) -> str:
        fields = (f"{name}: {fault}" for name, fault in self.errors.items() if fault not in self.detail)
        return " ".join([self.detail, *fields])


class Me(Reply):
    scopes: list[str]


class Skip(Reply):
    where: str
    reason: str


class Counts(Reply):
    created: int
    unchanged: int
    skipped: list[Skip]
    skipped_count: int


class Preview(Reply):
    notices: list[str]
    held: list[str]
    report: Counts


class Submission(Reply):
    id: UUID
    stage: str
    faults: list[str]
    case_id: int | None
    case_state: str | None = None
    preview: Preview | None = None

    @property
    def is_at_work(self) -> bool:
        return self.stage == "reading" or (self.stage, self.case_state) == ("filed", "approved")


class Definition(Reply):
    reference_code: str | None


class Operation(Reply):
    definitions: list[Definition]
