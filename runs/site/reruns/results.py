"""Checks a runner's signed result, publishes it as a run of its own, and compares it with the original."""

from typing import Any
from uuid import UUID

from django.utils import timezone
from pydantic_core import from_json

from kernelindex.api.bodies import parse
from kernelindex.writes import public_write
from runs.evidence.levels import Agreement, agreement
from runs.evidence.quantities import quantity
from runs.harness.bundles import HARNESS_VERSION, TRIALS, Bundle, protocol_for
from runs.harness.envelopes import RESULT, VerifiedEnvelope
from runs.importers.base import Entry, Origin, UnusableEntry
from runs.importers.facts import RunFacts
from runs.importers.kernelbench.flushing import predates_flush
from runs.importers.samples import with_samples
from runs.importers.sources import RERUNS_SOURCE
from runs.manifests import InvalidDocument, canonical_bytes, digest_of, digest_of_bytes
from runs.manifests.faults import printable
from runs.manifests.specs.environment import Hardware
from runs.manifests.specs.run import RunSpec
from runs.refusals import Conflict, Refusal
from runs.replies.base import ApiInput, ApiModel
from runs.site import hooks
from runs.site.catalog.artifacts import derive_levels, write_artifacts
from runs.site.catalog.corrections import set_hold
from runs.site.catalog.known_parts import PublicParts
from runs.site.catalog.publish import publish
from runs.site.models import Rerun, Run, Runner
from runs.site.models.reruns import RerunState
from runs.site.reruns.leases import CLOCK_SKEW, LEASE
from runs.site.reruns.runners import handle_signed_request, hardware_key


class SignedResult(ApiInput):
    rerun_id: UUID
    lease: str
    original_digest: str
    bundle: dict[str, Any] | None = None
    failure: str = ""


class Receipt(ApiModel):
    message: str
    run_id: UUID | None
    outcome: Agreement | None


def accept_result(envelope: bytes) -> Receipt:
    return handle_signed_request(envelope, RESULT, _accept, _write_samples)


def _write_samples(runner: Runner, opened: VerifiedEnvelope) -> None:
    """Write the result's samples to storage before the lock is taken, so that `publish` need not do so under it."""
    sent = parse(SignedResult, opened.payload)
    if sent.bundle is not None:
        write_artifacts([canonical_bytes(_checked_bundle(sent.bundle, _leased_rerun(runner, sent), runner).samples)])


def _accept(runner: Runner, opened: VerifiedEnvelope) -> Receipt:
    """Record the runner's failure, or publish its result and act on whether that agrees with the original."""
    sent = parse(SignedResult, opened.payload)
    rerun = _leased_rerun(runner, sent)
    rerun.finished_at, rerun.envelope = timezone.now(), opened.envelope.decode()
    if sent.bundle is None:
        rerun.state, rerun.failure = RerunState.FAILED, printable(sent.failure, 500) or "The runner gave no cause."
        rerun.save()
        return Receipt(message="The failure is recorded.", run_id=None, outcome=None)
    bundle, original = _checked_bundle(sent.bundle, rerun, runner), rerun.original
    published_on = Hardware.model_validate(from_json(original.group.environment.canonical)["spec"]["hardware"])
    measured, published = bundle.ns(original.group.ranked_by.statistic), original.value or 0
    outcome = agreement(published, published_on, measured, bundle.environment.spec.hardware)
    with public_write():
        rerun.state, rerun.outcome, rerun.result = RerunState.DONE, outcome, _publish_bundle(bundle, rerun, runner)
        rerun.save()
        derive_levels(Run.objects.filter(pk=original.pk))
        if outcome is Agreement.DISAGREES:
            reason = f"A controlled rerun on the same GPU took {quantity(measured)}, not {quantity(published)}."
            native = RunSpec.model_validate(from_json(original.canonical)["spec"]).source_native
            if not (measured > published and predates_flush(native)):
                set_hold(original.pk, reason)
            for tell in hooks.needs_moderator:
                tell(original.pk, reason)
    message = f"Published as {rerun.result.uuid}: {quantity(measured)}, {outcome.replace('_', ' ')}."
    return Receipt(message=message, run_id=rerun.result.uuid, outcome=outcome)


def _leased_rerun(runner: Runner, sent: SignedResult) -> Rerun:
    """Return the rerun that the result is for. Raise unless the runner holds its lease and it awaits this result."""
    rerun = Rerun.objects.filter(uuid=sent.rerun_id).first()
    if rerun is None or (rerun.runner, rerun.lease) != (runner, sent.lease):
        raise Conflict(f"This runner does not hold that lease on the rerun {sent.rerun_id}.", code="wrong_lease")
    if rerun.envelope:
        raise Conflict(f"The rerun {rerun} has its result already.", code="replayed")
    if rerun.lease_expires_at is None or rerun.lease_expires_at <= timezone.now():
        raise Conflict(f"The lease on the rerun {rerun} has run out.", code="expired")
    if sent.original_digest != rerun.original.digest:
        raise Refusal(f"The result is for another run than the rerun {rerun} is.", code="wrong_digest")
    return rerun


def _checked_bundle(sent: dict[str, Any], rerun: Rerun, runner: Runner) -> Bundle:
    """Parse the bundle. Raise unless it has the requested work, protocol and hardware, and was timed in the lease."""
    try:
        bundle = Bundle.checked(sent)
    except (InvalidDocument, UnusableEntry) as error:
        raise Refusal(f"The bundle cannot be used: {error}", code="bad_bundle") from None
    spec, original = bundle.run.spec, rerun.original
    if (spec.implementation_digest, spec.workload_digest) != (original.version.digest, original.group.workload.digest):
        raise Refusal("The bundle is of another implementation or workload than was asked for.", code="wrong_digest")
    if bundle.protocol.digest != protocol_for(bundle.environment, TRIALS).digest or len(bundle.samples) != TRIALS:
        raise Refusal(f"It was not timed as this site's harness, version {HARNESS_VERSION}, does.", code="wrong_digest")
    if hardware_key(bundle.environment.spec.hardware.exact_name) != hardware_key(runner.hardware):
        raise Conflict(f"It was not timed on this runner's registered {runner.hardware}.", code="wrong_hardware")
    assert rerun.lease_expires_at
    if not rerun.lease_expires_at - LEASE - CLOCK_SKEW <= spec.observed <= timezone.now() + CLOCK_SKEW:
        raise Conflict("It was not timed during its lease.", code="expired")
    return bundle


def _publish_bundle(bundle: Bundle, rerun: Rerun, runner: Runner) -> Run:
    """Publish the bundle as a run of the reruns source, and return that run."""
    known, spec, envelope = PublicParts(), bundle.run.spec, rerun.envelope.encode()
    subject, implementation = known.subject(spec.workload_digest), known.implementation(spec.implementation_digest)
    if not (subject and implementation and rerun.original.is_public):
        raise Conflict("The original's source has been withdrawn.", code="withdrawn")
    # Without this check, one operator could sign another's samples, and replicate a run without timing it.
    sampled = Run.objects.exclude(samples_digest="")
    if sampled.filter(samples_digest=digest_of(bundle.samples)).exists() or known.holds_run(bundle.run.digest):
        raise Conflict("These samples have been published before.", code="copied_samples")
    origin = Origin(
        RERUNS_SOURCE, "envelope.json", digest_of_bytes(envelope), len(envelope), f"harness/{HARNESS_VERSION}"
    )
    facts = RunFacts(machine_title=f"runner of {runner.operator}", timed_pass="forward")
    entry = Entry(str(rerun), origin, bundle.run, bundle.protocol, bundle.environment, subject, implementation, facts)
    report = publish([with_samples(entry, bundle.samples)])
    if report.skipped:
        raise Conflict(f"It cannot be published: {report.skipped[0].reason}.")
    return Run.objects.get(digest=bundle.run.digest)
