"""Checkboxes that pick runs to compare. The ticked runs stay in the query string from one page to the next."""

from dataclasses import dataclass, field
from typing import Any

from django.template import Context, Library, RequestContext

from kernelindex.web.pages import query_of
from runs.replies.listings import RunSummary
from runs.site.browse.comparisons import CompareQuery
from runs.site.catalog.queries import stored_public_runs
from runs.site.models import Run

register = Library()


@dataclass
class Ticks:
    """The ticked runs, and the ids of the runs that have a checkbox on this page so far."""

    runs: list[Run]
    on_this_page: set[Any] = field(default_factory=set)

    @property
    def elsewhere(self) -> list[Run]:
        return [run for run in self.runs if run.uuid not in self.on_this_page]


@register.simple_tag(takes_context=True)
def ticked(context: RequestContext) -> Ticks:
    """Return the runs ticked in the query string. A form keeps this as `ticks` and ends with `browse/ticks.html`."""
    return Ticks(stored_public_runs(query_of(context.request, CompareQuery).references))


@register.inclusion_tag("browse/tick.html", takes_context=True)
def tick(context: Context, run: RunSummary) -> dict[str, Any]:
    """Show a run's checkbox, and note in `ticks` that the run is on this page."""
    ticks = context.get("ticks") or Ticks([])
    ticks.on_this_page.add(run.id)
    return {"run": run, "is_ticked": any(run.id == one.uuid for one in ticks.runs)}
