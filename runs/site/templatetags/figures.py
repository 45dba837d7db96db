"""Template filters and tags that format measurements, verdicts and checks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.template import Library
from django.utils.safestring import SafeString
from pydantic_core import to_json

from runs.evidence.checks import Result
from runs.evidence.quantities import Scale, quantity
from runs.replies.listings import RankedRun, RunSummary
from runs.replies.run import PrimaryMeasurement, RunRecord, WorkloadRecord
from runs.replies.values import CheckRecord, Pair
from runs.site.browse import verdicts
from runs.site.browse.names import operation_title
from runs.text import wording

register = Library()
_WORDING = (wording.ratio, wording.plain, wording.spaced, wording.unranked_because, verdicts.margin, verdicts.outcome)
for function in (
    quantity,
    wording.percent,
    wording.rate,
    wording.roughly,
    wording.rough_time,
    wording.short_revision,
    *_WORDING,
):
    register.filter(function.__name__, function)
register.filter("in_words", operation_title)


@register.filter
def details(workload: WorkloadRecord) -> list[Pair]:
    """Return a workload's axes, tensors and scalars. With no tensors, leave out those that its label has."""
    pairs = [
        *(Pair(key=name, value=str(size)) for name, size in workload.axes.items()),
        *workload.tensors,
        *workload.scalars,
    ]
    said = set() if workload.tensors else {part.lower() for part in workload.label.split(" · ")}
    return [one for one in pairs if said.isdisjoint((f"{one.key} = {one.value}".lower(), one.value.lower()))]


@register.filter
def letter(position: int) -> str:
    """Return A for 0, and so on, to name things that a number would seem to rank."""
    return chr(ord("A") + position)


@register.filter
def behind(run: RankedRun, ranked: Sequence[RankedRun]) -> str:
    """Return how far the run is behind the leader, or else "tied" or "leads"."""
    if run.value != ranked[0].value:
        return run.metric.gap(run.value, ranked[0].value)
    return "tied" if len(ranked) > 1 and ranked[1].value == run.value else "leads"


@register.filter
def span(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.2f} to {ends[1]:.2f}"


@register.filter
def pairs(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """Return a dict's items. Use it for keys from a file: in a template, a key `items` hides `mapping.items`."""
    return list(mapping.items())


@register.filter
def samples(times: Sequence[int]) -> str:
    return f"{len(times)}, from {quantity(min(times))} to {quantity(max(times))}"


@register.filter
def file_name(address: str) -> str:
    return address.rpartition("/")[2]


@register.filter
def indented_json(value: Any) -> str:
    return to_json(value, indent=2).decode()


@register.filter
def script_json(value: Any) -> SafeString:
    """Return JSON that is safe to put inside a `<script>` element."""
    return SafeString(to_json(value).decode().translate({ord(char): f"\\u{ord(char):04x}" for char in "<>&"}))


@register.inclusion_tag("browse/primary.html")
def primary_figure(record: RunRecord, primary: PrimaryMeasurement) -> dict[str, Any]:
    """Show a run's primary measurement, with its uncertainty, spread and peak memory."""
    scale, ends, step = Scale.of(primary.value, primary.unit), primary.uncertainty, record.provenance.rounding_step
    stated = {item.statistic: item for item in record.measurements if item.metric == primary.metric}
    context: dict[str, Any] = {"primary": primary, "number": scale.number(primary.value), "unit": scale.unit}
    context |= {"step": step and float(f"{step / scale.size:.6g}")}
    spreads = ("p20", "p80") if ends else ("p20", "p80", "p25", "p75", "std", "spread")
    context["spreads"] = [stated[name] for name in spreads if name in stated]
    context["peak"] = next((item for item in record.measurements if item.metric == "peak_memory"), None)
    if ends:
        half = (ends.high - ends.low) / 2
        context |= {"half": half, "spread": scale.number(half), "interval": scale.span(ends.low, ends.high, 2)}
        context["is_coarse"] = step and 2 * half < step
    return context


@register.filter
def name_among(run: RunSummary, runs: Sequence[RunSummary]) -> str:
    """Return a run's implementation, with its code's digest if other code in the list has the same name."""
    namesakes = {one.short_code_digest for one in runs if one.implementation == run.implementation}
    is_ambiguous = run.short_code_digest and len(namesakes) > 1
    return f"{run.implementation} (code {run.short_code_digest})" if is_ambiguous else run.implementation


@register.inclusion_tag("browse/checks.html")
def folded_checks(checks: Sequence[CheckRecord]) -> dict[str, Any]:
    """Show a run's checks, the warnings first, with a count of each result."""
    order = [Result.WARNING, Result.OK, Result.CANNOT_TELL]
    return {
        "checks": sorted(checks, key=lambda check: order.index(check.result)),
        "counts": Counter(check.result.value for check in checks),
        "warned": [check.title for check in checks if check.result is Result.WARNING],
    }
