"""Where the layers above plug into the catalogue. They register in `AppConfig.ready`."""

from collections.abc import Callable

from django.dispatch import Signal

from kernelindex.accounts.models import User
from runs.manifests.references import Reference
from runs.replies.run import AttestationRecord, RecentAttestation, RunRecord
from runs.site.models import Run, Source

# For an address that no stored run has.
unstored_runs: list[Callable[[Reference], Run | None]] = []
attestation_loaders: list[Callable[[RunRecord], list[AttestationRecord]]] = []
recent_attestations: list[Callable[[int], list[RecentAttestation]]] = []
# Called inside the write that gives the cause, with the run's row id and the cause in words.
needs_moderator: list[Callable[[int, str], None]] = []
# Called inside the write that withdraws or restores a source, with its curator and their reason.
source_switched: list[Callable[[Source, User | None, str], None]] = []
# Called when there may be something to tell followers.
news_listeners: list[Callable[[], None]] = []
# Sent inside a write that corrects, advises on or withdraws runs.
cautions_changed = Signal()


def announce_news() -> None:
    for tell in news_listeners:
        tell()
