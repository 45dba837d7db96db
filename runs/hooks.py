"""Where the app above plugs into a run's record and page. It registers in its `AppConfig.ready`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from django.http import HttpRequest

from kernelindex.accounts.models import User
from runs.models import Source
from runs.records.run import AttestationRecord, RecentAttestation, RunRecord


@dataclass(frozen=True)
class RunSection:
    slot: Literal["community", "closing"]
    template: str
    context: Callable[[HttpRequest, RunRecord], dict[str, Any]]


attestation_loaders: list[Callable[[RunRecord], list[AttestationRecord]]] = []
recent_attestations: list[Callable[[int], list[RecentAttestation]]] = []
# Called inside the write that gives the cause, with the run's row id and the cause in words.
needs_moderator: list[Callable[[int, str], None]] = []
# Called inside the write that withdraws or restores a source, with its curator.
source_switched: list[Callable[[Source, User | None], None]] = []
# For the benchmark: each adds its own rows to a catalogue of this many runs.
synthetic_data: list[Callable[[int], None]] = []
# And each gives values for the parameters of its routes, which this user may open.
sample_parameters: list[Callable[[User], dict[str, Any]]] = []
run_sections: list[RunSection] = []
