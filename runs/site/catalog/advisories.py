"""Saves advisories, and marks the comparison groups that they apply to."""

from typing import Any

from django.db.models import Q

from kernelindex.accounts.models import User
from kernelindex.writes import public_write
from runs.importers.kernelbench.advisories import shipped_advisories
from runs.site.catalog.doubts import refresh_doubts
from runs.site.exports.files import retire_exports
from runs.site.models import Advisory, ComparisonGroup, Definition, Workload
from runs.site.sets.boards import rescore_holding
from runs.site.sources.editing import require_curator


@public_write()
def save_advisory(advisory: Advisory, curator: User | None = None) -> None:
    require_curator(curator)
    advisory.save()
    mark_advised()


def advised_groups() -> Q:
    """Return a filter for the groups whose problem has a shown advisory."""
    shown = Advisory.objects.filter(is_shown=True)
    versions = Definition.objects.filter(
        Q(digest__in=shown.values("definition_digest"))
        | Q(operation__in=shown.exclude(operation=None).values("operation"))
    )
    return Q(workload__in=Workload.objects.filter(definition__in=versions))


def mark_advised() -> None:
    """Bring every group's `is_advised` up to date, then refresh the doubts, scores and exports that depend on it."""
    freed = ComparisonGroup.objects.filter(~advised_groups(), is_advised=True)
    advised = ComparisonGroup.objects.filter(advised_groups(), is_advised=False)
    group_ids = [*freed.values_list("pk", flat=True), *advised.values_list("pk", flat=True)]
    freed.update(is_advised=False)
    advised.update(is_advised=True)
    refresh_doubts(group_ids)
    rescore_holding()
    retire_exports()


def add_shipped_advisories(apps: Any = None, **signal: Any) -> None:
    """Store the advisories that ship with the code and are missing here.

    It runs after each migration. One that a curator has edited or hidden is left as it is.
    """
    present = set(Advisory.objects.values_list("shipped_as", flat=True))
    if missing := {digest: advisory for digest, advisory in shipped_advisories().items() if digest not in present}:
        with public_write():
            for digest, advisory in missing.items():
                Advisory.objects.create(definition_digest=digest, shipped_as=digest, **advisory._asdict())
            mark_advised()
