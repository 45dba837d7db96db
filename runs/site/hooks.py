"""Where the layers above plug into the catalogue. They register in `AppConfig.ready`."""

from collections.abc import Callable

from django.dispatch import Signal

from kernelindex.accounts.models import User
from runs.manifests.references import Reference
from runs.replies.run import AttestationRecord, RecentAttestation, RunRecord
from runs.site.models import Run, Source

# Tried in turn for an id or digest that no stored run has. Each may return a run that is built on the fly.
unstored_runs: list[Callable[[Reference], Run | None]] = []
attestation_loaders: list[Callable[[RunRecord], list[AttestationRecord]]] = []
# Each gives the number of public attestations of those of some runs that have any, by row id.
attestation_counters: list[Callable[[list[int]], dict[int, int]]] = []
recent_attestations: list[Callable[[int], list[RecentAttestation]]] = []
# Called when a run needs a moderator's attention, inside the same write, with the run's row id and the reason.
needs_moderator: list[Callable[[int, str], None]] = []
# Called inside the write that withdraws or restores a source, with its curator and their reason.
source_switched: list[Callable[[Source, User | None, str], None]] = []
# Called when there may be something to tell followers.
news_listeners: list[Callable[[], None]] = []
# Sent inside a write that corrects, advises on or withdraws runs.
cautions_changed = Signal()


def announce_news() -> None:
    """Tell the listeners that followers may have something new to hear about."""
    for tell in news_listeners:
        tell()
