"""A comparison group's outcome in words."""

from collections.abc import Sequence
from typing import NamedTuple

from runs.evidence.ranking import CLOSE_PERCENT, Verdict
from runs.replies.listings import GroupSummary, RankedRun
from runs.site.catalog.groups import rival_among


class Outcome(NamedTuple):
    headline: str
    sentence: str


def margin(run: RankedRun, ranked: Sequence[RankedRun]) -> str:
    """Return a sentence that compares the leader with its nearest rival, or any other run with the leader."""
    if run.verdict is Verdict.ALONE:
        other = "run" if len(ranked) == 1 else "implementation"
        return f"No other {other} is ranked in this group, so its rank says nothing about speed."
    leads = run.id == ranked[0].id
    if not leads and run.implementation_slug == ranked[0].implementation_slug:
        return "It is another run of the leader’s own implementation, which is not its rival."
    rival = rival_among(ranked) if leads else ranked[0]
    if rival is None:
        return "Its own other runs come next, and the nearest rival is further down."
    if rival.value == run.value:
        return f"It ties exactly with {rival.implementation}."
    if leads:
        sentence = f"The runner-up, {rival.implementation}, {run.metric.verb} {run.metric.gap(rival.value, run.value)}"
    else:
        gap = run.metric.gap(run.value, rival.value)
        sentence = f"It {run.metric.verb} {gap} {'as' if '×' in gap else 'than'} the leader, {rival.implementation}"
    if run.verdict is not Verdict.TOO_CLOSE:
        return f"{sentence}."
    overlap = run.range.low <= rival.range.high and rival.range.low <= run.range.high
    if overlap:
        return f"{sentence}, and their ranges overlap."
    return f"{sentence}, which is under the {CLOSE_PERCENT}% that counts."


def outcome(group: GroupSummary) -> Outcome:
    """Return a headline that says who wins the group, if anyone, and a sentence that explains it."""
    if not group.leaders:
        return Outcome("No ranked run.", "Its runs failed, or are in doubt, superseded, retracted or held.")
    first, rival = group.leaders[0], rival_among(group.leaders)
    if not group.contested:
        return Outcome(f"Only {first.implementation} is ranked.", "That says nothing about its speed against others.")
    other = rival.implementation if rival else "another"
    won = " wins." if first.verdict is Verdict.AHEAD else f" and {other}: too close to call."
    return Outcome(first.implementation + won, margin(first, group.leaders))
