"""Two implementations in the groups that have both, machine by machine."""

import math
from collections import defaultdict
from itertools import groupby
from statistics import fmean

from pydantic import Field

from kernelindex.api.shapes import Shape
from runs.evidence.ranking import Contender, too_close_to_call
from runs.models.runs import RunQuerySet
from runs.records.run import Link
from runs.rendering.text import dotted


class Meeting(Shape):
    machine: str
    groups: int
    first_faster: int
    too_close: int
    second_faster: int
    geomean: float = Field(description="Of the second's value over the first's.")


class HeadToHead(Shape):
    first: Link
    second: Link
    machines: list[Meeting]


def head_to_head(runs: RunQuerySet, first: Link, second: Link) -> HeadToHead | None:
    slug = "version__implementation__slug"
    rows = (
        runs.filter(**{f"{slug}__in": [first.slug, second.slug]}, rank__isnull=False, value__gt=0)
        .order_by("group", "-value")
        .values_list("group", "group__gpu__name", "group__setup", slug, "value", "range_low", "range_high")
    )
    outcomes = defaultdict(list)
    for (_, *machine), members in groupby(rows.iterator(), key=lambda row: row[:3]):
        best = {name: Contender(name, value, (low, high)) for *_, name, value, low, high in members}
        if len(best) == 2:
            one, other = best[first.slug], best[second.slug]
            outcomes[dotted(machine)].append((math.log(other.value / one.value), too_close_to_call(one, other)))
    machines = [
        Meeting(
            machine=machine,
            groups=len(pairs),
            first_faster=sum(ratio > 0 and not close for ratio, close in pairs),
            too_close=sum(close for _, close in pairs),
            second_faster=sum(ratio < 0 and not close for ratio, close in pairs),
            geomean=math.exp(fmean(ratio for ratio, _ in pairs)),
        )
        for machine, pairs in sorted(outcomes.items())
    ]
    names = {"first": first, "second": second}
    links = {role: Link(name=link.name, slug=link.slug) for role, link in names.items()}
    return HeadToHead(**links, machines=machines) if machines else None
