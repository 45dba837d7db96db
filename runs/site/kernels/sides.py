"""Sets GPUs side by side: the best known on each, or two of them at the sizes that both were timed at."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from runs.evidence.gpus import KnownGpu
from runs.evidence.ranking import RankCandidate, too_close_to_call
from runs.replies.kernels import Against, OnGpu
from runs.site.kernels.candidates import Described
from runs.site.kernels.finder import Found
from runs.site.kernels.queries import gpus_named
from runs.site.kernels.questions import Question, gpu_link


def side_by_side(question: Question) -> list[OnGpu]:
    """Return the best known on each GPU, the fastest first."""
    best: dict[KnownGpu, Found] = {}
    for one in question.of_kind(question.everywhere if question.gpu else question.leaders):
        if not one.is_doubted:
            best.setdefault(one.gpu, one)
    fastest_first = sorted(best.values(), key=question.speed, reverse=True)
    results = [row.result(question.family) for row in question.finder.describe(fastest_first).values()]
    kind = question.parameters_of(question.kind) if question.kind else {}
    return [OnGpu(url=question.link(gpu=one.gpu_slug, **kind), best=one) for one in results]


def against(question: Question) -> Against:
    """Return the second GPU's best, and both at the shared size whose ratio of times is the median."""
    sides = (question.wanted.gpus, gpus_named("against", question.query.against))
    wanted = replace(question.wanted, kind=question.kind or question.wanted.kind)

    def best_of(gpus: Sequence[KnownGpu], found: Iterable[Found]) -> list[Described]:
        sound = [one for one in found if not one.is_doubted and one.gpu in gpus]
        return list(question.finder.describe(sound[:1]).values())

    best = best_of(sides[1], question.finder.leaders(replace(wanted, gpus=sides[1])))
    shared = question.finder.shared_sizes(wanted, sides) if best and question.rows else []
    if question.is_one_size:  # it may have been timed both with block scales and without
        shared = sorted(shared, key=lambda one: bool(one.has_blocks))[:1]
    pair: list[Described] = []
    if shared:
        middle = shared[len(shared) // 2]
        there = replace(wanted, gpus=(*sides[0], *sides[1]), sizes=middle.sizes, kind=wanted.kind._replace(bound=""))
        found = [one for one in question.finder.leaders(there) if middle.has_blocks in (None, one.has_blocks)]
        pair = [row for gpus in sides for row in best_of(gpus, found)]
    tenth = len(shared) // 10
    return Against(
        gpu=gpu_link(sides[1][0]),
        best=best[0].result(question.family) if best else None,
        same_size=[row.result(question.family) for row in pair],
        label=question.family.label(pair[0].work.sizes) if pair else None,
        is_tie=len(pair) == 2 and too_close_to_call(*(RankCandidate(row.digest, row.ns, row.range) for row in pair)),
        shared_sizes=len(shared),
        ratios=[shared[tenth].ratio, shared[-1 - tenth].ratio] if len(shared) > 1 else [],
    )
