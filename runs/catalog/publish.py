"""The only writer of runs."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from django.db import transaction
from django.utils import timezone
from uuid_utils.compat import uuid7

from kernelindex.revision import public_write
from runs.catalog.artifacts import rederive_levels, store_artifacts
from runs.catalog.batches import batches
from runs.catalog.lineage import Lineages, figures_key, lineage_key
from runs.catalog.parts import ensure, snapshot_for, store_parts
from runs.catalog.ranks import rerank
from runs.catalog.sources import source_for
from runs.evidence.levels import evidence_level
from runs.evidence.ranking import value_range
from runs.importers.base import Entry, Skipped
from runs.manifests import comparison_key, primary_measurement
from runs.manifests.comparison import metric_key
from runs.models import ComparisonGroup, Run

# One transaction's worth: short enough that a sign-up never waits long behind an import.
BATCH_SIZE = 200


@dataclass
class Report:
    created: int = 0
    unchanged: int = 0
    superseded: int = 0
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class _Candidate:
    entry: Entry
    group_key: str
    lineage_key: str
    figures_key: str

    @classmethod
    def of(cls, entry: Entry) -> "_Candidate":
        group_key = comparison_key(entry.run.spec, entry.subject.workload.spec)
        return cls(entry, group_key, lineage_key(entry), figures_key(entry))

    @property
    def group_owner(self) -> str | None:
        return self.entry.origin.source if self.entry.run.spec.source_native else None


def publish(entries: Iterable[Entry], *, dry_run: bool = False, advance: Callable[[int], None] | None = None) -> Report:
    """Stores what is new. Each transaction leaves whole runs in ranked groups, so a second call completes a first."""
    report = Report()
    # A dry run stores nothing, so it has to remember earlier batches itself: it takes them as one.
    for batch in [list(entries)] if dry_run else batches(entries, BATCH_SIZE):
        known = _known_digests(batch)
        candidates = [_Candidate.of(entry) for entry in batch if entry.run.digest not in known]
        report.unchanged += len(batch) - len(candidates)
        if dry_run:
            _select(candidates, report)
        elif candidates:
            with public_write():
                new, successors = _select(candidates, report)
                if new:
                    _store(new, successors)
                else:
                    transaction.set_rollback(True)  # nothing changed, so cached pages stay
        if advance:
            advance(len(batch))
    return report


def _known_digests(entries: Iterable[Entry]) -> set[str]:
    found = (Run.objects.filter(digest__in=digests) for digests in batches(entry.run.digest for entry in entries))
    return {digest for runs in found for digest in runs.values_list("digest", flat=True)}


def _select(candidates: list[_Candidate], report: Report) -> tuple[list[_Candidate], dict[str, str]]:
    """Accounts for each candidate. Returns those to store, and which run supersedes which."""
    known = _known_digests(candidate.entry for candidate in candidates)  # again: another import may have added some
    lineages = Lineages(candidate.lineage_key for candidate in candidates)
    owners: dict[str, str | None] = {}
    for keys in batches({candidate.group_key for candidate in candidates}):
        owners |= dict(ComparisonGroup.objects.filter(key__in=keys).values_list("key", "source__slug"))
    new = []
    for candidate in candidates:
        entry = candidate.entry
        if entry.run.digest in known or lineages.holds(candidate.lineage_key, candidate.figures_key):
            report.unchanged += 1
        elif (owner := owners.setdefault(candidate.group_key, candidate.group_owner)) != candidate.group_owner:
            whose = f"belongs to the source {owner}" if owner else "is a strict exact one"
            reason = f"its comparison group {whose}; name your own source and machine in the protocol's notes"
            report.skipped.append(Skipped(entry.where, reason))
        else:
            known.add(entry.run.digest)
            lineages.add(candidate.lineage_key, candidate.figures_key, entry)
            new.append(candidate)
    report.created += len(new)
    report.superseded += len(lineages.successors)
    return new, lineages.successors


def _store(candidates: list[_Candidate], successors: dict[str, str]) -> None:
    entries = [candidate.entry for candidate in candidates]
    sources = {slug: source_for(slug) for slug in dict.fromkeys(entry.origin.source for entry in entries)}
    snapshots = {origin: snapshot_for(sources[origin.source], origin) for origin in {entry.origin for entry in entries}}
    parts = store_parts(entries)
    held, added = store_artifacts(entries)
    group_keys = {candidate.entry.run.digest: candidate.group_key for candidate in candidates}
    group = ensure(
        ComparisonGroup,
        "key",
        entries,
        lambda entry: group_keys[entry.run.digest],
        lambda entry: {
            "source": sources[entry.origin.source] if entry.run.spec.source_native else None,
            "operation_id": parts.operation(entry),
            "workload_id": parts.workload(entry),
            "protocol_id": parts.protocol(entry),
            "environment_id": parts.environment(entry),
            "gpu_id": parts.gpu(entry),
            "metric": metric_key(entry.run.spec),
        },
    )
    runs = []
    for candidate, entry in zip(candidates, entries, strict=True):
        run = _run(candidate)
        run.source, run.snapshot = sources[entry.origin.source], snapshots[entry.origin]
        run.group_id, run.version_id = group(entry), parts.version(entry)
        run.evidence = evidence_level(entry.run.spec, entry.contestant.revision.spec, held)
        runs.append(run)
    Run.objects.bulk_create(runs)
    rederive_levels(added)
    rerank({run.group_id for run in runs} | _supersede(successors))


def _run(candidate: _Candidate) -> Run:
    entry, spec = candidate.entry, candidate.entry.run.spec
    manifests = {"run": entry.run, "protocol": entry.protocol, "environment": entry.environment}
    run = Run(
        uuid=uuid7(),
        digest=entry.run.digest,
        canonical=entry.run.canonical.decode(),
        metadata=json.dumps({name: part.metadata.as_json() for name, part in manifests.items()}, ensure_ascii=False),
        facts=entry.facts.stored(),
        status=spec.status,
        observed_at=spec.observed,
        published_at=timezone.now(),
        lineage_key=candidate.lineage_key,
        figures_key=candidate.figures_key,
    )
    if samples := spec.artifacts().get("raw_samples"):
        run.samples_digest = samples.digest
    if primary := primary_measurement(spec):
        run.value = primary.value
        run.range_low, run.range_high = value_range(spec, primary, entry.facts.rounding_step)
        run.interval_low, run.interval_high = primary.interval or (None, None)
    return run


def _supersede(successors: dict[str, str]) -> set[int]:
    """Returns the groups that lost a run."""
    involved = Run.objects.filter(digest__in={*successors, *successors.values()}).only("digest", "group")
    runs = {run.digest: run for run in involved}
    for earlier, later in successors.items():
        runs[earlier].superseded_by = runs[later]
    superseded = [runs[digest] for digest in successors]
    Run.objects.bulk_update(superseded, ["superseded_by"])
    return {run.group_id for run in superseded}
