"""Looks for a family's timings in the stored runs and the surveys together."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from runs.evidence.families.base import Family
from runs.evidence.gpus import KnownGpu
from runs.site.kernels import stored
from runs.site.kernels.candidates import Described, SharedSize, Wanted, highest_first
from runs.site.kernels.stored import StoredCandidate
from runs.site.kernels.surveyed import SurveyCandidate, Surveyed

Found = StoredCandidate | SurveyCandidate


class Finder:
    """It caches what it reads, so make one for each request."""

    def __init__(self, *families: Family, only: KnownGpu | None = None, best_only: bool = False) -> None:
        self.surveyed = Surveyed(families, only, best_only=best_only)
        self._described: dict[Found, Described] = {}

    def leaders(self, wanted: Wanted) -> list[Found]:
        """Return each implementation's best sound timing and best doubted one for each GPU and kind, highest first."""
        return highest_first([*stored.leaders(wanted), *self.surveyed.leaders(wanted)])

    def along(self, wanted: Wanted, size: str) -> list[Found]:
        """Return each implementation's best sound timing at each value of a size, highest first."""
        return highest_first([*stored.along(wanted, size), *self.surveyed.along(wanted, size)])

    def nearest(self, wanted: Wanted, limit: int) -> list[Found]:
        """Return the best sound timing at each of the measured sizes that are nearest to the wanted ones."""
        found: list[Found] = [
            *stored.at_each_size(wanted.without(*wanted.sizes)),
            *self.surveyed.nearest(wanted, limit),
        ]
        best: dict[tuple[int, ...], Found] = {}
        for one in sorted(found, key=lambda one: (wanted.distance(one.sizes), -one.share)):
            best.setdefault(tuple(one.sizes[name] for name in wanted.sizes), one)
        return list(best.values())[:limit]

    def shared_sizes(self, wanted: Wanted, sides: Sequence[Sequence[KnownGpu]]) -> list[SharedSize]:
        """Return the sizes at which both of two GPUs were timed, by surveys or else by stored runs, by their ratio."""
        if shared := self.surveyed.shared_sizes(wanted, sides):
            return shared
        first, second = (
            {one.sizes_text: one for one in stored.at_each_size(replace(wanted, gpus=tuple(gpus)))} for gpus in sides
        )
        both = sorted(first.keys() & second.keys())
        shared = [SharedSize(first[text].ns / second[text].ns, first[text].sizes) for text in both]
        return sorted(shared, key=lambda one: one.ratio)

    def describe(self, candidates: Iterable[Found]) -> dict[Found, Described]:
        """Return the candidates' descriptions, in their order. One that was withdrawn a moment ago is left out."""
        listed = list(candidates)
        new = [one for one in listed if one not in self._described]
        self._described.update(stored.describe([one for one in new if isinstance(one, StoredCandidate)]).items())
        self._described.update((one, one.describe()) for one in new if isinstance(one, SurveyCandidate))
        return {one: self._described[one] for one in listed if one in self._described}
