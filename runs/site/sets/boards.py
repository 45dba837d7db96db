"""Keeps the sets' stored scores and files up to date. Call these inside the write that changes their runs."""

from collections.abc import Iterable

from pydantic_core import to_json

from runs.site.batches import batches
from runs.site.catalog.summaries import ROWS
from runs.site.models import BoardEntry, Export, SetMember, SetVersion
from runs.site.sets.collected import collect
from runs.site.sets.scoring import score_entries


def compute_entries(version: SetVersion) -> list[BoardEntry]:
    """Score a version from its runs as they are now, and return its unsaved entries."""
    runs = collect(ROWS.filter(collections__version=version))
    return [
        BoardEntry(
            version=version,
            key=entry.id,
            gpu_slug=entry.gpu_slug,
            gpu_name=entry.gpu,
            level=entry.level,
            summary=entry.model_dump_json(),
            problems=to_json(problems).decode(),
        )
        for entry, problems in score_entries(runs, f"{version.result_set.slug} {version.digest}")
    ]


def rescore(versions: Iterable[SetVersion]) -> None:
    for version in versions:
        version.entries.all().delete()
        BoardEntry.objects.bulk_create(compute_entries(version))


def rescore_holding(**runs: object) -> None:
    """Rescore the sets that hold a KernelBench run with these fields. With no fields, rescore every scored set."""
    members = SetMember.objects.filter(**{f"run__{name}": value for name, value in runs.items()})
    scored = members.filter(run__group__operation_label__startswith="KernelBench")
    rescore(SetVersion.objects.filter(pk__in=scored.values("version")).select_related("result_set").defer("canonical"))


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
