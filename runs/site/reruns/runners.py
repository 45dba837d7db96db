"""Authenticates runners, logs their refused requests, and revokes them."""

import logging
from collections.abc import Callable
from typing import TypeVar

from django.utils import timezone

from kernelindex.writes import exclusive_write, public_write
from runs.evidence.gpus import CPU, gpu_key
from runs.evidence.levels import Agreement
from runs.harness.envelopes import BadEnvelope, BadSignature, VerifiedEnvelope, unseal
from runs.refusals import Forbidden, Refusal
from runs.site import hooks
from runs.site.catalog.artifacts import derive_levels
from runs.site.catalog.corrections import retract_run
from runs.site.models import Run, Runner, RunnerRefusal
from runs.site.models.reruns import RerunState

logger = logging.getLogger(__name__)

REFUSALS_KEPT = 10_000  # limits the log of unknown runners' refusals, since anyone can cause one

Answer = TypeVar("Answer")


def hardware_key(name: str) -> str:
    """Return the key by which hardware names are matched. All CPUs share one, since none can verify a run."""
    return CPU if name.upper().split()[:1] == [CPU] else gpu_key(name)


def handle_signed_request(
    content: bytes,
    payload_type: str,
    act: Callable[[Runner, VerifiedEnvelope], Answer],
    prepare: Callable[[Runner, VerifiedEnvelope], object] = lambda runner, opened: None,
) -> Answer:
    """Authenticate a runner's signed request, call `prepare`, then return what `act` does under the write lock.

    Any refusal is logged and raised again.
    """
    runner = None
    try:
        opened = _opened(content, payload_type)
        if (runner := Runner.objects.filter(public_key=opened.public_key).first()) is None:
            message = f"No runner has the key {opened.public_key}. An admin can register it."
            raise Forbidden(message, code="unknown_runner")
        if not runner.revoked_at:
            prepare(runner, opened)
        with exclusive_write():
            runner.refresh_from_db()
            if runner.revoked_at:
                raise Forbidden(f"This runner is revoked: {runner.revocation_reason}", code="revoked_runner")
            return act(runner, opened)
    except Refusal as refusal:
        logged = RunnerRefusal.objects.create(runner=runner, code=refusal.code, detail=refusal.message[:1000])
        RunnerRefusal.objects.filter(pk__lte=logged.pk - REFUSALS_KEPT, runner=None).delete()
        logger.warning("Refused %s: %s", runner or "an unknown runner", refusal.code)
        raise


def _opened(content: bytes, payload_type: str) -> VerifiedEnvelope:
    """Verify and open a signed envelope, turning its errors into refusals."""
    try:
        return unseal(content, payload_type)
    except BadSignature as error:
        raise Forbidden(str(error), code="bad_signature") from None
    except BadEnvelope as error:
        raise Refusal(str(error), code="bad_envelope") from None


@public_write()
def revoke_runner(runner: Runner, reason: str) -> None:
    """Revoke a runner for good: release its leases, retract its results, and recompute evidence levels."""
    active = Runner.objects.filter(pk=runner.pk, revoked_at=None)
    if not active.update(revoked_at=timezone.now(), revocation_reason=reason):
        return
    runner.reruns.filter(state=RerunState.OPEN).update(runner=None, lease="", lease_expires_at=None)
    for rerun in runner.reruns.filter(state=RerunState.DONE).select_related("result"):
        if rerun.result and not rerun.result.retracted_at:
            retract_run(rerun.result.pk, f"Its runner was revoked: {reason}")
        if rerun.outcome == Agreement.DISAGREES:
            detail = "A rerun that disagreed came from a runner that is now revoked. Undo what rested on it."
            for tell in hooks.needs_moderator:
                tell(rerun.original_id, detail)
    derive_levels(Run.objects.filter(reruns__runner=runner).distinct())
