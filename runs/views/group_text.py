"""A comparison group in words, for the run page and the operation page."""

from collections.abc import Sequence
from uuid import UUID

from django.utils.safestring import SafeString

from runs.evidence.quantities import Scale, quantity
from runs.evidence.ranking import CLOSE_PERCENT, Verdict
from runs.records.addresses import run_path
from runs.records.groups import GroupSummary
from runs.records.run import RankedRun
from runs.rendering.charts import Mark, range_chart
from runs.rendering.text import longer_by

VERDICT_LABELS = {
    Verdict.ALONE: "Alone",
    Verdict.AHEAD: "Ahead",
    Verdict.BEHIND: "Behind",
    Verdict.TOO_CLOSE: "Too close to call",
}


def margin(run: RankedRun, ranked: Sequence[RankedRun]) -> str:
    """The leader against the runner-up, or any other run against the leader."""
    if len(ranked) == 1:
        return "No other run is ranked in this group, so its rank says nothing about speed."
    leads = run.id == ranked[0].id
    rival = ranked[1] if leads else ranked[0]
    if rival.value == run.value:
        return f"It ties exactly with {rival.implementation}."
    faster, slower = sorted((run.value, rival.value))
    if leads:
        sentence = f"The runner-up, {rival.implementation}, takes {longer_by(slower, faster)}"
    else:
        gap = longer_by(slower, faster)
        sentence = f"It takes {gap} {'as' if gap.endswith('as long') else 'than'} the leader, {rival.implementation}"
    if run.verdict is not Verdict.TOO_CLOSE:
        return f"{sentence}."
    overlap = run.range.low <= rival.range.high and rival.range.low <= run.range.high
    return (
        f"{sentence}, {'and their ranges overlap' if overlap else f'which is under the {CLOSE_PERCENT}% that counts'}."
    )


def outcome(group: GroupSummary) -> tuple[str, str]:
    """A headline and a sentence."""
    if not group.leaders:
        return "No ranked run.", "Its runs failed, or were superseded, retracted or held."
    first, *others = group.leaders
    if not (others and group.contested):
        return f"Only {first.implementation} is ranked.", "That says nothing about its speed against others."
    if first.verdict is Verdict.AHEAD:
        return f"{first.implementation} wins.", margin(first, group.leaders)
    return f"{first.implementation} and {others[0].implementation}: too close to call.", margin(first, group.leaders)


def table_rows(ranked: Sequence[RankedRun], unit: str, subject: UUID | None = None) -> list[dict[str, object]]:
    leader = ranked[0].value
    lead = "tied" if len(ranked) > 1 and ranked[1].value == leader else "leads"
    return [
        {
            "id": str(run.id),
            "rank": str(run.rank),
            "name": run.implementation,
            "url": None if run.id == subject else run_path(run.id),
            "disputed": run.disputed,
            "value": quantity(run.value, unit),
            "range": Scale.of(run.value, unit).span(run.range.low, run.range.high),
            "margin": lead if run.value == leader else longer_by(run.value, leader),
        }
        for run in ranked
    ]


def chart(ranked: Sequence[RankedRun], unit: str, statistic: str, subject: UUID) -> SafeString:
    marks = [
        Mark(
            label=run.implementation + " (this run)" * (run.id == subject),
            value=run.value,
            low=run.range.low,
            high=run.range.high,
            is_subject=run.id == subject,
        )
        for run in ranked
    ]
    return range_chart(marks, unit, statistic, "The ranges of this group's runs. The table below has the same figures.")
