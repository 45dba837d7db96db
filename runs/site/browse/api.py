"""The JSON endpoints that list, get and compare runs."""

from datetime import UTC, datetime
from typing import Annotated, Any

from django.db.models import Q
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter
from pydantic import Field, field_validator
from pydantic_core import from_json
from rest_framework.request import Request

from kernelindex.api.endpoints import api_method
from kernelindex.api.paging import PageQuery, query_parameters
from kernelindex.web.pages import query_of, site_address
from runs.manifests import primary_measurement
from runs.manifests.references import Reference
from runs.manifests.specs.run import RunSpec, Status
from runs.replies.base import ApiInput, Filter
from runs.replies.comparisons import Comparison
from runs.replies.run import ListedRun, RunList, RunRecord
from runs.site.browse.comparisons import CompareQuery, comparison, picked_runs
from runs.site.browse.details import primary_record
from runs.site.browse.run_records import run_record
from runs.site.catalog.addresses import run_path
from runs.site.catalog.summaries import COLUMNS, Listing
from runs.site.models import Gpu, Run
from runs.site.models.copies import RunCopy

_REFERENCE = OpenApiParameter("reference", str, "path", description="A run's id, or its digest as `sha256:<hex>`.")
RunInPath = Annotated[Reference, _REFERENCE]


class RunQuery(PageQuery):
    operation: Filter | None = Field(None, description="An operation's slug.")
    hardware: Filter | None = Field(None, description="A GPU's slug or name. A product's name takes in its variants.")
    source: Filter | None = Field(None, description="A source's slug.")
    status: Status | None = None
    since: datetime | None = Field(None, description="Observed at or after this ISO 8601 date or time; UTC by default.")

    @field_validator("since", mode="before")
    @classmethod
    def _iso_moment(cls, text: str) -> datetime:
        try:
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            raise ValueError("Give an ISO 8601 date or time, such as 2026-03-05. Write a + as %2B.") from None


class RunOptions(ApiInput):
    attestations: bool = Field(True, description="False leaves them out. `/runs/RUN/attestations` gives them in pages.")


def _listed(listing: Listing, row: Any) -> ListedRun:
    spec, group = RunSpec.model_validate(from_json(row.canonical)["spec"]), listing.groups[row.group_id]
    own = RunCopy.model_validate_json(row.about)
    return listing.run(
        ListedRun,
        row,
        operation=group.copy.operation_slug,
        implementation=own.implementation_slug,
        hardware=group.copy.gpu_name,
        status=spec.status,
        primary=primary_record(primary_measurement(spec)),
        source_available=bool(own.code_digest),
        source=row.source__slug,
        observed_at=spec.observed,
        comparison_key=group.key,
    )


@api_method("GET", "listRuns", "Runs, in the order they were published")
def list_runs(query: RunQuery) -> RunList:
    return run_list(query, "pk")


def run_list(query: RunQuery, order: str) -> RunList:
    filters: dict[str, Any] = {"group__operation__slug": query.operation, "source__slug": query.source}
    filters |= {"status": query.status, "observed_at__gte": query.since and query.since.isoformat()}
    runs = Run.objects.public().filter(**{field: value for field, value in filters.items() if value})
    if name := query.hardware:
        named = Q(slug=name) | Q(name__iexact=name) | Q(product__iexact=name) | Q(product__iendswith=f" {name}")
        runs = runs.filter(group__gpu__in=Gpu.objects.filter(named))
    rows, cursor = query.page(runs.values_list(*COLUMNS, "canonical", "source__slug", named=True), order)
    listing = Listing(row.group_id for row in rows)
    listed = [_listed(listing, row) for row in rows if row.group_id in listing.groups]
    return RunList(runs=listed, next_cursor=cursor, generated_at=timezone.now())


def one_run(request: Request, reference: Reference) -> RunRecord:
    options = query_of(request, RunOptions)  # ignores unknown parameters, for compatibility
    record = run_record(reference, timezone.now().date(), with_attestations=options.attestations)
    record.permalink = site_address(request) + run_path(record.run.id)
    return record


RUN_PARAMETERS = [_REFERENCE, *query_parameters(RunOptions)]
get_run = api_method("GET", "getRun", "One run, with everything on its page", 404, 451, parameters=RUN_PARAMETERS)(
    one_run
)


def compare(query: CompareQuery) -> Comparison:
    return comparison(picked_runs(query), timezone.now().date())
