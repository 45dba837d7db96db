"""Keeps the sets' stored scores and files up to date. Call these inside the write that changes their runs."""

from collections.abc import Iterable

from django.db.models import QuerySet
from pydantic_core import to_json

from runs.site.batches import batches
from runs.site.catalog.summaries import ROWS
from runs.site.models import BoardEntry, Export, Run, SetMember, SetVersion
from runs.site.sets.collected import CollectedRun, collect, collect_by_digest
from runs.site.sets.scoring import score_set
from runs.site.sets.stand_ins import predecessors, stand_ins


def scored_runs(runs: QuerySet[Run]) -> dict[str, CollectedRun]:
    """Return the public ones of these runs by digest, with a stand-in for each that has one."""
    return with_stand_ins(collect(ROWS.filter(pk__in=runs)), runs)


def with_stand_ins(collected: Iterable[CollectedRun], runs: QuerySet[Run]) -> dict[str, CollectedRun]:
    """The same, for runs that are collected already."""
    found = {run.digest: run for run in collected}
    successors = stand_ins(runs)
    standing_in = {run.digest: run for run in collect_by_digest(successors.values())}
    return found | {digest: standing_in[other] for digest, other in successors.items() if other in standing_in}


def compute_entries(version: SetVersion) -> tuple[list[BoardEntry], list[str]]:
    """Score a version from its runs as they are now. Return its unsaved entries, and why any other is not scored."""
    scores = score_set(version.manifest.spec, scored_runs(version.runs), version.seed)
    entries = [
        BoardEntry(
            version=version,
            key=entry.id,
            gpu_slug=entry.gpu_slug,
            gpu_name=entry.gpu,
            level=entry.level,
            summary=entry.model_dump_json(),
            problems=to_json(problems).decode(),
        )
        for entry, problems in scores.scored
    ]
    return entries, scores.unscored


def rescore(versions: Iterable[SetVersion]) -> None:
    for version in versions:
        entries, version.unscored = compute_entries(version)
        version.entries.all().delete()
        BoardEntry.objects.bulk_create(entries)
        version.save(update_fields=["unscored"])


def rescore_holding(**runs: object) -> None:
    """Rescore the sets that score a KernelBench run with these fields. With no fields, rescore every scored set."""
    members = SetMember.objects.filter(run__group__operation_label__startswith="KernelBench")
    versions = set(members.filter(**{f"run__{name}": value for name, value in runs.items()}).values_list("version"))
    # A stand-in may be in another group or source than the run that a set holds.
    for some in batches(predecessors(Run.objects.filter(**runs))):
        versions.update(members.filter(run__in=some).values_list("version"))
    if versions:
        rescore(SetVersion.objects.filter(pk__in=[pk for (pk,) in versions]).select_related("result_set"))


def rescore_groups(group_ids: Iterable[int]) -> None:
    """Rescore the sets that hold a run of these groups, and retire their stored files."""
    for ids in batches(group_ids, 10_000):
        rescore_holding(group__in=ids)
        retire_set_files(group__in=ids)


def retire_set_files(**runs: object) -> None:
    """Retire the stored files of the sets that hold a run with these fields."""
    if (stored := Export.objects.of_sets()).exists():
        members = SetMember.objects.filter(**{f"run__{name}": value for name, value in runs.items()})
        stored.filter(version__in=members.values("version")).retire()
