"""A group in a list of results. Written here and not in a template, which would take half of a search's time."""

from html import escape

from django.utils.safestring import SafeString

from runs.evidence.quantities import quantity
from runs.records.addresses import run_path
from runs.records.groups import GroupSummary
from runs.records.run import RankedRun
from runs.rendering.text import dotted
from runs.views import group_text


def pick_box(run: RankedRun) -> SafeString:
    label = escape(f"Compare {run.implementation}")
    return SafeString(f'<input type="checkbox" name="run" value="{run.id}" aria-label="{label}">')


def group_card(group: GroupSummary) -> SafeString:
    operation = escape(group.operation.name)
    details = dotted([group.operation.label, group.workload, group.source.name if group.source else None])
    rows = "".join(
        f"<tr><td>{pick_box(run)}</td><td>{run.rank}</td>"
        f'<td><a href="{run_path(run.id)}">{escape(run.implementation)}</a>'
        f'{" · disputed" * run.disputed}</td><td class="number">{escape(quantity(run.value, group.unit))}</td></tr>'
        for run in group.leaders
    )
    if group.size > len(group.leaders):
        rows += (
            f'<tr><td></td><td></td><td class="muted">and {group.size - len(group.leaders):,} more</td><td></td></tr>'
        )
    head = (
        '<thead class="offscreen"><tr><th>Compare</th><th>Rank</th><th>Implementation</th><th>Result</th></tr></thead>'
    )
    table = f'<table class="brief">{head}<tbody>{rows}</tbody></table>' if rows else ""
    advice = "".join(f'<p class="help"><b>Advisory.</b> {escape(item.text)}</p>' for item in group.advisories)
    advice += "".join(f'<p class="help"><b>Warning.</b> {escape(text)}</p>' for text in group.warnings)
    label, sentence = group_text.outcome(group)
    return SafeString(
        f'<div class="result"><div><h3><a href="{escape(group.url)}">{operation}</a> '
        f'<span class="muted">{escape(group.place)}</span></h3><p class="help">{escape(details)}</p>'
        f'<p class="outcome {group.verdict}"><b>{escape(label)}</b> {escape(sentence)}</p>{advice}</div>{table}</div>'
    )
