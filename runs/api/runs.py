from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field, field_validator
from pydantic_core import from_json
from rest_framework.request import Request

from kernelindex.api.paging import Filter, PageQuery, query_parameters
from kernelindex.api.problem_details import replies
from kernelindex.api.shapes import Moment, Shape, reply
from kernelindex.api.views import Endpoint
from kernelindex.queries import Ids, PreparedQuery, among
from kernelindex.web.pages import site_address
from runs.evidence.levels import EvidenceLevel
from runs.evidence.ranking import ineligible_reasons
from runs.manifests import primary_measurement
from runs.manifests.specs.run import RunSpec, Status
from runs.models import Gpu, Run
from runs.records.addresses import Reference, run_path
from runs.records.build import run_record
from runs.records.details import primary_record
from runs.records.run import PrimaryMeasurement, RunRecord

RUN_PARAMETER = OpenApiParameter("reference", str, "path", description="A run's id, or its digest as `sha256:<hex>`.")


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


_OWN = ("uuid", "digest", "canonical", "evidence", "rank", "value")
_LIFECYCLE = ("retracted_at", "replaced_by", "superseded_by", "hold_reason", "dispute_reason")
_LISTED = PreparedQuery(
    lambda ids: Run.objects.public().filter(among("pk", ids)).order_by("pk"),
    {
        **{name: name for name in (*_OWN, *_LIFECYCLE)},
        "key": "group__key",
        "operation": "group__operation__slug",
        "gpu": "group__gpu__name",
        "source": "source__slug",
        "implementation": "version__implementation__slug",
        "code_digest": "version__code_digest",
    },
)


class ListedRun(Shape):
    id: UUID
    digest: str
    operation: str
    implementation: str
    hardware: str
    status: Status
    primary: PrimaryMeasurement | None
    evidence: EvidenceLevel
    source_available: bool
    source: str
    observed_at: Moment
    comparison_key: str
    rank: int | None
    ineligible_reasons: list[str]
    disputed: bool

    @classmethod
    def of(cls, run: Any) -> "ListedRun":
        """From a row of `_LISTED`."""
        spec = RunSpec.model_validate(from_json(run.canonical)["spec"])
        return cls(
            id=run.uuid,
            digest=run.digest,
            operation=run.operation,
            implementation=run.implementation,
            hardware=run.gpu,
            status=spec.status,
            primary=primary_record(primary_measurement(spec)),
            evidence=run.evidence,
            source_available=bool(run.code_digest),
            source=run.source,
            observed_at=spec.observed,
            comparison_key=run.key,
            rank=run.rank,
            ineligible_reasons=ineligible_reasons(
                status=spec.status,
                measured=run.value is not None,
                retracted=run.retracted_at is not None,
                superseded=bool(run.replaced_by or run.superseded_by),
                held=bool(run.hold_reason),
            ),
            disputed=bool(run.dispute_reason),
        )


class RunList(Shape):
    runs: list[ListedRun]
    next_cursor: str | None
    generated_at: Moment


class RunsEndpoint(Endpoint):
    @extend_schema(
        operation_id="listRuns",
        summary="Runs, in the order they were published",
        parameters=query_parameters(RunQuery),
        responses=replies({200: RunList}, 400),
    )
    def get(self, request: Request) -> HttpResponse:
        query = self.query(RunQuery)
        filters = {
            "group__operation__slug": query.operation,
            "source__slug": query.source,
            "status": query.status,
            "observed_at__gte": query.since,
        }
        runs = Run.objects.public().filter(**{field: value for field, value in filters.items() if value})
        if name := query.hardware:
            gpus = Gpu.objects.filter(
                Q(slug=name) | Q(name__iexact=name) | Q(product__iexact=name) | Q(product__iendswith=f" {name}")
            )
            runs = runs.filter(group__gpu__in=gpus)
        found, cursor = query.page(runs.only("pk"))
        listed = [ListedRun.of(row) for row in _LISTED.rows(Ids(run.pk for run in found))]
        return reply(RunList(runs=listed, next_cursor=cursor, generated_at=timezone.now()))


class RunEndpoint(Endpoint):
    @extend_schema(
        operation_id="getRun",
        summary="One run, with everything on its page",
        parameters=[RUN_PARAMETER],
        responses=replies({200: RunRecord}, 404, 451),
    )
    def get(self, request: Request, reference: Reference) -> HttpResponse:
        record = run_record(reference, timezone.now().date())
        record.permalink = site_address(request) + run_path(record.run.id)
        return reply(record)
