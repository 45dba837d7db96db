"""An operation: its GPUs, passes and workloads to choose from, and the groups of the chosen ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from pydantic import Field

from kernelindex.api.paging import Filter
from kernelindex.api.shapes import Input, Shape
from kernelindex.queries import Ids, PreparedQuery, among
from kernelindex.refusals import NotFound
from runs.evidence.ranking import ineligible_reasons
from runs.importers.facts import WorkloadFacts
from runs.models import ComparisonGroup, Run
from runs.models.sources import SourceKind
from runs.records.addresses import UNSTATED_PASS, workload_code
from runs.records.definitions import DefinitionRecord, definitions_of
from runs.records.groups import RUN_COLUMNS, GroupRun, GroupSummary, OperationName, by_group, group_run, group_summaries
from runs.records.run import Link, Number
from runs.records.sizes import Sizes
from runs.records.sweeps import Sweep, sweeps_through
from runs.rendering.text import dotted, plain

RANKS_PER_PAGE = 50
UNRANKED_SHOWN = 100
GROUPS_SHOWN = 20
# What people compare against, most telling first. Without one of these, it is the slowest run shown.
_BASELINES = ("pytorch eager", "baseline", "reference", "torch", "pytorch", "huggingface", "cublas")


class OperationQuery(Input):
    hardware: Filter | None = Field(None, description="A GPU's slug.")
    timed_pass: Filter | None = Field(None, alias="pass", description=f"A pass, or `{UNSTATED_PASS}`.")
    workload: Filter | None = Field(None, description="A workload's `value` in `workloads`.")
    group: Filter | None = Field(None, description="The start of a comparison key's hex digits, to put it first.")
    baseline: Filter | None = Field(None, description="The slug of the implementation that speedups are over.")
    from_rank: int = Field(1, ge=1, le=10**9, description=f"Each reply has {RANKS_PER_PAGE} ranks.")


class Choice(Shape):
    label: str
    value: str
    url: str
    chosen: bool


class TableRun(GroupRun):
    speedup: float | None = Field(description="The baseline's value over this run's.")
    license: str | None = Field(description="Of the figures.")
    code_license: str | None


class UnrankedRun(Shape):
    id: UUID
    implementation: str
    value: Number | None
    unit: str
    ineligible_reasons: list[str]


class GroupTable(Shape):
    group: GroupSummary
    arguments: str = Field(description="What the model was built with.")
    baseline: Link | None
    ranked: list[TableRun]
    has_more: bool
    unranked: list[UnrankedRun] = Field(description="With the failed runs of the same set-up, which have another key.")


class OperationRecord(Shape):
    operation: OperationName
    family: str
    gpus: list[Choice]
    passes: list[Choice]
    workloads: list[Choice]
    groups: list[GroupTable]
    sweeps: list[Sweep] = Field(description="The first group, along each axis that was varied alone.")
    definitions: list[DefinitionRecord]


_GROUP = (
    "id",
    "key",
    "dtypes",
    "workload_id",
    "protocol_id",
    "environment_id",
    "source_id",
    "timed_pass",
    "metric",
    "size",
    "sizes",
)
_RELATED = ("source__kind", "gpu__slug", "gpu__name", "workload__digest", "workload__label", "workload__definition")
GROUPS_OF = PreparedQuery(
    lambda slug: ComparisonGroup.objects.public().filter(operation__slug=slug).order_by("pk"),
    {path.replace("__", "_"): path for path in (*_GROUP, *_RELATED)},
)
_TABLE_COLUMNS = RUN_COLUMNS | {
    **{name: name for name in ("status", "retracted_at", "superseded_by", "replaced_by", "hold_reason")},
    "licence_spdx": "source__licence__spdx",
    "licence_name": "source__licence__name",
    "code_licence": "version__licence",
}
RANKED = PreparedQuery(
    lambda first, last, ids: Run.objects.public().filter(among("group", ids), rank__gte=first, rank__lte=last),
    _TABLE_COLUMNS,
)
UNRANKED = PreparedQuery(
    lambda ids: Run.objects.public().filter(among("group", ids), rank=None).order_by("group", "pk")[:UNRANKED_SHOWN],
    _TABLE_COLUMNS,
)
BASELINES = PreparedQuery(
    lambda slug, *keys: (
        Run.objects.public().filter(version__implementation__slug=slug, group__key__in=keys).exclude(rank=None)
    ),
    _TABLE_COLUMNS,
)
DETAILS = PreparedQuery(
    lambda group: ComparisonGroup.objects.filter(pk=group),
    {"family": "operation__family", "facts": "workload__facts"},
)


class _Dimension(NamedTuple):
    parameter: str
    value: Callable[[Any], str]
    label: Callable[[Any], str]


_GPU = _Dimension("hardware", lambda row: row.gpu_slug, lambda row: row.gpu_name)
_PASS = _Dimension("pass", lambda row: row.timed_pass or UNSTATED_PASS, lambda row: row.timed_pass or "not stated")
_WORKLOAD = _Dimension("workload", lambda row: workload_code(row.workload_digest), lambda row: row.workload_label)


def operation_record(slug: str, query: OperationQuery) -> OperationRecord:
    everything = GROUPS_OF.rows(slug)
    if not everything:
        raise NotFound("No operation here has this name, or its runs are withdrawn.")
    asked = {_GPU: query.hardware, _PASS: query.timed_pass, _WORKLOAD: query.workload}
    rows = [row for row in everything if all(value in (None, part.value(row)) for part, value in asked.items())]
    if not rows:
        measured = ", ".join(sorted({row.gpu_name for row in everything}))
        raise NotFound(f"This operation has no run with that GPU, pass and workload. It has runs on {measured}.")
    chosen = {}
    for part in asked:
        weights = Counter[str]()
        for row in [row for row in rows if row.source_kind == SourceKind.CURATED] or rows:
            weights[part.value(row)] += row.size
        chosen[part] = weights.most_common(1)[0][0]
        rows = [row for row in rows if part.value(row) == chosen[part]]
    rows.sort(key=lambda row: (not row.size, row.source_kind != SourceKind.CURATED, -row.size))
    rows = sorted(rows, key=lambda row: not row.key[7:].startswith(query.group or ""))[:GROUPS_SHOWN]
    [details] = DETAILS.rows(rows[0].id)
    tables = _tables(rows, query, WorkloadFacts.model_validate_json(details.facts))
    if not tables:
        raise NotFound("This operation's runs have just been withdrawn.")
    gpus, passes, workloads = _choices(slug, everything, chosen)
    return OperationRecord(
        operation=tables[0].group.operation,
        family=details.family,
        gpus=gpus,
        passes=passes,
        workloads=workloads,
        groups=tables,
        sweeps=sweeps_through(rows[0], everything, slug),
        definitions=definitions_of(everything, rows[0].workload_definition),
    )


def _choices(slug: str, rows: Sequence[Any], chosen: dict[_Dimension, str]) -> list[list[Choice]]:
    """Each keeps the choices before it, and those after it that still have a run."""
    parts, choices = list(chosen), []
    for position, part in enumerate(parts):
        by_value = defaultdict(list)
        for row in sorted(rows, key=_by_size) if part is _WORKLOAD else rows:
            by_value[part.value(row)].append(row)
        labels = Counter(part.label(members[0]) for members in by_value.values())
        options = []
        for value, members in by_value.items():
            label = part.label(members[0])
            kept = {earlier.parameter: chosen[earlier] for earlier in parts[:position]} | {part.parameter: value}
            for later in parts[position + 1 :]:
                if same := [row for row in members if later.value(row) == chosen[later]]:
                    kept[later.parameter], members = chosen[later], same
            options.append(
                Choice(
                    label=label if labels[label] == 1 else f"{label} · variant {value[:6]}",
                    value=value,
                    url=f"/operations/{slug}?{urlencode(kept)}",
                    chosen=value == chosen[part],
                )
            )
        choices.append(options)
        rows = by_value[chosen[part]]
    return choices


def _by_size(row: Any) -> tuple[Any, ...]:
    axes = Sizes.read(row.sizes).axes
    return row.workload_definition, list(axes), list(axes.values())[::-1]


def _tables(rows: list[Any], query: OperationQuery, facts: WorkloadFacts) -> list[GroupTable]:
    ids, end = [row.id for row in rows], query.from_rank + RANKS_PER_PAGE
    summaries, ranked = group_summaries(ids), by_group(RANKED.rows(query.from_rank, end, Ids(ids)))
    keys = [summary.comparison_key for summary in summaries.values()]
    asked = by_group(BASELINES.rows(query.baseline, *keys) if query.baseline and keys else [])
    by_id, unranked = {row.id: row for row in rows}, defaultdict(list)
    for run in UNRANKED.rows(Ids(ids)):
        row = by_id[run.group_id]
        unranked[row.protocol_id, row.environment_id].append(_unranked(run, row.metric))
    tables = []
    for row in sorted(rows, key=lambda row: not row.size):
        apart = unranked.pop((row.protocol_id, row.environment_id), [])
        if row.id in summaries and (row.size or apart):
            runs = [run for run in ranked[row.id] if run.rank < end]
            baseline = next(iter(asked[row.id]), None) or _usual_baseline(runs)
            tables.append(
                GroupTable(
                    group=summaries[row.id],
                    arguments=dotted(f"{a.name} = {plain(a.value)}" for a in facts.arguments if not a.is_default),
                    baseline=baseline and Link(name=baseline.implementation_name, slug=baseline.implementation_slug),
                    ranked=[_table_run(run, baseline) for run in runs],
                    has_more=len(runs) < len(ranked[row.id]),
                    unranked=apart,
                )
            )
    return tables


def _usual_baseline(runs: list[Any]) -> Any:
    by_name = {run.implementation_name.lower(): run for run in reversed(runs)}
    return next((by_name[name] for name in _BASELINES if name in by_name), runs[-1]) if len(runs) > 1 else None


def _table_run(run: Any, baseline: Any) -> TableRun:
    return TableRun(
        **dict(group_run(run)),
        speedup=baseline.value / run.value if baseline and run.value > 0 else None,
        license=run.licence_spdx or run.licence_name,
        code_license=run.code_licence or None,
    )


def _unranked(run: Any, metric: str) -> UnrankedRun:
    reasons = ineligible_reasons(
        status=run.status,
        measured=run.value is not None,
        retracted=run.retracted_at is not None,
        superseded=bool(run.superseded_by or run.replaced_by),
        held=bool(run.hold_reason),
    )
    return UnrankedRun(
        id=run.uuid,
        implementation=run.implementation_name,
        value=run.value,
        unit=metric.rpartition(":")[2],
        ineligible_reasons=reasons,
    )
