from http import HTTPStatus
from uuid import UUID

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request

from kernelindex.accounts.models import Scope
from kernelindex.api.authentication import key_with
from kernelindex.api.paging import Filter
from kernelindex.api.problem_details import replies
from kernelindex.api.shapes import Input, Shape, reply
from kernelindex.api.views import Endpoint
from runs.api.runs import RUN_PARAMETER
from runs.catalog.reruns.leases import LeasedJob, request_rerun, take_lease
from runs.catalog.reruns.results import Receipt, accept_result
from runs.records.addresses import Reference
from runs.records.rerun_inputs import ProblemRecord, problem_of


class Signature(Shape):
    keyid: str = Field(description="The runner's Ed25519 public key, in base64.")
    sig: str


class Envelope(Shape):
    """DSSE. It takes the place of an API key."""

    payload_type: str
    payload: str
    signatures: list[Signature]


class RerunRequest(Input):
    hardware: Filter = Field("", description="The run's own GPU by default. No other can verify it.")


class RequestedRerun(Shape):
    id: UUID
    hardware: str


class Lease(Shape):
    job: LeasedJob | None


class ProblemEndpoint(Endpoint):
    @extend_schema(
        operation_id="getProblem",
        summary="The code and manifests that it takes to time a run again",
        parameters=[RUN_PARAMETER],
        responses=replies({200: ProblemRecord}, 404, 451),
    )
    def get(self, request: Request, reference: Reference) -> HttpResponse:
        return reply(problem_of(reference))


class RerunsEndpoint(Endpoint):
    @extend_schema(
        operation_id="requestRerun",
        summary="Ask for a controlled rerun, as a moderator",
        parameters=[RUN_PARAMETER],
        request=RerunRequest,
        responses=replies({202: RequestedRerun}, 403, 404, 409, 451),
    )
    def post(self, request: Request, reference: Reference) -> HttpResponse:
        rerun = request_rerun(key_with(request, Scope.MODERATE).user, reference, self.body(RerunRequest).hardware)
        return reply(RequestedRerun(id=rerun.uuid, hardware=rerun.hardware), HTTPStatus.ACCEPTED)


class LeasesEndpoint(Endpoint):
    @extend_schema(
        operation_id="takeLease",
        summary="A runner asks for work",
        request=Envelope,
        responses=replies({200: Lease}, 403, 409),
    )
    def post(self, request: Request) -> HttpResponse:
        return reply(Lease(job=take_lease(request.body)))


class ResultsEndpoint(Endpoint):
    @extend_schema(
        operation_id="returnResult",
        summary="A runner returns its result",
        request=Envelope,
        responses=replies({201: Receipt}, 403, 409),
    )
    def post(self, request: Request) -> HttpResponse:
        return reply(accept_result(request.body), HTTPStatus.CREATED)
