"""Where the layers above plug into the catalogue. They register in `AppConfig.ready`."""

from collections.abc import Callable
from typing import Any

from django.dispatch import Signal

from kernelindex.accounts.models import User
from runs.models import Run, SetVersion, Source
from runs.records.addresses import Reference
from runs.records.run import AttestationRecord, RecentAttestation, RunRecord

# For an address that no stored run has.
unstored_runs: list[Callable[[Reference], Run | None]] = []
attestation_loaders: list[Callable[[RunRecord], list[AttestationRecord]]] = []
recent_attestations: list[Callable[[int], list[RecentAttestation]]] = []
# Called inside the write that gives the cause, with the run's row id and the cause in words.
needs_moderator: list[Callable[[int, str], None]] = []
# Called inside the write that withdraws or restores a source, with its curator and their reason.
source_switched: list[Callable[[Source, User | None, str], None]] = []
# For the benchmark: each adds its own rows to a catalogue of this many runs.
synthetic_data: list[Callable[[int], None]] = []
# And each gives values for the parameters of its routes, which this user may open.
sample_parameters: list[Callable[[User], dict[str, Any]]] = []
# And this publishes the largest set that it can, and gives the review link of its next version.
large_sets: list[Callable[[User], tuple[SetVersion, str]]] = []
# Called when there may be something to tell followers.
news_listeners: list[Callable[[], None]] = []
# Sent inside a write that corrects, advises on or withdraws runs.
cautions_changed = Signal()


def announce_news() -> None:
    for tell in news_listeners:
        tell()
