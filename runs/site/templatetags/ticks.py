"""Runs that are ticked for comparison. They travel in the address, from one page of a list to the next."""

from dataclasses import dataclass, field
from typing import Any

from django.template import Context, Library, RequestContext

from kernelindex.web.pages import query_of
from runs.replies.listings import RunSummary
from runs.site.browse.comparisons import CompareQuery
from runs.site.catalog.queries import held_runs
from runs.site.models import Run

register = Library()


@dataclass
class Ticks:
    runs: list[Run]
    on_this_page: set[Any] = field(default_factory=set)

    @property
    def elsewhere(self) -> list[Run]:
        return [run for run in self.runs if run.uuid not in self.on_this_page]


@register.simple_tag(takes_context=True)
def ticked(context: RequestContext) -> Ticks:
    """A page's form keeps this as `ticks`, and ends with `browse/ticks.html`."""
    return Ticks(held_runs(query_of(context.request, CompareQuery).references))


@register.inclusion_tag("browse/tick.html", takes_context=True)
def tick(context: Context, run: RunSummary) -> dict[str, Any]:
    ticks = context.get("ticks") or Ticks([])
    ticks.on_this_page.add(run.id)
    return {"run": run, "is_ticked": any(run.id == one.uuid for one in ticks.runs)}
