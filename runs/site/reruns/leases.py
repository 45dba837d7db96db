"""A moderator asks for a rerun, and a runner takes it for a while."""

import secrets
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from kernelindex.accounts.members import as_stored
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, require
from kernelindex.api.bodies import parse
from kernelindex.writes import exclusive_write
from runs.evidence.levels import STALE_AFTER_DAYS, operator_key
from runs.harness.envelopes import LEASE_REQUEST, Opened
from runs.manifests.references import Reference
from runs.refusals import Conflict, Refusal
from runs.replies.base import ApiInput, ApiModel
from runs.site.catalog.queries import public_run
from runs.site.models import Rerun, Runner
from runs.site.models.reruns import RerunState
from runs.site.reruns.inputs import ProblemRecord, problem_of
from runs.site.reruns.runners import from_runner, hardware_key

LEASE = timedelta(minutes=30)
MAX_ATTEMPTS = 3
CLOCK_SKEW = timedelta(minutes=10)


class LeaseRequest(ApiInput):
    hardware: str
    at_microseconds: int


class LeasedJob(ApiModel):
    id: UUID
    lease: str
    seconds_left: int
    original_digest: str
    problem: ProblemRecord


@exclusive_write()
def request_rerun(moderator: User, reference: Reference, hardware: str = "") -> Rerun:
    """On the run's own GPU, unless other hardware is named. Asking twice makes one job."""
    require(as_stored(moderator), Permission.MODERATE)
    run = public_run(reference)
    if problem_of(reference).code is None:
        raise Conflict("The problem's code is not here yet. A curator can sync its source.", code="no_code")
    if not (run.status == "passed" and run.value and run.group.metric in ("latency:mean:ns", "latency:median:ns")):
        raise Conflict("This run has no mean or median time for a rerun to agree with.", code="no_time")
    if hasattr(run, "rerun"):
        raise Conflict("This run is a rerun itself. Ask on the original's page.", code="wrong_kind")
    wanted = hardware or run.group.gpu.name
    waiting = (
        job for job in run.reruns.filter(state=RerunState.OPEN) if hardware_key(job.hardware) == hardware_key(wanted)
    )
    return next(waiting, None) or Rerun.objects.create(original=run, hardware=wanted, requested_by=moderator)


def take_lease(envelope: bytes) -> LeasedJob | None:
    return from_runner(envelope, LEASE_REQUEST, _lease)


def _lease(runner: Runner, opened: Opened) -> LeasedJob | None:
    request, now = parse(LeaseRequest, opened.payload), timezone.now()
    if abs(request.at_microseconds - int(now.timestamp() * 1e6)) > CLOCK_SKEW // timedelta(microseconds=1):
        raise Conflict("The request is old, or the runner's clock is more than ten minutes off.", code="expired")
    if request.at_microseconds <= runner.last_request:
        raise Conflict("This request has been made before.", code="replayed")
    if hardware_key(request.hardware) != hardware_key(runner.hardware):
        raise Conflict(f"This runner is registered with other hardware: {runner.hardware}.", code="wrong_hardware")
    Runner.objects.filter(pk=runner.pk).update(last_request=request.at_microseconds)
    offered = Rerun.objects.on_offer(now)
    offered.filter(attempts__gte=MAX_ATTEMPTS).update(
        state=RerunState.FAILED, finished_at=now, failure=f"{MAX_ATTEMPTS} leases ran out with no result."
    )
    # Its own first: a runner that asks again has restarted, or never got the answer.
    own = runner.reruns.filter(state=RerunState.OPEN, lease_expires_at__gt=now, attempts__lt=MAX_ATTEMPTS)
    for rerun in [*own, *offered.select_related("original").order_by("pk")]:
        if _suits(rerun, runner) and (problem := _problem(rerun)):
            rerun.runner, rerun.lease, rerun.lease_expires_at = runner, secrets.token_hex(16), now + LEASE
            rerun.attempts += 1
            rerun.save()
            about = {"id": rerun.uuid, "lease": rerun.lease, "original_digest": rerun.original.digest}
            return LeasedJob(**about, seconds_left=int(LEASE.total_seconds()), problem=problem)
    return None


def _suits(rerun: Rerun, runner: Runner) -> bool:
    """An operator who agrees already leaves the job to another, unless that was so long ago that the run is stale."""
    recent = timezone.now() - timedelta(days=STALE_AFTER_DAYS)
    agreed = Rerun.objects.agreeing().filter(original=rerun.original_id, finished_at__gt=recent)
    return hardware_key(rerun.hardware) == hardware_key(runner.hardware) and operator_key(runner.operator) not in map(
        operator_key, agreed.values_list("runner__operator", flat=True)
    )


def _problem(rerun: Rerun) -> ProblemRecord | None:
    """None while its source is withdrawn."""
    try:
        problem = problem_of(rerun.original.uuid)
    except Refusal:
        return None
    return problem if problem.code else None
