"""Runs side by side."""

from typing import Any
from uuid import UUID

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from runs.evidence.ranking import Verdict
from runs.replies.base import ApiModel, Open
from runs.replies.listings import RunSummary
from runs.replies.run import PrimaryMeasurement
from runs.replies.values import AdvisoryRecord, CheckRecord


class ComparedRun(RunSummary):
    operation: str
    workload: str
    place: str
    source: str
    primary: PrimaryMeasurement | None
    checks: list[CheckRecord]
    advisories: list[AdvisoryRecord]
    ratio: float | None = Field(
        None, description="How many times as slow as the fastest one. Null unless they are comparable."
    )
    verdict: Open[Verdict] | None = Field(None, description="Among these runs alone.")


class Difference(ApiModel):
    field: str
    values: list[str] = Field(description="One for each run.")


class Comparison(ApiModel):
    comparable: bool
    winner_id: UUID | None = Field(description="Null also when the lead is too close to call.")
    summary: str
    cautions: list[str] = Field(description="Those of all the runs, in words.")
    runs: list[ComparedRun] = Field(description="Fastest first if they are comparable, else as they were given.")
    differences: list[Difference]
    records: SkipJsonSchema[list[Any]] = Field([], exclude=True)  # their RunRecords, for citing
