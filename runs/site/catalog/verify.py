"""Recomputes everything that is derived, and says where the tables disagree."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from operator import attrgetter
from typing import Any

from django.db.models import Q

from kernelindex.writes import snapshot
from runs.evidence.levels import EvidenceLevel
from runs.importers.facts import RunFacts
from runs.manifests import comparison_key, digest_of_bytes, parse_manifest
from runs.site.batches import batches, iterate_by_pk
from runs.site.catalog import outdated
from runs.site.catalog.advisories import advised_groups
from runs.site.catalog.artifacts import earned_levels
from runs.site.catalog.cautions import reason_to_set_aside
from runs.site.catalog.copies import GROUP_PARTS, group_copies, run_copy, runs_in
from runs.site.catalog.counts import COLUMNS, Counts, count_key_of
from runs.site.catalog.family_counts import stored_family_counts, true_family_counts
from runs.site.catalog.family_leaders import leaders_among, stored_leaders
from runs.site.catalog.known_parts import document_of
from runs.site.catalog.parts import operation_sort_key
from runs.site.catalog.publish import figure_columns
from runs.site.catalog.ranks import find_rank_changes
from runs.site.kernels.overview import best_known, stored_overview
from runs.site.models import (
    Artifact,
    BoardEntry,
    ComparisonGroup,
    Definition,
    Environment,
    ImplementationVersion,
    Operation,
    OutdatedCount,
    ProjectRevision,
    Protocol,
    Rerun,
    Run,
    RunCount,
    Series,
    SetVersion,
    Survey,
    SurveyLookups,
    SurveySnapshot,
    Word,
    WordCount,
    Workload,
)
from runs.site.models.runs import predecessor_id
from runs.site.projects.change_points import by_machine, change_points_of, counts_of
from runs.site.projects.placing import wrong_outdated_flags
from runs.site.projects.timeline import levels_after
from runs.site.search.index import postings_of, stored_near, true_word_counts
from runs.site.sets.boards import compute_entries
from runs.site.surveys.taking_in import is_intact, survey_leaders


def catalogue_faults(advance: Callable[[int], None]) -> Iterator[str]:
    """Yield a message for each stored value that differs from its recomputed one."""
    with snapshot():  # or a write between two reads would look like a fault
        for model in (Definition, Workload, ImplementationVersion, Protocol, Environment):
            for row in iterate_by_pk(model._default_manager.all()):
                yield from _digest_faults(row)
        for operation in iterate_by_pk(Operation.objects.all()):
            if operation.sort_key != operation_sort_key(operation.name, operation.slug):
                yield f"operation {operation.slug}: its place from A to Z is not its name's"
        counts = Counts()
        for groups in batches(iterate_by_pk(ComparisonGroup.objects.select_related(*GROUP_PARTS))):
            runs = runs_in(groups)
            for run in runs:
                yield from list(_digest_faults(run)) or _run_faults(run)
            with suppress(ValueError, KeyError, TypeError):  # a part's own fault has been reported
                yield from _copy_faults(groups, runs)
            yield from _rank_faults(groups, counts)
            advance(len(runs))
        yield from _count_faults(counts)
        yield from _family_faults()
        yield from _evidence_faults()
        yield from _set_faults()
        yield from _series_faults()
        yield from list(_survey_faults()) or _overview_faults()  # that is worked out from the surveys' files


def _survey_faults() -> Iterator[str]:
    for held in (*SurveySnapshot.objects.all(), *Survey.objects.all(), *SurveyLookups.objects.all()):
        if not is_intact(held):
            yield f"survey {held}: its file is missing or changed; sync its source again"
        elif isinstance(held, Survey) and not survey_leaders(held.grid, held.file.path).items() <= vars(held).items():
            yield f"survey {held}: its best known timings are not what its file gives"


def _overview_faults() -> Iterator[str]:
    if (stored := stored_overview()) and stored.model_dump() != best_known(None).model_dump():
        yield "the stored state of the art is not what the runs and surveys give"


def _copy_faults(groups: list[ComparisonGroup], runs: list[Run]) -> Iterator[str]:
    among = ComparisonGroup.objects.filter(pk__in=[group.pk for group in groups])
    advised = set(among.filter(advised_groups()).values_list("pk", flat=True))
    for group in groups:
        if not (group_copies(group) | {"is_advised": group.pk in advised}).items() <= vars(group).items():
            yield f"group {group.key}: its copy of its parts or advisories is wrong"
    predecessors = dict(Run.objects.filter(group__in=among).values_list("pk", predecessor_id()))
    for run in runs:
        expected = run_copy(run.version, run.snapshot), run.version.implementation_id, predecessors[run.pk]
        if (run.about, run.implementation_id, run.supersedes) != expected:
            yield f"run {run.digest}: its copy of its parts or its predecessor is wrong"
        if run.set_aside != reason_to_set_aside(run, RunFacts.model_validate_json(run.facts), run.group):
            yield f"run {run.digest}: whether it is in doubt is not what its checks and advisories give"
    postings = postings_of(runs)
    for text, kind, *_ in postings - dict(stored_near(postings)).keys():
        yield f"search index: it lacks the {kind} word “{text}”"


def _rank_faults(groups: list[ComparisonGroup], counts: Counts) -> Iterator[str]:
    past, row_of = Run.objects.filter(group__in=groups, is_outdated=True), attrgetter(*outdated.COLUMNS)
    stored = set(map(row_of, OutdatedCount.objects.filter(group__in=groups)))
    miscounted = {row[0] for row in stored ^ set(map(row_of, outdated.totals_of(past)))}
    yield from (f"group {one.key}: its count of outdated runs is wrong" for one in groups if one.pk in miscounted)
    changes = find_rank_changes([group.pk for group in groups], counts)
    wrong = Run.objects.filter(pk__in=[pk for ids in changes.runs.values() for pk in ids][:500])
    yield from (f"run {run.digest}: its rank or verdict is not what its group gives" for run in wrong)
    missized = ComparisonGroup.objects.filter(pk__in=[pk for ids in changes.groups.values() for pk in ids])
    yield from (f"group {group.key}: its size is not the number of its ranked runs" for group in missized)


def _count_faults(counts: Counts) -> Iterator[str]:
    counts.add_totals()
    for row in iterate_by_pk(RunCount.objects.all()):
        key = count_key_of(row)
        expected = counts.figures.pop(key, Counter())
        wrong = [name for name in COLUMNS if getattr(row, name) != expected[name]]
        if row.last_observed_at != counts.last_observed.get(key):
            wrong.append("last_observed_at")
        if wrong:
            yield f"counts of {row}: the runs give other figures for {', '.join(wrong)}"
    yield from (f"counts: there is no row for {key}" for key in counts.figures)
    stored = set(WordCount.objects.values_list("text", "kind", "targets"))
    for text, kind in {row[:2] for row in stored ^ set(true_word_counts(Word.objects.all()))}:
        yield f"search index: the count of the {kind} word “{text}” is wrong"


def _family_faults() -> Iterator[str]:
    for family in {family for (family, _), _ in stored_family_counts().items() ^ true_family_counts().items()}:
        yield f"counts: the ranked runs of the operations in “{family}” are miscounted"
    for key in {key for key, _ in stored_leaders().items() ^ leaders_among().items()}:
        yield f"family {key.family}: its stored leader on the {key.gpu} is not its best run"


def _evidence_faults() -> Iterator[str]:
    earned = Run.objects.filter(
        ~Q(evidence=EvidenceLevel.REPORTED, samples_digest="") | Q(pk__in=Rerun.objects.values("original"))
    )
    for runs in batches(iterate_by_pk(earned.only("digest", "evidence"))):
        levels = {pk: level for pk, level, _ in earned_levels(Run.objects.filter(pk__in=[run.pk for run in runs]))}
        wrong = (run for run in runs if run.evidence != levels[run.pk])
        yield from (f"run {run.digest}: its evidence level is not earned" for run in wrong)
    for artifact in iterate_by_pk(Artifact.objects.all()):
        try:
            with artifact.file.open() as stream:
                if digest_of_bytes(stream.read()) != artifact.digest:
                    yield f"artifact {artifact.digest}: its file has another digest"
        except OSError:
            yield f"artifact {artifact.digest}: its file is missing"


def _set_faults() -> Iterator[str]:
    def stored(entries: Iterable[BoardEntry]) -> list[tuple[str, str]]:
        return [(entry.summary, entry.problems) for entry in entries]

    for version in iterate_by_pk(SetVersion.objects.select_related("result_set")):
        held = set(version.runs.values_list("digest", flat=True))
        if version.manifest.digest != version.digest or not held <= set(version.manifest.spec.runs):
            yield f"set {version}: its manifest does not have its digest or its runs"
        entries, unscored = compute_entries(version)
        if (stored(version.entries.all()), version.unscored) != (stored(entries), unscored):
            yield f"set {version}: its scores are not what its runs give"


def _series_faults() -> Iterator[str]:
    wrong = wrong_outdated_flags(Series.objects.values_list("pk", flat=True), Run.objects.all())
    for run in Run.objects.filter(pk__in=[pk for rows in wrong.values() for pk, _ in rows][:500]):
        yield f"run {run.digest}: whether it is the newest of its series is wrong"
    change = attrgetter("series_id", "ratio", "status", "old_run_id")
    for timeline, revisions in by_machine(ProjectRevision.objects.filter(awaits_verdict=False)):
        for revision in revisions:
            verdict = timeline.judge(revision)
            points = set(map(change, change_points_of(timeline, revision, verdict)))
            is_counted = counts_of(revision, verdict).items() <= vars(revision).items()
            if points != set(map(change, revision.change_points.all())) or not is_counted:
                yield f"revision {revision}: its change points are not what its runs give"
            elif verdict.after != levels_after(revision.pk):
                yield f"revision {revision}: its baselines are not what its runs give"


def _parsed(row: Any) -> Any:
    return parse_manifest(document_of(row.canonical, {"name": "stored"}))


def _digest_faults(row: Any) -> Iterator[str]:
    try:
        digests = {digest_of_bytes(row.canonical.encode()), _parsed(row).digest}
    except (ValueError, TypeError):
        digests = set()
    if digests != {row.digest}:
        yield f"{row._meta.verbose_name} {row.digest}: its stored manifest does not have this digest"


def _run_faults(run: Run) -> Iterator[str]:
    group = run.group
    try:
        spec, workload = _parsed(run).spec, _parsed(group.workload).spec
    except (ValueError, TypeError):
        return  # the workload's own fault has been reported
    pairs = {
        "implementation": (spec.implementation_digest, run.version.digest),
        "workload": (spec.workload_digest, group.workload.digest),
        "operation": (workload.operation_spec_digest, group.workload.definition.digest),
        "protocol": (spec.protocol_digest, group.protocol.digest),
        "environment": (spec.environment_digest, group.environment.digest),
        "comparison key": (comparison_key(spec, workload), group.key),
        "status": (spec.status, run.status),
    }
    columns = figure_columns(spec, RunFacts.model_validate_json(run.facts))
    pairs |= {name: (value, getattr(run, name)) for name, value in columns.items()}
    for name, (expected, stored) in pairs.items():
        if expected != stored:
            yield f"run {run.digest}: its {name} is not its manifest's"
