"""The queue of reruns: a moderator requests one, and a runner leases it."""

import secrets
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, require
from kernelindex.api.bodies import parse
from kernelindex.writes import exclusive_write
from runs.evidence.levels import STALE_AFTER_DAYS, operator_key
from runs.harness.envelopes import LEASE_REQUEST, VerifiedEnvelope
from runs.manifests.references import Reference
from runs.refusals import Conflict, Refusal
from runs.replies.base import ApiInput, ApiModel
from runs.site.catalog.queries import public_run
from runs.site.models import Rerun, Runner
from runs.site.models.reruns import RerunState
from runs.site.reruns.inputs import ProblemRecord, problem_of
from runs.site.reruns.runners import handle_signed_request, hardware_key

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
    """Queue a rerun on the run's own GPU, unless other hardware is named. Asking twice returns the same rerun."""
    require(reload_user(moderator), Permission.MODERATE)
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
    """Answer a runner's signed request with a leased job, or None if there is no work for it."""
    return handle_signed_request(envelope, LEASE_REQUEST, _lease)


def _lease(runner: Runner, opened: VerifiedEnvelope) -> LeasedJob | None:
    """Check the request, fail the reruns that are out of attempts, and lease the first that suits the runner."""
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
    # Offer the runner its own leases first: a runner that asks again has restarted, or never got the answer.
    own = runner.reruns.filter(state=RerunState.OPEN, lease_expires_at__gt=now, attempts__lt=MAX_ATTEMPTS)
    for rerun in [*own, *offered.select_related("original").order_by("pk")]:
        if _can_take(rerun, runner) and (problem := _problem(rerun)):
            rerun.runner, rerun.lease, rerun.lease_expires_at = runner, secrets.token_hex(16), now + LEASE
            rerun.attempts += 1
            rerun.save()
            about = {"id": rerun.uuid, "lease": rerun.lease, "original_digest": rerun.original.digest}
            return LeasedJob(**about, seconds_left=int(LEASE.total_seconds()), problem=problem)
    return None


def _can_take(rerun: Rerun, runner: Runner) -> bool:
    """Return whether this runner may take the rerun.

    Its hardware must match, and its operator must have no agreeing rerun of that run, other than a stale one.
    """
    if hardware_key(rerun.hardware) != hardware_key(runner.hardware):
        return False
    recent = timezone.now() - timedelta(days=STALE_AFTER_DAYS)
    agreed = Rerun.objects.agreeing().filter(original=rerun.original_id, finished_at__gt=recent)
    operators = agreed.values_list("runner__operator", flat=True)
    return operator_key(runner.operator) not in map(operator_key, operators)


def _problem(rerun: Rerun) -> ProblemRecord | None:
    """Return the rerun's problem, or None while it is unavailable: its source is withdrawn, or its code is missing."""
    try:
        problem = problem_of(rerun.original.uuid)
    except Refusal:
        return None
    return problem if problem.code else None
