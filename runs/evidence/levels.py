"""How far a run's figure has been borne out, and how lately."""

from collections.abc import Container
from datetime import date, datetime
from enum import StrEnum

from runs.manifests.specs.implementation import ImplementationSpec
from runs.manifests.specs.run import UNSTATED_MOMENT, RunSpec

# Drivers and frameworks change enough in half a year to move a timing.
STALE_AFTER_DAYS = 180


class EvidenceLevel(StrEnum):
    REPORTED = "reported"
    REPRODUCIBLE = "reproducible"
    VERIFIED = "verified"
    REPLICATED = "replicated"


def evidence_level(
    run: RunSpec, implementation: ImplementationSpec, stored_digests: Container[str], agreeing_operators: int = 0
) -> EvidenceLevel:
    """`agreeing_operators` counts the independent operators whose controlled reruns agree with the run."""
    if agreeing_operators:
        return EvidenceLevel.REPLICATED if agreeing_operators > 1 else EvidenceLevel.VERIFIED
    code, samples = implementation.source, run.artifacts().get("raw_samples")
    if code and samples and code.content_digest in stored_digests and samples.digest in stored_digests:
        return EvidenceLevel.REPRODUCIBLE
    return EvidenceLevel.REPORTED


def is_stale(last_observed: datetime, today: date) -> bool:
    """Counts UTC days. A run with no stated date is never stale."""
    return last_observed != UNSTATED_MOMENT and (today - last_observed.date()).days > STALE_AFTER_DAYS
