"""Two implementations in the groups that have both, machine by machine."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

from pydantic import Field

from runs.replies.base import ApiModel
from runs.replies.values import Link
from runs.site.models import Source
from runs.text.wording import dotted


class Meeting(ApiModel):
    machine: str
    groups: int
    first_faster: int
    too_close: int
    second_faster: int
    geomean: float = Field(description="Of the second's value over the first's.")


class HeadToHead(ApiModel):
    first: Link
    second: Link
    machines: list[Meeting]


def head_to_head(source: Source, links: Mapping[int, Link]) -> HeadToHead | None:
    """Compare the source's two most often timed implementations, in the order that `links` has them.

    Return None if `links` lacks either, or if no group ranks both.
    """
    rivals = [key for key in links if key in source.rivals]
    if len(rivals) < 2:
        return None
    sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in source.counts.filter(implementation__in=rivals, meetings__gt=0).select_related("gpu"):
        totals = sums[dotted([row.gpu.name, row.setup])]
        if row.implementation_id == rivals[0]:
            totals.update(first=row.meetings_won)
        else:
            totals.update(second=row.meetings_won, groups=row.meetings, cost=row.log_cost)
    machines = [
        Meeting(
            machine=machine,
            groups=met["groups"],
            first_faster=met["first"],
            too_close=met["groups"] - met["first"] - met["second"],
            second_faster=met["second"],
            geomean=math.exp(met["cost"] / 1e9 / met["groups"]),  # `log_cost` is stored in billionths
        )
        for machine, met in sorted(sums.items())
    ]
    first, second = (Link(name=links[key].name, slug=links[key].slug) for key in rivals)
    return HeadToHead(first=first, second=second, machines=machines) if machines else None
