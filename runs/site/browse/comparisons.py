"""Two to eight runs side by side. Only runs of one group get a ratio or a winner."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, Field

from runs.evidence.ranking import RankCandidate, Verdict, rank_group
from runs.manifests.references import Reference, reference_in
from runs.refusals import InvalidFields
from runs.replies.base import ApiInput
from runs.replies.comparisons import ComparedRun, Comparison, Difference
from runs.replies.run import RunRecord
from runs.replies.values import Caution
from runs.site.browse.run_records import record_of
from runs.site.catalog.addresses import RunReference
from runs.site.catalog.cautions import Advisories, advisories_of
from runs.site.catalog.queries import public_runs
from runs.site.catalog.summaries import summarise
from runs.site.models import Run
from runs.text.wording import dotted, plain

MAX_RUNS = 8
NOT_STATED = "not stated"


def _reference(text: str) -> str:
    """Validate a run's id, digest or URL, and return the id or digest in it."""
    if (reference := reference_in(text)) is None:
        raise ValueError("This is not a run's id, digest or address.")
    return str(reference)


class CompareQuery(ApiInput):
    run: list[Annotated[str, AfterValidator(_reference), Field(json_schema_extra={"pattern": RunReference.regex})]] = (
        Field(
            default_factory=list,
            max_length=100,
            description="A run's id or digest.",
            json_schema_extra={"minItems": 2, "maxItems": MAX_RUNS, "uniqueItems": True},
        )
    )

    @property
    def references(self) -> list[Reference]:
        return [reference for text in self.run if (reference := reference_in(text))]


def picked_runs(query: CompareQuery) -> list[Run]:
    runs = public_runs(query.references)
    if len(runs) > MAX_RUNS:
        raise InvalidFields({"run": f"At most {MAX_RUNS} runs can be compared, and {len(runs)} were picked."})
    return runs


def comparison(picked: Sequence[Run], today: date) -> Comparison:
    """Compare the runs. If all are of one group, those that are ranked are ranked again among themselves."""
    if len(picked) < 2:
        raise InvalidFields({"run": "Pick at least two different runs."})
    advisories, group = advisories_of(run.group for run in picked), picked[0].group
    records = [record_of(run, today, advisories, []) for run in picked]
    runs = {run.digest: _compared(run, record, advisories) for run, record in zip(picked, records, strict=True)}
    comparable = all(run.group_id == group.pk for run in picked)
    candidates = [
        RankCandidate(
            run.digest, run.value or 0, (run.range_low or 0, run.range_high or 0), None, run.implementation_id
        )
        for run in picked
        if comparable and run.rank
    ]
    placings = rank_group(candidates, group.profile, group.ranked_by)
    ranked = [runs.pop(digest) for digest in placings]
    for run in ranked:
        run.verdict, run.ratio = placings[run.digest].verdict, run.metric.cost(run.value or 0, ranked[0].value or 0)
    differences = [] if comparable else list(_differences(records))
    every = [*ranked, *runs.values()]
    return Comparison(
        comparable=comparable,
        winner_id=ranked[0].id if ranked and ranked[0].verdict is Verdict.AHEAD else None,
        summary=_outcome(ranked, differences),
        cautions=list(dict.fromkeys(_named(caution, run) for run in every for caution in run.cautions)),
        runs=every,
        differences=differences,
        records=records,
    )


def _compared(run: Run, record: RunRecord, advisories: Advisories) -> ComparedRun:
    return summarise(
        ComparedRun,
        run,
        run.group,
        advisories,
        verdict=None,
        operation=dotted([record.operation.name, record.operation.label]),
        workload=record.workload.label,
        place=dotted([record.hardware.name, record.hardware.machine, record.timed_pass]),
        source=record.provenance.source.name,
        primary=record.primary,
        checks=record.checks,
        advisories=record.advisories,
    )


def _named(caution: Caution, run: ComparedRun) -> str:
    """Return the caution's text, prefixed with the run or operation that it is about."""
    if caution.kind == "advisory":
        return f"Advisory on {run.operation}: {caution.text}"
    return f"{run.implementation} on {run.place}. {caution}"


def _outcome(ranked: list[ComparedRun], differences: list[Difference]) -> str:
    """Return the comparison's summary: which run wins, or why none does."""
    if differences:
        names = ", ".join(dict.fromkeys(item.field.partition(":")[0] for item in differences))
        return f"These runs are not comparable, so none is the winner. They differ in: {names}."
    if len(ranked) < 2:
        return "These runs are of one group, but fewer than two of them are ranked, so none is the winner."
    first = ranked[0]
    second = next((run for run in ranked if run.implementation_slug != first.implementation_slug), None)
    if second is None:
        gap = first.metric.gap(ranked[-1].value or 0, first.value or 0)
        spread = "They are equal." if ranked[-1].value == first.value else f"The slowest {first.metric.verb} {gap}."
        return f"These are all runs of {first.implementation}, so none is the winner. {spread}"
    if first.verdict is not Verdict.AHEAD:
        return f"{first.implementation} and {second.implementation} are too close to call."
    gap = first.metric.gap(second.value or 0, first.value or 0)
    return f"{first.implementation} is the fastest. {second.implementation} {first.metric.verb} {gap}."


def _fields(record: RunRecord) -> dict[str, str | None]:
    """Return the facts in which runs of different groups may differ, by their labels."""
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


# Differences that `_fields` does not show. Each has a label, a function that reads its value, and label prefixes: it is
# left out if a difference with such a label was already found, since that one explains it.
_FALLBACK_DIFFERENCES: list[tuple[str, Callable[[RunRecord], str], tuple[str, ...]]] = [
    ("version of the operation", lambda record: record.operation.digest[:19], ("operation", "workload")),
    ("workload: data", lambda record: record.workload.digest[:19], ("operation", "version", "workload")),
    ("protocol: notes", lambda record: record.protocol_notes or NOT_STATED, ("machine", "pass", "source", "protocol")),
    ("comparison key", lambda record: record.cohort.comparison_key[:19], ("",)),
]


def _differences(records: list[RunRecord]) -> Iterator[Difference]:
    """Yield each field in which the runs differ, with every run's value."""
    stated, found = [_fields(record) for record in records], []
    for field in dict.fromkeys(field for fields in stated for field in fields):
        values = [fields.get(field) or NOT_STATED for fields in stated]
        if len(set(values)) > 1:
            found.append(field)
            yield Difference(field=field, values=values)
    for field, value_of, explained_by in _FALLBACK_DIFFERENCES:
        values = [value_of(record) for record in records]
        if len(set(values)) > 1 and not any(label.startswith(explained_by) for label in found):
            found.append(field)
            yield Difference(field=field, values=values)
