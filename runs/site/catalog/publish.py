"""Publishes imported entries as runs. No other module creates runs."""

import json
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone

from kernelindex.writes import public_write
from runs.evidence.checks import reason_to_hold
from runs.evidence.levels import EvidenceLevel
from runs.evidence.ranking import margin_range, value_range
from runs.importers.base import Entry, Skipped
from runs.importers.facts import RunFacts
from runs.importers.observations import observation_of
from runs.manifests import comparison_key, primary_measurement
from runs.manifests.specs.run import RunSpec
from runs.site import hooks
from runs.site.batches import batches, insert_rows, new_row, update_rows
from runs.site.catalog.artifacts import StoredFile, derive_levels, register_artifacts, write_artifacts
from runs.site.catalog.cautions import advisories_on, reason_to_set_aside
from runs.site.catalog.copies import GROUP_PARTS, group_copies, run_copy
from runs.site.catalog.corrections import correct, link_predecessors
from runs.site.catalog.counts import Counts, tally_snapshots
from runs.site.catalog.family_leaders import update_leaders
from runs.site.catalog.lineage import Lineages, explain_supersessions, figures_key, lineage_key
from runs.site.catalog.parts import StoredParts, group_description, snapshot_for, store_parts, unstored_parts
from runs.site.catalog.ranks import choose_rivals, rank_runs, rerank_after
from runs.site.models import ComparisonGroup, Run, Snapshot, Source
from runs.site.models.sources import SourceKind
from runs.site.projects.change_points import recompute_series, settle_revision
from runs.site.projects.placing import extend_series, place_in_series
from runs.site.search.index import index_runs
from runs.site.sources.editing import source_for

# One transaction's worth: short enough that a sign-up never waits long behind an import.
BATCH_SIZE = 1000


@dataclass
class Report:
    """How many entries an import created, left unchanged and superseded, and which it skipped."""

    created: int = 0
    unchanged: int = 0
    superseded: int = 0
    skipped: list[Skipped] = field(default_factory=list)

    def __str__(self) -> str:
        counts = {"created": self.created, "unchanged": self.unchanged, "superseded": self.superseded}
        return ", ".join(f"{count:,} {name}" for name, count in (counts | {"skipped": len(self.skipped)}).items())


@dataclass(frozen=True)
class _Candidate:
    """An entry that may be new, with the keys that decide whether and where it is stored."""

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
        """Return the slug of the source that owns its group, or None for a strict exact group."""
        return self.entry.origin.source if self.entry.run.spec.source_native else None


def publish(
    entries: Iterable[Entry],
    *,
    dry_run: bool = False,
    advance: Callable[[int], None] | None = None,
    on_new: Callable[[Entry], None] = lambda entry: None,
    keep_repeats: Container[str] = (),
    sent_at: datetime | None = None,
) -> Report:
    """Store the entries that are new, and return a report.

    Each transaction leaves whole runs in ranked groups, so calling it again completes an interrupted call.
    A dry run passes `on_new` each entry that would be stored. In the lineages of `keep_repeats`, figures that are
    already stored under another date are stored again, which a correction of that date needs. `sent_at` orders
    undated revisions.
    """
    report, sources, files_read = Report(), set(), set()
    revised: dict[tuple[object, ...], Entry] = {}  # one entry for each thing that is said of a project's revision
    dry_selection = _Selection(keep_repeats)  # a dry run stores nothing, so it remembers the earlier batches itself
    for batch in batches(entries, BATCH_SIZE):
        known = _known_digests(batch)
        candidates = [_Candidate.of(entry) for entry in batch if entry.run.digest not in known]
        report.unchanged += len(batch) - len(candidates)
        if dry_run:
            for candidate in dry_selection.take(candidates, report):
                on_new(candidate.entry)
        elif candidates:
            files = write_artifacts(content for item in candidates for content in item.entry.artifacts.values())
            with public_write():
                selection = _Selection(keep_repeats)
                if new := selection.take(candidates, report):
                    _store(new, selection.lineages.successors, files, sent_at or timezone.now())
                    files_read |= {candidate.entry.origin.digest for candidate in new}
                else:
                    transaction.set_rollback(True)  # nothing changed, so cached pages stay
        sources |= {entry.origin.source for entry in batch}
        revised |= {_said_of_revision(entry): entry for entry in batch if entry.facts.revision and not dry_run}
        if advance:
            advance(len(batch))
    has_verdicts = _settle(revised.values(), sent_at or timezone.now(), advance)
    if not dry_run:
        choose_rivals(Source.objects.filter(slug__in=sources).values_list("pk", flat=True))
    if report.created and not dry_run:
        for digests in batches(files_read):
            with public_write():
                tally_snapshots(Snapshot.objects.filter(source__slug__in=sources, digest__in=digests))
    if has_verdicts or (report.created and not dry_run):
        hooks.announce_news()
    return report


def _said_of_revision(entry: Entry) -> tuple[object, ...]:
    facts = entry.facts
    return entry.origin.source, facts.machine, facts.revision, facts.branch, facts.allows_missing


def _settle(entries: Iterable[Entry], sent_at: datetime, advance: Callable[[int], None] | None) -> bool:
    """Judge each entry's revision, in a transaction of its own. Return whether any verdict was due."""
    has_verdicts = False
    for entry in entries:
        with public_write():
            source = Source.objects.filter(slug=entry.origin.source).first()
            if source and settle_revision(source.pk, entry, sent_at):
                has_verdicts = True
            else:
                transaction.set_rollback(True)
        if advance:
            advance(0)
    return has_verdicts


def _known_digests(entries: Iterable[Entry]) -> set[str]:
    found = (Run.objects.filter(digest__in=digests) for digests in batches(entry.run.digest for entry in entries))
    return {digest for runs in found for digest in runs.values_list("digest", flat=True)}


class _Selection:
    """Decides which candidates are new, and which run supersedes which."""

    def __init__(self, keep_repeats: Container[str]) -> None:
        self.keep_repeats = keep_repeats
        self.digests: set[str] = set()
        self.ids: set[UUID] = set()
        self.owners: dict[str, str | None] = {}
        self.lineages = Lineages()

    def take(self, candidates: list[_Candidate], report: Report) -> list[_Candidate]:
        """Count each candidate in the report, and return those to store."""
        entries = [candidate.entry for candidate in candidates]
        self.digests |= _known_digests(entries)  # again: another import may have added some
        self.ids.update(
            Run.objects.filter(uuid__in=[e.history.id for e in entries if e.history]).values_list("uuid", flat=True)
        )
        groups = ComparisonGroup.objects.filter(key__in={candidate.group_key for candidate in candidates})
        self.owners.update(groups.values_list("key", "source__slug"))
        self.lineages.load(candidate.lineage_key for candidate in candidates)
        new, superseded = [], len(self.lineages.successors)
        for candidate in candidates:
            entry = candidate.entry
            # An exported run has an id already, so it is kept even if its figures are stored under another id.
            repeats = not entry.history and self.lineages.holds(candidate.lineage_key, candidate.figures_key)
            if entry.run.digest in self.digests or (repeats and candidate.lineage_key not in self.keep_repeats):
                report.unchanged += 1
            elif reason := self._reason_to_skip(candidate):
                report.skipped.append(Skipped(entry.where, reason))
            else:
                self.digests.add(entry.run.digest)
                if entry.history:
                    self.ids.add(entry.history.id)
                self.lineages.add(candidate.lineage_key, candidate.figures_key, entry)
                new.append(candidate)
        report.created += len(new)
        report.superseded += len(self.lineages.successors) - superseded
        return new

    def _reason_to_skip(self, candidate: _Candidate) -> str | None:
        """Return why the candidate cannot be stored, or None if it can."""
        if (history := candidate.entry.history) and history.id in self.ids:
            return f"its id {history.id} belongs to another run"
        owner = self.owners.setdefault(candidate.group_key, candidate.group_owner)
        if owner == candidate.group_owner:
            return None
        whose = f"belongs to the source {owner}" if owner else "is a strict exact one"
        return f"its comparison group {whose}; name your own source and machine in the protocol's notes"


def _store(
    candidates: list[_Candidate], successors: dict[str, str], files: dict[str, StoredFile], sent_at: datetime
) -> None:
    """Store the candidates with their parts and groups, and update everything that is derived from runs."""
    entries = [candidate.entry for candidate in candidates]
    details = {entry.origin.source: entry.origin.details for entry in entries}
    sources = {slug: source_for(slug, stated) for slug, stated in details.items()}
    snapshots = {origin: snapshot_for(sources[origin.source], origin) for origin in {entry.origin for entry in entries}}
    parts = store_parts(entries)
    for slug, source in sources.items():
        own = (entry for entry in entries if entry.origin.source == slug)
        register_artifacts(source, {digest: files[digest] for entry in own for digest in entry.artifacts})

    keys = {candidate.group_key for candidate in candidates}
    known = ComparisonGroup.objects.select_related(*GROUP_PARTS).in_bulk(keys, field_name="key")
    fresh: dict[str, tuple[ComparisonGroup, list[Run]]] = {}
    runs, copy_of = [], cache(run_copy)
    advised = advisories_on(entry.subject.definition.digest for entry in entries)
    for candidate, entry in zip(candidates, entries, strict=True):
        source, version, key = sources[entry.origin.source], parts.version.of(entry), candidate.group_key
        if key not in known and key not in fresh:
            fresh[key] = _new_group(candidate, source, parts, advised), []
        snapshot = snapshots[entry.origin]
        run = _new_run(candidate, snapshot_id=snapshot.pk, implementation_id=version.implementation_id)
        run.source, run.version, run.about = source, version, copy_of(version, snapshot)
        run.set_aside = reason_to_set_aside(run, entry.facts, known.get(key) or fresh[key][0])
        if source.kind in (SourceKind.MEMBER, SourceKind.PROJECT):
            run.hold_reason = run.hold_reason or reason_to_hold(observation_of(entry))
        runs.append(run)
        if key in fresh:
            fresh[key][1].append(run)

    moved = place_in_series(list(zip(entries, runs, strict=True)), sent_at)
    with rerank_after((group.pk for group in known.values()), recounts_outdated=False) as counts:
        _store_groups(list(fresh.values()), {source.pk: source for source in sources.values()}, counts)
        for candidate, run in zip(candidates, runs, strict=True):
            run.group = known.get(candidate.group_key) or fresh[candidate.group_key][0]
        insert_rows(runs)
    update_leaders(group.pk for group, _ in fresh.values() if group.family)
    extend_series(runs)
    if moved:
        recompute_series(Run.objects.filter(source__in=moved))
    index_runs(runs)
    for run in runs:
        if run.hold_reason:
            for tell in hooks.needs_moderator:
                tell(run.pk, f"It is held, unranked, until this case is decided. {run.hold_reason}")
    derive_levels(Run.objects.filter(pk__in=[run.pk for run in runs if run.samples_digest]))
    _supersede(successors)
    _restore_replacements(entries)


def as_if_published(entries: list[Entry], source: Source, snapshot: Snapshot) -> list[Run]:
    """Return the runs that `publish` would store, with negative ids, and write nothing.

    The entries must make up whole groups that are new.
    """
    parts, groups, runs = unstored_parts(entries), dict[str, ComparisonGroup](), []
    advised = advisories_on(entry.subject.definition.digest for entry in entries)
    for candidate in map(_Candidate.of, entries):
        key, version = candidate.group_key, parts.version.of(candidate.entry)
        if key not in groups:
            groups[key] = _new_group(candidate, source, parts, advised)
            groups[key].pk = -int(key[-12:], 16)
        run = _new_run(
            candidate, id=-int(candidate.entry.run.digest[-12:], 16), implementation_id=version.implementation_id
        )
        run.source, run.version, run.group, run.about = source, version, groups[key], run_copy(version, snapshot)
        run.set_aside = reason_to_set_aside(run, candidate.entry.facts, run.group)
        run.group.unstored_runs = [*run.group.unstored_runs, run]
        runs.append(run)
    _rank_new([(group, group.unstored_runs) for group in groups.values()], {source.pk: source})
    return runs


def _new_group(candidate: _Candidate, source: Source, parts: StoredParts, advised: Container[str]) -> ComparisonGroup:
    entry = candidate.entry
    rows = {name: part.of(entry) for name, part in vars(parts).items() if name != "version"}
    owner = source.pk if candidate.group_owner else None
    group = ComparisonGroup(key=candidate.group_key, source_id=owner, **rows, **group_description(entry))
    vars(group).update(group_copies(group))
    group.is_advised = entry.subject.definition.digest in advised
    return group


def _rank_new(fresh: Sequence[tuple[ComparisonGroup, Sequence[Run]]], sources: dict[int, Source]) -> None:
    """Set the ranks and sizes of new groups and their runs, in memory."""
    for group, runs in fresh:
        places, (group.size, group.run_count, group.is_contested) = rank_runs(group, runs, sources)
        for run, place in zip(runs, places, strict=True):
            run.rank, run.verdict, run.record_on, run.broke_record = place


def _store_groups(fresh: list[tuple[ComparisonGroup, list[Run]]], sources: dict[int, Source], counts: Counts) -> None:
    """Rank, count and insert new groups. Ranking them before the insert avoids writing each row twice."""
    _rank_new(fresh, sources)
    for group, runs in fresh:
        counts.add(group, runs, sources)
    insert_rows([group for group, _ in fresh])


def _new_run(candidate: _Candidate, **parts: Any) -> Run:
    """Build the unsaved `Run` for a candidate."""
    entry, spec = candidate.entry, candidate.entry.run.spec
    manifests = {"run": entry.run, "protocol": entry.protocol, "environment": entry.environment}
    run = new_row(
        Run,
        uuid=uuid4(),  # not version 7: pages show an id's first digits, which a whole batch would share
        digest=entry.run.digest,
        canonical=entry.run.canonical.decode(),
        metadata=json.dumps({name: part.metadata.as_json() for name, part in manifests.items()}, ensure_ascii=False),
        facts=entry.facts.stored(),
        status=spec.status,
        evidence=EvidenceLevel.REPORTED,
        observed_at=spec.observed,
        published_at=timezone.now(),
        take_back_reason=entry.history.take_back_reason if entry.history else "",
        lineage_key=candidate.lineage_key,
        figures_key=candidate.figures_key,
        **figure_columns(spec, entry.facts),
        **parts,
    )
    if history := entry.history:
        run.uuid, run.published_at = history.id, history.published_at
        run.retracted_at, run.retraction_reason = history.retracted_at, history.retraction_reason
        run.dispute_reason, run.hold_reason = history.dispute_reason, history.hold_reason
    if (samples := spec.artifacts().get("raw_samples")) and samples.digest in entry.artifacts:
        run.samples_digest = samples.digest
    return run


def figure_columns(spec: RunSpec, facts: RunFacts) -> dict[str, Any]:
    """Return the columns that are copied from a run's manifest for ranking."""
    primary = primary_measurement(spec)
    low, high = value_range(spec, primary, facts.rounding_step) if primary else (None, None)
    if primary and facts.point and facts.point.margin_percent is not None:
        low, high = margin_range(primary.value, facts.point.margin_percent, facts.point.extra_ns)
    interval_low, interval_high = (primary and primary.interval) or (None, None)
    value = primary.value if primary else None
    peaks = (item.value for item in spec.measurements or [] if (item.metric, item.unit) == ("peak_memory", "bytes"))
    return {
        "value": value,
        "range_low": low,
        "range_high": high,
        "interval_low": interval_low,
        "interval_high": interval_high,
        "peak_memory": next(peaks, None),
    }


def _supersede(successors: dict[str, str]) -> None:
    """Mark runs as superseded. `successors` maps each one's digest to its successor's."""
    involved = Run.objects.only("digest", "group").in_bulk({*successors, *successors.values()}, field_name="digest")
    superseded = [involved[digest] for digest in successors]
    with rerank_after(run.group_id for run in superseded):
        for run in superseded:
            run.superseded_by = involved[successors[run.digest]]
        update_rows(superseded, "superseded_by_id")
        explain_supersessions(run.pk for run in superseded)
    link_predecessors(run.superseded_by_id for run in superseded)


def _restore_replacements(entries: list[Entry]) -> None:
    """Restore the replacements that an export states, where both runs are stored."""
    for link in {link for entry in entries if entry.history for link in entry.history.replacements}:
        runs = Run.objects.in_bulk([link.earlier, link.later], field_name="uuid")
        if len(runs) == 2:
            correct(runs[link.earlier], replaced_by_id=runs[link.later].pk, replacement_reason=link.reason)
