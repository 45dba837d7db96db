"""Maintains `OperationFamilyCount`."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import Sum

from runs.site.batches import batches, insert_rows
from runs.site.models import ComparisonGroup, Operation, OperationFamilyCount

FamilyCounts = Counter[tuple[str, int | None]]  # by family and GPU id


def true_family_counts() -> FamilyCounts:
    """Return the counts as the groups themselves give them."""
    groups = ComparisonGroup.objects.public().filter(size__gt=0)
    return _with_totals(groups.values_list("operation__family", "gpu").annotate(Sum("size")))


def stored_family_counts(**filters: object) -> FamilyCounts:
    rows = OperationFamilyCount.objects.filter(**filters).values_list("family", "gpu", "ranked")
    return Counter({(family, gpu): ranked for family, gpu, ranked in rows})


def add_ranked_runs(changes: Counter[tuple[int, int]]) -> None:
    """Apply changes in the number of public ranked runs, which are given by operation id and GPU id."""
    for keys in batches(key for key, change in changes.items() if change):
        families = dict(Operation.objects.filter(pk__in={pk for pk, _ in keys}).values_list("pk", "family"))
        counts = stored_family_counts(family__in=families.values())
        if counts:
            OperationFamilyCount.objects.filter(family__in=families.values()).delete()
        counts.update(_with_totals((families[pk], gpu, changes[pk, gpu]) for pk, gpu in keys))
        _store(counts)


def recount_families() -> None:
    """Count everything again, after a source is withdrawn or restored."""
    OperationFamilyCount.objects.all().delete()
    _store(true_family_counts())


def _with_totals(rows: Iterable[tuple[str, int, int]]) -> FamilyCounts:
    counts: FamilyCounts = Counter()
    for family, gpu, ranked in rows:
        counts[family, gpu] += ranked
        counts[family, None] += ranked
    return counts


def _store(counts: FamilyCounts) -> None:
    insert_rows([OperationFamilyCount(family=name, gpu_id=gpu, ranked=n) for (name, gpu), n in counts.items() if n])
