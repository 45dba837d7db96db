"""The comparison page and its downloads."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from kernelindex.refusals import NotFound
from kernelindex.web.pages import query_of, site_address
from runs.citations import FORMATS, Citation
from runs.evidence.quantities import Scale
from runs.records.addresses import run_path
from runs.records.comparisons import MAX_RUNS, ComparedRun, CompareQuery, Comparison, comparison, picked_rows
from runs.rendering.charts import Mark, range_chart
from runs.rendering.tables import Cell, as_csv, as_markdown, markdown_text
from runs.rendering.text import ratio, unranked_because
from runs.views.group_text import VERDICT_LABELS
from runs.views.pages import catalogue_page, show


def _compared(request: HttpRequest) -> Comparison:
    return comparison(picked_rows(query_of(request, CompareQuery)), timezone.now().date())


def _cells(run: ComparedRun) -> dict[str, str]:
    primary, ends = run.primary, run.range
    return {
        "value": primary.shown if primary else "not timed",
        "range": Scale.of(primary.value, primary.unit).span(ends.low, ends.high) if primary and ends else "",
        "ratio": ratio(run.ratio) if run.ratio else "",
        "verdict": VERDICT_LABELS[run.verdict] if run.verdict else "",
        "remark": f"Not ranked: {unranked_because(run.ineligible_reasons)}" if run.ineligible_reasons else "",
    }


@catalogue_page
def page(request: HttpRequest) -> HttpResponse:
    query = query_of(request, CompareQuery)
    rows = picked_rows(query)
    picked = [str(row.uuid) for row in rows]
    if len(rows) < 2:
        return render(request, "runs/compare.html", {"picked": picked, "only": rows and rows[0], "limit": MAX_RUNS})
    found = comparison(rows, timezone.now().date())
    ranked = [(run, run.primary, run.range) for run in found.runs if run.verdict and run.primary and run.range]
    marks = [
        Mark(run.implementation, p.value, ends.low, ends.high, run.id == found.winner_id) for run, p, ends in ranked
    ]
    description = "The ranges of these runs. The table below has the same figures."
    return show(
        request,
        "compare",
        "compare",
        query,
        comparison=found,
        picked=picked,
        limit=MAX_RUNS,
        asked="&".join(f"run={run_id}" for run_id in picked),
        rows=[(run, _cells(run)) for run in found.runs],
        chart=marks
        and range_chart(marks, ranked[0][1].unit, f"{ranked[0][1].statistic} {ranked[0][1].metric}", description),
        formats=FORMATS.items(),
    )


def _download(content: str, media_type: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": f'inline; filename="kernelindex-{name}"'}
    return HttpResponse(content, content_type=f"{media_type}; charset=utf-8", headers=headers)


@catalogue_page
def markdown(request: HttpRequest) -> HttpResponse:
    found, site = _compared(request), site_address(request)
    rows = [["Run", "Operation", "Workload", "Where", "Result", "Range", "Against the fastest", "Verdict", "Address"]]
    for run in found.runs:
        value, ends, times, verdict, remark = _cells(run).values()
        about = [run.implementation, run.operation, run.workload, run.place]
        rows.append([*about, value, ends, times, verdict or remark, site + run_path(run.id)])
    parts = [*(markdown_text(text) + "\n" for text in (found.summary, *found.cautions)), as_markdown(rows)]
    if found.differences:
        header = ["Differs in", *(run.implementation for run in found.runs)]
        parts.append(as_markdown([header, *([item.field, *item.values] for item in found.differences)]))
    return _download("\n".join(parts), "text/markdown", "comparison.md")


@catalogue_page
def table(request: HttpRequest) -> HttpResponse:
    found, site = _compared(request), site_address(request)
    names = "implementation operation workload place source evidence value unit low high comparable ratio verdict"
    rows: list[list[Cell]] = [[*names.split(), "ineligible_reasons", "cautions", "digest", "url"]]
    for run in found.runs:
        primary, ends = run.primary, run.range
        about = [run.implementation, run.operation, run.workload, run.place, run.source, run.evidence]
        figures: list[Cell] = [primary.value, primary.unit, ends.low, ends.high] if primary and ends else [None] * 4
        outcome: list[Cell] = [str(found.comparable).lower(), run.ratio, run.verdict, " ".join(run.ineligible_reasons)]
        cautions = [*(item.text for item in run.advisories), *(item.detail for item in run.checks if item.is_decisive)]
        rows.append([*about, *figures, *outcome, " ".join(cautions), run.digest, site + run_path(run.id)])
    return _download(as_csv(rows), "text/csv", "comparison.csv")


@catalogue_page
def citations(request: HttpRequest, extension: str) -> HttpResponse:
    if extension not in FORMATS:
        raise NotFound(f"Citations come as {', '.join(f'cite.{name}' for name in FORMATS)}.")
    site, today, style = site_address(request), timezone.now().date(), FORMATS[extension]
    cited = [Citation.of(record, site + run_path(record.run.id), today) for record in _compared(request).records]
    return _download(style.write_all(cited), style.media_type, f"comparison.{extension}")
