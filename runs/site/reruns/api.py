from uuid import UUID

from pydantic import Field
from rest_framework.request import Request

from kernelindex.accounts.models import ApiKey, Scope
from kernelindex.api.endpoints import api_method
from runs.replies.base import ApiInput, ApiModel, Filter
from runs.site.browse.api import RunInPath
from runs.site.reruns.inputs import ProblemRecord, problem_of
from runs.site.reruns.leases import LeasedJob, request_rerun, take_lease
from runs.site.reruns.results import Receipt, accept_result


class Signature(ApiModel):
    keyid: str = Field(description="The runner's Ed25519 public key, in base64.")
    sig: str


class Envelope(ApiModel):
    """DSSE. It takes the place of an API key."""

    payload_type: str
    payload: str
    signatures: list[Signature]


class RerunRequest(ApiInput):
    hardware: Filter = Field("", description="The run's own GPU by default. No other can verify it.")


class RequestedRerun(ApiModel):
    id: UUID
    hardware: str


class Lease(ApiModel):
    job: LeasedJob | None


@api_method("GET", "getProblem", "The code and manifests that it takes to time a run again", 404, 451)
def problem(reference: RunInPath) -> ProblemRecord:
    return problem_of(reference, contributed=True)


@api_method("POST", "requestRerun", "Ask for a controlled rerun", 403, 404, 409, 451, status=202, scope=Scope.MODERATE)
def ask(key: ApiKey, reference: RunInPath, body: RerunRequest) -> RequestedRerun:
    rerun = request_rerun(key.user, reference, body.hardware)
    return RequestedRerun(id=rerun.uuid, hardware=rerun.hardware)


@api_method("POST", "takeLease", "A runner asks for work", 403, 409, request=Envelope)
def lease(request: Request) -> Lease:
    return Lease(job=take_lease(request.body))


@api_method("POST", "returnResult", "A runner returns its result", 403, 409, status=201, request=Envelope)
def result(request: Request) -> Receipt:
    return accept_result(request.body)
