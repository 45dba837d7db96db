"""A run's evidence level, whether a rerun agrees with it, and whether it is stale."""

from datetime import date, datetime
from enum import StrEnum

from runs.evidence.gpus import CPU, gpu_key, names_no_variant
from runs.manifests.specs.environment import Hardware
from runs.manifests.specs.run import UNSTATED_MOMENT

# Drivers and frameworks change enough in half a year to move a timing.
STALE_AFTER_DAYS = 180
# Two machines with one GPU model differ by a few per cent in clocks, cooling and software.
AGREES_WITHIN_PERCENT = 10


class EvidenceLevel(StrEnum):
    REPORTED = "reported"
    REPRODUCIBLE = "reproducible"
    VERIFIED = "verified"
    REPLICATED = "replicated"


class Agreement(StrEnum):
    AGREES = "agrees"
    DISAGREES = "disagrees"
    OTHER_HARDWARE = "other_hardware"


def agreement(published_ns: float, published_on: Hardware, measured_ns: float, measured_on: Hardware) -> Agreement:
    same = gpu_key(published_on.exact_name) == gpu_key(measured_on.exact_name) and (published_on.count or 1) == 1
    if not same or measured_on.product == CPU or names_no_variant(measured_on.exact_name):
        return Agreement.OTHER_HARDWARE
    is_near = abs(measured_ns - published_ns) * 100 <= published_ns * AGREES_WITHIN_PERCENT
    return Agreement.AGREES if is_near else Agreement.DISAGREES


def operator_key(name: str) -> str:
    """Return a key that is the same for `ACME Labs` and `acme-labs`."""
    return "".join(filter(str.isalnum, name.casefold()))


def evidence_level(*, held: bool, agreeing_operators: int) -> EvidenceLevel:
    """Return a run's evidence level. `held` is whether its code and raw samples are both stored here."""
    if agreeing_operators:
        return EvidenceLevel.REPLICATED if agreeing_operators > 1 else EvidenceLevel.VERIFIED
    return EvidenceLevel.REPRODUCIBLE if held else EvidenceLevel.REPORTED


def is_stale(last_observed: datetime, today: date) -> bool:
    """Return whether a run is older than `STALE_AFTER_DAYS`, in UTC days. A run with no stated date is never stale."""
    return last_observed != UNSTATED_MOMENT and (today - last_observed.date()).days > STALE_AFTER_DAYS
