from datetime import UTC, datetime
from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field, field_validator
from pydantic_core import from_json
from rest_framework.request import Request

from kernelindex.api.paging import Filter, PageQuery, query_parameters
from kernelindex.api.problems import replies
from kernelindex.api.shapes import Moment, Shape, reply
from kernelindex.api.views import Endpoint
from runs.addresses import Reference
from runs.evidence.levels import EvidenceLevel
from runs.manifests import primary_measurement
from runs.manifests.specs.run import RunSpec, Status
from runs.models import Gpu, Run
from runs.records.build import run_record
from runs.records.details import primary_record
from runs.records.shapes import PrimaryMeasurement, RunRecord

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
    def of(cls, run: Run) -> "ListedRun":
        spec = RunSpec.model_validate(from_json(run.canonical)["spec"])
        return cls(
            id=run.uuid,
            digest=run.digest,
            operation=run.group.operation.slug,
            implementation=run.version.implementation.slug,
            hardware=run.group.gpu.name,
            status=spec.status,
            primary=primary_record(primary_measurement(spec)),
            evidence=EvidenceLevel(run.evidence),
            source_available=bool(run.version.code_digest),
            source=run.source.slug,
            observed_at=run.observed_at,
            comparison_key=run.group.key,
            rank=run.rank,
            ineligible_reasons=run.ineligible_reasons,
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
            gpus = Gpu.objects.filter(Q(slug=name) | Q(name__iexact=name) | Q(product__iexact=name))
            runs = runs.filter(group__gpu__in=gpus)
        found, cursor = query.page(
            runs.select_related("group__operation", "group__gpu", "version__implementation", "source")
        )
        return reply(
            RunList(runs=[ListedRun.of(run) for run in found], next_cursor=cursor, generated_at=timezone.now())
        )


class RunEndpoint(Endpoint):
    @extend_schema(
        operation_id="getRun",
        summary="One run, with everything on its page",
        parameters=[RUN_PARAMETER],
        responses=replies({200: RunRecord}, 404, 451),
    )
    def get(self, request: Request, reference: Reference) -> HttpResponse:
        return reply(run_record(reference, timezone.now().date()))
