"""An operation's page."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from kernelindex.web.pages import query_of
from runs.evidence.quantities import Scale, quantity
from runs.evidence.ranking import Verdict
from runs.records.addresses import run_path
from runs.records.operations import RANKS_PER_PAGE, GroupTable, OperationQuery, TableRun, operation_record
from runs.records.sweeps import Sweep
from runs.rendering.charts import crossing_of, line_chart
from runs.rendering.text import dotted, ratio, unranked_because
from runs.views import group_text
from runs.views.definitions import Link, definitions
from runs.views.group_cards import pick_box
from runs.views.pages import catalogue_page, show

LINKS_SHOWN = 8  # with more workloads than this, they are a menu


@catalogue_page
def page(request: HttpRequest, slug: str) -> HttpResponse:
    query = query_of(request, OperationQuery)
    record = operation_record(slug, query)
    gpu, timed_pass, workload = (
        next(choice for choice in choices if choice.chosen)
        for choices in (record.gpus, record.passes, record.workloads)
    )
    return show(
        request,
        "operation",
        f"operations/{slug}",
        query,
        record=record,
        operation=record.operation,
        chosen={"gpu": gpu, "pass": timed_pass, "workload": workload},
        has_menu=len(record.workloads) > LINKS_SHOWN,
        sections=[_section(table, workload.url, query) for table in record.groups],
        sweeps=[_sweep(sweep) for sweep in record.sweeps],
        versions=[
            (
                version,
                definitions(
                    [
                        ("expression", version.expression),
                        *((pair.key, pair.value) for pair in version.inputs),
                        ("code last changed", str(version.changed_on or "")),
                        ("reference", Link("upstream", version.reference_url) if version.reference_url else None),
                        ("digest", version.digest),
                    ]
                ),
            )
            for version in sorted(record.definitions, key=lambda version: not version.chosen)
        ],
    )


def _section(table: GroupTable, url: str, query: OperationQuery) -> dict[str, Any]:
    group, baseline = table.group, table.baseline
    label, sentence = group_text.outcome(group)
    following = f"{url}&fromRank={query.from_rank + RANKS_PER_PAGE}&baseline={baseline.slug if baseline else ''}"
    return {
        "table": table,
        "group": group,
        "label": label,
        "sentence": sentence,
        "rows": [_row(run, group.unit) for run in table.ranked],
        "has_memory": any(run.peak_memory is not None for run in table.ranked),
        "baselines": {
            run.implementation_slug: run.implementation for run in table.ranked[:8] + table.ranked[-1:]
        }.items(),
        "following": following if table.has_more else None,
        "unranked": [
            (
                run,
                None if run.value is None else quantity(run.value, run.unit),
                unranked_because(run.ineligible_reasons),
            )
            for run in table.unranked
        ],
    }


def _row(run: TableRun, unit: str) -> dict[str, Any]:
    licence = f"code {run.code_license}" if run.code_license else f"figures {run.license or 'of unknown licence'}"
    return {
        "box": pick_box(run),
        "rank": str(run.rank),
        "name": run.implementation,
        "url": run_path(run.id),
        "notes": dotted([run.evidence, licence, "disputed" if run.disputed else None]),
        "value": quantity(run.value, unit),
        "range": Scale.of(run.value, unit).span(run.range.low, run.range.high),
        "speedup": ratio(run.speedup) if run.speedup else "",
        "memory": "not stated" if run.peak_memory is None else quantity(run.peak_memory, "bytes"),
    }


def _sweep(sweep: Sweep) -> dict[str, Any]:
    series = {name: [(p.size, p.values[name]) for p in sweep.points if name in p.values] for name in sweep.series}
    crossings = [
        crossing_of(series.get(at.before, []), series.get(at.after, []), at.low, at.high) for at in sweep.crossings
    ]
    description = f"Each implementation's result against {sweep.axis}. The table below has the same figures."
    return {
        "sweep": sweep,
        "winner": next((point.leader for point in sweep.points if point.verdict is Verdict.AHEAD), None),
        "chart": line_chart(series, crossings, sweep.unit, sweep.axis, description),
        "rows": [
            (
                str(point.size),
                point.url,
                point.leader + " (too close to call)" * (point.verdict is Verdict.TOO_CLOSE),
                dotted(f"{name} {quantity(value, sweep.unit)}" for name, value in sorted(point.values.items())),
            )
            for point in sweep.points
        ],
    }
