"""Two to eight runs side by side. Only runs of one group get a ratio or a winner."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Annotated, Any
from uuid import UUID

from pydantic import AfterValidator, Field
from pydantic.json_schema import SkipJsonSchema

from kernelindex.api.shapes import Input, Shape
from kernelindex.refusals import InvalidFields
from runs.evidence.levels import EvidenceLevel
from runs.evidence.ranking import Contender, Verdict, rank_group
from runs.records.addresses import RunReference, reference_in
from runs.records.build import record_of
from runs.records.queries import run_rows
from runs.records.run import AdvisoryRecord, Bounds, CheckRecord, PrimaryMeasurement, RunRecord
from runs.records.trust import advisories_on
from runs.rendering.text import dotted, longer_by, plain

MAX_RUNS = 8
NOT_STATED = "not stated"


def _reference(text: str) -> str:
    if (reference := reference_in(text)) is None:
        raise ValueError("This is not a run's id, digest or address.")
    return str(reference)


class CompareQuery(Input):
    run: list[Annotated[str, AfterValidator(_reference), Field(json_schema_extra={"pattern": RunReference.regex})]] = (
        Field(
            default_factory=list,
            max_length=100,
            description="A run's id or digest.",
            json_schema_extra={"minItems": 2, "maxItems": MAX_RUNS, "uniqueItems": True},
        )
    )


class ComparedRun(Shape):
    id: UUID
    digest: str
    implementation: str
    operation: str
    workload: str
    place: str
    source: str
    evidence: EvidenceLevel
    primary: PrimaryMeasurement | None
    range: Bounds | None
    ineligible_reasons: list[str]
    checks: list[CheckRecord]
    advisories: list[AdvisoryRecord]
    ratio: float | None = Field(None, description="Its value over the fastest one's. Null unless they are comparable.")
    verdict: Verdict | None = Field(None, description="Among these runs alone.")


class Difference(Shape):
    field: str
    values: list[str] = Field(description="One for each run.")


class Comparison(Shape):
    comparable: bool
    winner_id: UUID | None = Field(description="Null also when the lead is too close to call.")
    summary: str
    runs: list[ComparedRun] = Field(description="Fastest first if they are comparable, else as they were given.")
    differences: list[Difference]
    records: SkipJsonSchema[list[Any]] = Field(exclude=True)  # their RunRecords, for citing

    @property
    def cautions(self) -> list[str]:
        warnings = (
            f"{run.implementation} on {run.place}: {check.detail}"
            for run in self.runs
            for check in run.checks
            if check.is_decisive
        )
        advice = (f"Advisory on {run.operation}: {advisory.text}" for run in self.runs for advisory in run.advisories)
        return list(dict.fromkeys([*advice, *warnings]))


def picked_rows(query: CompareQuery) -> list[Any]:
    rows = run_rows([reference for text in query.run if (reference := reference_in(text))])
    if len(rows) > MAX_RUNS:
        raise InvalidFields({"run": f"At most {MAX_RUNS} runs can be compared, and {len(rows)} were picked."})
    return rows


def comparison(rows: Sequence[Any], today: date) -> Comparison:
    if len(rows) < 2:
        raise InvalidFields({"run": "Pick at least two different runs."})
    records = [record_of(row, today, []) for row in rows]
    advisories = advisories_on(row.definition_digest for row in rows)
    for record in records:
        record.advisories = advisories[record.operation.digest]
    runs = {row.digest: _compared(row, record) for row, record in zip(rows, records, strict=True)}
    if len({row.group_key for row in rows}) > 1:
        differences = list(_differences(records))
        names = ", ".join(dict.fromkeys(item.field.partition(":")[0] for item in differences))
        summary = f"These runs are not comparable, so none is the winner. They differ in: {names}."
        return Comparison(
            comparable=False,
            winner_id=None,
            summary=summary,
            runs=list(runs.values()),
            differences=differences,
            records=records,
        )
    contenders = [Contender(row.digest, row.value, (row.range_low, row.range_high)) for row in rows if row.rank]
    standings = rank_group(contenders, records[0].cohort.profile)
    values = {contender.digest: contender.value for contender in contenders}
    ranked = [runs.pop(digest) for digest in standings]
    for run in ranked:
        run.verdict = standings[run.digest].verdict
        run.ratio = values[run.digest] / fastest if (fastest := values[ranked[0].digest]) > 0 else None
    return Comparison(
        comparable=True,
        winner_id=ranked[0].id if ranked and ranked[0].verdict is Verdict.AHEAD else None,
        summary=_outcome(ranked, values),
        runs=[*ranked, *runs.values()],
        differences=[],
        records=records,
    )


def _compared(row: Any, record: RunRecord) -> ComparedRun:
    return ComparedRun(
        id=row.uuid,
        digest=row.digest,
        implementation=record.implementation.name,
        operation=dotted([record.operation.name, record.operation.label]),
        workload=record.workload.label,
        place=dotted([record.hardware.name, record.hardware.machine, record.timed_pass]),
        source=record.provenance.source.name,
        evidence=record.evidence,
        primary=record.primary,
        range=None if row.value is None else Bounds(low=row.range_low, high=row.range_high),
        ineligible_reasons=record.cohort.ineligible_reasons,
        checks=record.checks,
        advisories=record.advisories,
    )


def _outcome(ranked: list[ComparedRun], values: dict[str, float]) -> str:
    if len(ranked) < 2:
        return "These runs are of one group, but fewer than two of them are ranked, so none is the winner."
    first, second = ranked[:2]
    gap = longer_by(values[second.digest], values[first.digest])
    if first.verdict is Verdict.AHEAD:
        return f"{first.implementation} is the fastest. {second.implementation} takes {gap}."
    return f"{first.implementation} and {second.implementation} are too close to call."


def _fields(record: RunRecord) -> dict[str, str | None]:
    workload, primary = record.workload, record.primary
    named = {"workload": [*workload.tensors, *workload.scalars, *workload.tolerance], "protocol": record.protocol}
    named["environment"] = [pair for pair in record.environment if pair.key not in ("gpu", "formFactor")]
    return {
        "operation": dotted([record.operation.name, record.operation.label]),
        "GPU": record.hardware.name,
        "machine": record.hardware.machine,
        "pass": record.timed_pass,
        "source": record.provenance.source.name if record.spec.source_native else None,
        **{f"workload: {name}": str(size) for name, size in workload.axes.items()},
        **{f"workload: {item.name}": plain(item.value) for item in workload.arguments},
        **{f"{part}: {pair.key}": pair.value for part, pairs in named.items() for pair in pairs},
        "measurement": f"{primary.statistic} {primary.metric} in {primary.unit}" if primary else "none",
    }


# Where the fields above agree and a digest does not, this is what is left, unless one of the fields named explains it.
_RESIDUES: list[tuple[str, Callable[[RunRecord], str], tuple[str, ...]]] = [
    ("version of the operation", lambda record: record.operation.digest[:19], ("operation", "workload")),
    ("workload: data", lambda record: record.workload.digest[:19], ("operation", "version", "workload")),
    ("protocol: notes", lambda record: record.protocol_notes or NOT_STATED, ("machine", "pass", "source", "protocol")),
    ("comparison key", lambda record: record.cohort.comparison_key[:19], ("",)),
]


def _differences(records: list[RunRecord]) -> Iterator[Difference]:
    stated, found = [_fields(record) for record in records], []
    for field in dict.fromkeys(field for fields in stated for field in fields):
        if len(set(values := [fields.get(field) or NOT_STATED for fields in stated])) > 1:
            found.append(field)
            yield Difference(field=field, values=values)
    for field, value_of, explained_by in _RESIDUES:
        if len(set(values := list(map(value_of, records)))) > 1 and not any(f.startswith(explained_by) for f in found):
            found.append(field)
            yield Difference(field=field, values=values)
