"""What the home page says."""

import re
from itertools import groupby

from django.db.models import Count, Min, Sum

from kernelindex.api.shapes import Shape
from runs import hooks
from runs.models import ComparisonGroup, Run
from runs.records.groups import GroupSummary, group_summaries
from runs.records.leaders import RecentRecord, recent_records
from runs.records.run import RecentAttestation
from runs.search.terms import PASSES, read_terms
from runs.search.words import words_of

RECENT = 5
EXAMPLES = 3


class Overview(Shape):
    runs: int
    groups: int
    operations: int
    gpus: int
    examples: list[str]
    records: list[RecentRecord]
    attestations: list[RecentAttestation]


def overview() -> Overview:
    groups = ComparisonGroup.objects.public()
    counts = groups.aggregate(
        groups=Count("pk"), operations=Count("operation", distinct=True), gpus=Count("gpu", distinct=True)
    )
    # One from each of the operations with the most ranked runs to show, and short names.
    fullest = groups.values("operation").annotate(weight=Sum("size"), first=Min("pk")).order_by("-weight", "operation")
    samples = group_summaries([row["first"] for row in fullest[: 5 * EXAMPLES]]).values()
    shortest = sorted(samples, key=lambda group: len(group.operation.name))[:EXAMPLES]
    recent = recent_records(10 * RECENT)  # a sweep sets many records at once, and one of them is enough here
    return Overview(
        **counts,
        runs=Run.objects.public().count(),
        examples=[_example(group, number) for number, group in enumerate(shortest)],
        records=[next(same) for _, same in groupby(recent, lambda record: record.group.operation.slug)][:RECENT],
        attestations=[item for load in hooks.recent_attestations for item in load(RECENT)],
    )


def _example(group: GroupSummary, number: int) -> str:
    name = " ".join(words_of(group.operation.name)[:6])
    if not name or any(term.kind != "word" for term in read_terms(name)):
        name = f"op:{group.operation.slug}"
    model = next((word for word in words_of(group.hardware.name) if re.fullmatch("[a-z]+[0-9]+[a-z]?", word)), None)
    gpu = model or f"gpu:{group.hardware.slug}"
    timed_pass = group.timed_pass if group.timed_pass in PASSES else None
    details = ([gpu, timed_pass], [f"gpu:{model or group.hardware.slug}"], [timed_pass])[number]
    return " ".join(filter(None, [name, *details]))
