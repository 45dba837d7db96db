"""Checks on what a supplied manifest may claim. Manifests that an importer builds meet them by construction."""

import json
import re

from runs.evidence.metrics import HIGHER_IS_BETTER, LOWER_IS_BETTER
from runs.importers.base import CatalogueLookup, Entry, UnusableEntry
from runs.importers.kernelbench import upstream
from runs.importers.kernelbench.machines import Machine, protocol_of
from runs.importers.sources import HARNESS_FAMILY
from runs.manifests import BenchmarkRun, primary_measurement
from runs.manifests.faults import printable


def check_figures(run: BenchmarkRun) -> None:
    """Raise `UnusableEntry` if a measurement is implausible, or the primary one cannot be ranked."""
    for item in run.spec.measurements or []:
        if item.value and not 1e-12 <= abs(item.value) <= 1e18:
            raise UnusableEntry(f"its {item.metric} is {item.value:g}, which no measurement can be")
    primary = primary_measurement(run.spec)
    if primary and primary.unit not in LOWER_IS_BETTER | HIGHER_IS_BETTER:
        raise UnusableEntry(
            f"its first measurement is in {printable(primary.unit, 40)}, of which it is not known whether more is "
            f"better; put a time there, or a throughput in {', '.join(sorted(HIGHER_IS_BETTER))}"
        )
    if primary and run.spec.status == "passed" and primary.value <= 0:
        raise UnusableEntry(f"its {primary.metric} is {primary.value:g}; it must be above zero")


def check_curated_parts(entry: Entry, known: CatalogueLookup) -> None:
    """Raise `UnusableEntry` if the entry would add a workload or an implementation in a curated source's name.

    Digests do not cover titles and the first title stored is kept, so only a curated source may add its own parts.
    """
    definition, point = entry.subject.definition.spec, entry.implementation.revision.spec.callable
    reference = definition.reference.artifact.uri if definition.reference and definition.reference.artifact else ""
    is_curated = reference.startswith(upstream.URL) or known.is_curated(
        (definition.semantics.expression or "").partition(":")[0]
    )
    if is_curated and not known.subject(entry.subject.workload.digest):
        raise UnusableEntry("its operation is a curated source's, which has no such workload here")
    is_theirs = known.is_curated(point.path or "") or (point.interface or "").startswith("torch_")
    if is_curated and is_theirs and not known.implementation(entry.implementation.revision.digest):
        raise UnusableEntry("its implementation is written as a curated source's, which has no such run here")


def check_ownership(entry: Entry) -> None:
    """Raise `UnusableEntry` if the run names another source, or would join a comparison group that is not its own.

    This applies even before the other source has runs here, since a group that is taken first would shut them out.
    """
    source, native, comparability = entry.origin.source, entry.run.spec.source_native, entry.protocol.spec.comparability
    if native and native.source != source:
        raise UnusableEntry(
            f"it names the source {native.source}; set sourceNative.source to {source}, or leave sourceNative out"
        )
    if native and comparability and comparability.family == HARNESS_FAMILY:
        raise UnusableEntry("the harness's runs are strict exact ones; leave sourceNative out")
    owners = set(re.findall(r'of the source "([^"]*)"', (comparability and comparability.notes) or ""))
    if entry.protocol.digest == protocol_of(Machine(upstream.SLUG, "H100_Modal")).digest:
        owners.add(upstream.SLUG)
    if others := sorted(owners - {source}):
        raise UnusableEntry(
            f"its protocol would put it in a group of the source {json.dumps(others[0])}; "
            "describe your own machine in the protocol's comparability.notes"
        )
