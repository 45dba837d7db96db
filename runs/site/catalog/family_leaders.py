"""Maintains `FamilyLeader`."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import F, Q

from runs.site.batches import batches
from runs.site.catalog.overviews import retire_overview
from runs.site.models import FamilyLeader, Run

# A ranked run is current, and not in doubt.
SOUND = Q(rank__isnull=False, group__is_share_doubted=False, value__gte=F("group__limit_ns"))
SHARE = F("group__limit_ns") / F("value")
_KEY_OF_RUN = ("source_id", "group__family", "group__family_gpu", "group__family_kind")


class Key(NamedTuple):
    source_id: int
    family: str
    gpu: str
    kind: str


class Leader(NamedTuple):
    share: float
    run_id: int

    @property
    def order(self) -> tuple[float, int]:
        return -self.share, self.run_id


def leaders_among(**runs: object) -> dict[Key, Leader]:
    """Return the leaders among the runs with these fields, worked out from the runs themselves."""
    sound = Run.objects.filter(SOUND, value__gt=0, **runs).annotate(share=SHARE).order_by("share", "-pk")
    return {Key(*key): Leader(share, pk) for *key, share, pk in sound.values_list(*_KEY_OF_RUN, "share", "pk")}


def stored_leaders(**filters: object) -> dict[Key, Leader]:
    rows = FamilyLeader.objects.filter(**filters).values_list(*Key._fields, *Leader._fields)
    return {Key(*key): Leader(share, run_id) for *key, share, run_id in rows}


def update_leaders(group_ids: Iterable[int]) -> None:
    """Bring the leaders in line with these groups' runs, once those are ranked.

    A key's other runs are read only if its leader was in one of the groups, and no longer leads even there.
    """
    for ids in batches(group_ids):
        retire_overview()
        best = leaders_among(group__in=ids)
        for key, leader in stored_leaders(run__group__in=ids).items():
            if key not in best or leader.order < best[key].order:
                FamilyLeader.objects.filter(**key._asdict()).delete()
                best |= leaders_among(**dict(zip(_KEY_OF_RUN, key, strict=True)))
        stored = stored_leaders(source__in={key.source_id for key in best})
        for key, leader in best.items():
            if key not in stored:
                FamilyLeader.objects.create(**key._asdict(), **leader._asdict())
            elif leader.order < stored[key].order:
                FamilyLeader.objects.filter(**key._asdict()).update(**leader._asdict())
