"""An operation: its GPUs, passes and workloads to choose from, and the groups of the chosen ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from django.urls import reverse
from pydantic import Field

from runs.evidence.families import FAMILIES
from runs.evidence.families.base import Family
from runs.importers.facts import WorkloadFacts
from runs.importers.sizes import Sizes
from runs.refusals import NotFound
from runs.replies.base import ApiInput, ApiModel, Filter
from runs.replies.listings import BestKernel, GroupRun, GroupSummary, OperationName, RunSummary
from runs.replies.values import Link
from runs.site.browse.best_kernels import best_kernels
from runs.site.browse.definitions import DefinitionRecord, definitions_of
from runs.site.browse.names import first_sentence_of
from runs.site.browse.sweeps import Sweep, sweeps_through
from runs.site.catalog.addresses import UNSTATED_PASS, family_path, family_path_of, workload_code
from runs.site.catalog.groups import summaries_in
from runs.site.catalog.summaries import COLUMNS, ROWS, Listing
from runs.site.models import ComparisonGroup, Workload
from runs.site.models.copies import RunCopy
from runs.site.models.sources import SourceKind
from runs.text.wording import dotted, in_words, plain

RANKS_PER_PAGE = 50
UNRANKED_SHOWN = 100
GROUPS_SHOWN = 20
# Names of the usual baselines, in order of preference. If a group has none, the baseline is the slowest run shown.
BASELINES = ("pytorch eager", "baseline", "reference", "torch", "pytorch", "huggingface", "cublas")


class OperationQuery(ApiInput):
    hardware: Filter | None = Field(None, description="A GPU's slug.")
    timed_pass: Filter | None = Field(None, alias="pass", description=f"A pass, or `{UNSTATED_PASS}`.")
    workload: Filter | None = Field(None, description="A workload's `value` in `workloads`.")
    group: Filter | None = Field(None, description="The start of a comparison key's hex digits, to put it first.")
    baseline: Filter | None = Field(None, description="The slug of the implementation that speedups are over.")
    from_rank: int = Field(1, ge=1, le=10**9, description=f"Each reply has {RANKS_PER_PAGE} ranks.")

    @property
    def next_rank(self) -> int:
        return self.from_rank + RANKS_PER_PAGE


class Choice(ApiModel):
    label: str
    value: str
    url: str
    chosen: bool


class TableRun(GroupRun):
    speedup: float | None = Field(description="How many times as fast as the baseline.")
    license: str | None = Field(description="Of the figures.")
    code_license: str | None


class UnrankedRun(RunSummary):
    """It is listed beside its group."""


class GroupTable(ApiModel):
    group: GroupSummary
    arguments: str = Field(description="What the model was built with.")
    baseline: Link | None
    ranked: list[TableRun]
    has_more: bool
    unranked: list[UnrankedRun] = Field(description="With the failed runs of the same set-up, which have another key.")

    @property
    def has_memory(self) -> bool:
        return any(run.peak_memory is not None for run in self.ranked)

    @property
    def other_baselines(self) -> dict[str, str]:
        """Return the names, by slug, of the baselines on offer: the first eight runs shown and the last."""
        return {run.implementation_slug: run.implementation for run in self.ranked[:8] + self.ranked[-1:]}


class OperationRecord(ApiModel):
    operation: OperationName
    about: str = Field(description="What it computes, as far as that is known here.")
    family: str
    kernel_family: Link | None = Field(description="The kernel family that the chosen workload belongs to, if any.")
    family_url: str | None = Field(description="That family's page, at this GPU and these sizes.")
    best_kernels: list[BestKernel] = Field([], description="Of a KernelBench problem, by their share of the limit.")
    best_code: str | None = Field(None, description="The first one's.")
    gpus: list[Choice]
    passes: list[Choice]
    workloads: list[Choice]
    groups: list[GroupTable]
    sweeps: list[Sweep] = Field(description="The first group, along each axis that was varied alone.")
    definitions: list[DefinitionRecord]

    @property
    def shared_settings(self) -> list[str]:
        """Return the parts of the workloads' labels that all have."""
        first, *others = (choice.label.split(" · ") for choice in self.workloads)
        return [part for part in first if others and all(part in other for other in others)]

    @property
    def brief_workloads(self) -> list[Choice]:
        """Return the workloads, each labelled with only what tells it from the others."""
        shared = self.shared_settings
        labels = (dotted(part for part in one.label.split(" · ") if part not in shared) for one in self.workloads)
        return [
            one.model_copy(update={"label": label or "nothing more"})
            for one, label in zip(self.workloads, labels, strict=True)
        ]

    @property
    def chosen(self) -> dict[str, Choice]:
        choices = {"gpu": self.gpus, "pass": self.passes, "workload": self.workloads}
        return {name: choice for name, options in choices.items() for choice in options if choice.chosen}


_GROUPS = ComparisonGroup.objects.public().values_list(
    *("id", "key", "dtypes", "protocol_id", "environment_id", "timed_pass", "metric", "size", "sizes", "source__kind"),
    *("gpu__slug", "gpu__name", "workload_id", "workload__digest", "workload__label", "workload__definition"),
    named=True,
)
_LICENSED = ROWS.values_list(*COLUMNS, "source__licence__spdx", "source__licence__name", named=True)


class _Dimension(NamedTuple):
    """One of the page's selectors: its query parameter, and how to read a group's value and label for it."""

    parameter: str
    value: Callable[[Any], str]
    label: Callable[[Any], str]


_GPU = _Dimension("hardware", lambda row: row.gpu__slug, lambda row: row.gpu__name)
_PASS = _Dimension("pass", lambda row: row.timed_pass or UNSTATED_PASS, lambda row: row.timed_pass or "not stated")
_WORKLOAD = _Dimension("workload", lambda row: workload_code(row.workload__digest), lambda row: row.workload__label)


def operation_record(slug: str, query: OperationQuery) -> OperationRecord:
    """Return the operation's page for one GPU, pass and workload.

    Where the query leaves one of these open, take the value with the most ranked runs, counting only curated sources if
    there are any.
    """
    everything = list(_GROUPS.filter(operation__slug=slug).order_by("pk"))
    if not everything:
        raise NotFound("No operation here has this name, or its runs are withdrawn.")
    asked = {_GPU: query.hardware, _PASS: query.timed_pass, _WORKLOAD: query.workload}
    rows = [row for row in everything if all(value in (None, part.value(row)) for part, value in asked.items())]
    if not rows:
        measured = ", ".join(sorted({row.gpu__name for row in everything}))
        raise NotFound(f"This operation has no run with that GPU, pass and workload. It has runs on {measured}.")
    chosen = {}
    for part in asked:
        weights = Counter[str]()
        for row in [row for row in rows if row.source__kind == SourceKind.CURATED] or rows:
            weights[part.value(row)] += row.size
        chosen[part] = weights.most_common(1)[0][0]
        rows = [row for row in rows if part.value(row) == chosen[part]]
    rows.sort(key=lambda row: (not row.size, row.source__kind != SourceKind.CURATED, -row.size))
    rows = sorted(rows, key=lambda row: not row.key[7:].startswith(query.group or ""))[:GROUPS_SHOWN]
    listing = Listing(row.id for row in rows)
    tables = _tables(rows, listing, query)
    if not tables:
        raise NotFound("This operation's runs have just been withdrawn.")
    gpus, passes, workloads = _choices(slug, everything, chosen)
    first = listing.groups.get(rows[0].id) or next(iter(listing.groups.values()))
    family = FAMILIES.get(first.copy.computation.family or "") if first.copy.computation else None
    is_problem = (tables[0].group.operation.label or "").startswith("KernelBench")
    same_problem = [row.id for row in everything if row.workload__definition == rows[0].workload__definition]
    kernels, code = best_kernels(same_problem) if is_problem else ([], None)
    definitions = definitions_of(everything, rows[0].workload__definition)
    return OperationRecord(
        about=first.copy.scope or _about(family, next(one for one in definitions if one.chosen)),
        best_kernels=kernels,
        best_code=code,
        operation=tables[0].group.operation,
        family=first.copy.family,
        kernel_family=Link(name=family.name, slug=family.slug) if family else None,
        family_url=(family_path_of(first) or family_path(family)) if family else None,
        gpus=gpus,
        passes=passes,
        workloads=workloads,
        groups=tables,
        sweeps=sweeps_through(rows[0], everything),
        definitions=definitions,
    )


def _about(family: Family | None, definition: DefinitionRecord) -> str:
    if said := first_sentence_of(definition.reference_code) or (family and family.about):
        return said
    inputs = [f"{one.key} ({one.value})" for one in definition.inputs if "unspecified" not in one.value]
    return f"It takes {in_words(inputs[:4])}{' and more' if inputs[4:] else ''}." if inputs else ""


def _choices(slug: str, rows: Sequence[Any], chosen: dict[_Dimension, str]) -> list[list[Choice]]:
    """Return the options of each selector.

    An option's URL keeps what is chosen in the earlier selectors, and in those later ones that still have a run.
    """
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
                    url=reverse("operation", args=[slug], query=kept),
                    chosen=value == chosen[part],
                )
            )
        choices.append(options)
        rows = by_value[chosen[part]]
    return choices


def _by_size(row: Any) -> tuple[Any, ...]:
    """Return the sort key that orders workloads by definition and then by size, the last axis first."""
    axes = Sizes.read(row.sizes).axes
    return row.workload__definition, list(axes), list(axes.values())[::-1]


def _tables(rows: list[Any], listing: Listing, query: OperationQuery) -> list[GroupTable]:
    """Return a table for each group, with a page of its ranked runs and the unranked runs of its set-up."""
    summaries, end = summaries_in(listing), query.next_rank
    ranked = listing.ranked(_LICENSED, rank__range=(query.from_rank, end))
    asked = listing.ranked(implementation__slug=query.baseline, rank__isnull=False) if query.baseline else {}
    setups, unranked = {row.id: (row.protocol_id, row.environment_id) for row in rows}, defaultdict(list)
    unranked_rows = ROWS.filter(group__in=list(listing.groups), rank=None, is_outdated=False)
    for run in unranked_rows.order_by("group", "pk")[:UNRANKED_SHOWN]:
        unranked[setups[run.group_id]].append(listing.run(UnrankedRun, run))
    facts = WorkloadFacts.model_validate_json(Workload.objects.get(pk=rows[0].workload_id).facts)
    tables = []
    for row in sorted(rows, key=lambda row: not row.size):
        own_unranked = unranked.pop(setups[row.id], [])
        if row.id in summaries and (row.size or own_unranked):
            runs = [_table_run(listing, run) for run in ranked[row.id] if run.rank < end]
            baseline = next(iter(listing.runs(GroupRun, asked.get(row.id, [])[:1])), None) or _default_baseline(runs)
            for run in runs:
                run.speedup = run.metric.cost(baseline.value, run.value) if baseline else None
            tables.append(
                GroupTable(
                    group=summaries[row.id],
                    arguments=dotted(f"{a.name} = {plain(a.value)}" for a in facts.arguments if not a.is_default),
                    baseline=baseline and Link(name=baseline.implementation, slug=baseline.implementation_slug),
                    ranked=runs,
                    has_more=len(runs) < len(ranked[row.id]),
                    unranked=own_unranked,
                )
            )
    return tables


def _default_baseline(runs: list[TableRun]) -> GroupRun | None:
    """Return the run with the first name in `BASELINES`, or else the slowest. A lone run has no baseline."""
    if len(runs) < 2:
        return None
    by_name = {run.implementation.lower(): run for run in reversed(runs)}
    return next((by_name[name] for name in BASELINES if name in by_name), runs[-1])


def _table_run(listing: Listing, row: Any) -> TableRun:
    licence = row.source__licence__spdx or row.source__licence__name
    code_licence = RunCopy.model_validate_json(row.about).code_licence
    return listing.run(TableRun, row, speedup=None, license=licence, code_license=code_licence)
