"""The small shapes that many records share. Commands that have no database use them too."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, WithJsonSchema

from runs.evidence.checks import DECISIVE, Result
from runs.replies.base import ApiModel, Open
from runs.text.wording import spaced


def _whole_if_possible(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


# Written as 2820000, not 2820000.0, for clients that read nanoseconds into an integer.
Number = Annotated[float, PlainSerializer(_whole_if_possible, return_type=Any), WithJsonSchema({"type": "number"})]


class Pair(ApiModel):
    key: str
    value: str


class Bounds(ApiModel):
    low: Number
    high: Number


class Link(ApiModel):
    name: str
    slug: str


class MissingSource(Link):
    state: Open[Literal["not fetched yet", "could not be fetched"]] = Field(
        description="A failed fetch's cause is in the admin, under Syncs."
    )


class AdvisoryRecord(ApiModel):
    text: str
    evidence: str
    evidence_url: str | None = None


class Caution(ApiModel):
    kind: Open[
        Literal[
            "retracted",
            "superseded",
            "held",
            "disputed",
            "advisory",
            "memory_floor",
            "compute_floor",
            "problem_changed",
            "source_flag",
            "protocol",
            "same_figure",
            "share",
        ]
    ]
    text: str

    @property
    def label(self) -> str:
        return "Share of the limit" if self.kind == "share" else spaced(self.kind).capitalize()

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


class CheckRecord(ApiModel):
    id: str
    result: Open[Result]
    detail: str

    @property
    def title(self) -> str:
        return spaced(self.id).capitalize()

    @property
    def is_decisive(self) -> bool:
        return self.result is Result.WARNING and self.id in DECISIVE
