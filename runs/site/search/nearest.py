"""Finds the nearest measured sizes, smaller and larger, when nobody measured the size asked for."""

from collections import Counter, defaultdict
from itertools import zip_longest

from runs.importers.sizes import Sizes
from runs.site.search.candidates import Candidate
from runs.site.search.wanted import SizeGap, Wanted, combined_gap

OPERATIONS_SHOWN = 2
GROUPS_A_SIDE = 3


def side_of(gap: SizeGap) -> str:
    if gap.direction < 0:
        return "smaller"
    return "larger" if gap.direction > 0 else "other"


def nearest(others: list[Candidate], wanted: list[Wanted]) -> list[tuple[Candidate, SizeGap]]:
    """Return the groups nearest to the wanted sizes, each with how it differs.

    `others` match the rest of the query, best first. An operation that was timed on both sides comes first.
    """
    stated = {text: Sizes.read(text) for text in {row.sizes for row in others}}
    timed_at = {(row.operation_slug, *axis) for row in others for axis in stated[row.sizes].axes.items()}
    varying = defaultdict(set)
    for (operation, name), count in Counter(axis[:2] for axis in timed_at).items():
        if count > 1:
            varying[operation].add(name)
    by_operation: dict[str, dict[str, list[tuple[Candidate, SizeGap]]]] = {}
    for row in others:
        sizes = stated[row.sizes]
        gaps = [item.gap(sizes, varying[row.operation_slug]) for item in wanted if not item.matches(sizes)]
        if row.size and gaps and all(gaps):
            gap = combined_gap([gap for gap in gaps if gap])
            by_operation.setdefault(row.operation_slug, defaultdict(list))[side_of(gap)].append((row, gap))
    found = []
    for sides in sorted(by_operation.values(), key=lambda sides: len(sides) < 2)[:OPERATIONS_SHOWN]:
        least = {side: min(gap.distance for _, gap in pairs) for side, pairs in sides.items()}
        closest = [
            [pair for pair in sides[side] if pair[1].distance == least[side]]
            for side in sorted(sorted(least, reverse=True), key=least.__getitem__)
        ]
        found += [pair for pairs in zip_longest(*closest) for pair in pairs if pair][: 2 * GROUPS_A_SIDE]
    return found


def axis_names(others: list[Candidate]) -> list[str]:
    """Return a few of the groups' axis names, for a hint."""
    return list(dict.fromkeys(name for row in others[:200] for name in Sizes.read(row.sizes).axes))[:12]
