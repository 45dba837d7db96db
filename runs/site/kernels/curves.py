"""Builds a family's curve: each library's best rate along one size, under the hardware's limit."""

import math
from collections import defaultdict
from dataclasses import replace

from pydantic import Field

from runs.evidence.families.base import Computation
from runs.evidence.limits import limit_of
from runs.replies.base import ApiModel
from runs.replies.values import Link
from runs.site.catalog.addresses import family_path
from runs.site.kernels.candidates import Described
from runs.site.kernels.finder import Found
from runs.site.kernels.questions import Question, gpu_link
from runs.site.kernels.stored import StoredCandidate
from runs.site.surveys.timings import caveats_of

MAX_LIBRARIES = 8
MAX_SIZES = 30


class RatePoint(ApiModel):
    size: int
    url: str = Field(description="The family's page at this size.")
    limit: float = Field(description="The highest rate that the GPU allows for these timings.")
    rates: list[float | None] = Field(description="One for each of the curve's libraries.")


class RateCurve(ApiModel):
    gpu: Link
    along: str
    label: str
    unit: str
    is_one_workload: bool = Field(
        description="If not, each point is a library's best over the sizes that were not stated."
    )
    libraries: list[str]
    points: list[RatePoint]
    cautions: list[str]


def curve_of(question: Question, best: Described) -> RateCurve | None:
    """Return the curve through the best known timing, on its GPU, or None if it has only one size."""
    family, kind, along = question.family, question.kind, question.query.along or question.family.along
    assert kind
    # A prefill's two lengths move together.
    moving = ("q_len", "kv_len") if along in ("q_len", "kv_len") and kind.timed_pass != "decode" else (along,)
    bound = best.limit.bound if kind.bound and not question.is_one_size else ""
    wanted = replace(question.wanted.without(*moving), gpus=(best.gpu,), kind=kind._replace(bound=bound))
    found = _thinned(question.finder.along(wanted, along), along, best.work.sizes[along])
    stored = question.finder.describe(one for one in found if isinstance(one, StoredCandidate))
    is_compute = best.limit.bound == "compute"

    rates: dict[str, dict[int, float]] = defaultdict(dict)
    limits: dict[int, float] = defaultdict(float)
    cautions: dict[str, None] = {}
    for one in found:
        if (point := _point(one, stored)) is None:
            continue
        library, work, remarks = point
        limit, size = limit_of(work, one.gpu), work.sizes[along]
        assert limit
        if size not in rates[library]:
            most = work.flops / limit.ns / 1e3 if is_compute else work.bytes / limit.ns
            rates[library][size], limits[size] = most * one.share, max(most, limits[size])
            cautions |= dict.fromkeys(text if text.startswith(library) else f"{library}: {text}" for text in remarks)
    if len(limits) < 2:
        return None
    libraries = list(rates)[:MAX_LIBRARIES]
    asked = question.query.model_dump(exclude_defaults=True, exclude={"against", *moving})
    asked |= {"gpu": gpu_link(best.gpu).slug, "dtype": question.parameters_of(kind)["dtype"], "pass": kind.timed_pass}
    return RateCurve(
        gpu=gpu_link(best.gpu),
        along=along,
        label=family.sizes[along],
        unit="TFLOP/s" if is_compute else "GB/s",
        is_one_workload=question.is_one_size,
        libraries=libraries,
        points=[
            RatePoint(
                size=size,
                url=family_path(family, **asked, **_at(moving, along, size, question)),
                limit=limit,
                rates=[rates[library].get(size) for library in libraries],
            )
            for size, limit in sorted(limits.items())
        ],
        cautions=list(cautions),
    )


def _thinned(found: list[Found], along: str, kept: int) -> list[Found]:
    """Return the timings at all sizes if those are few. Otherwise keep one, and the roundest in each half octave."""
    sizes = {one.sizes[along] for one in found}
    if len(sizes) <= MAX_SIZES:
        return found
    roundest = {round(2 * math.log2(size or 1)): size for size in sorted(sizes, key=lambda size: (size & -size, size))}
    shown = {kept, *roundest.values()}
    return [one for one in found if one.sizes[along] in shown]


def _at(moving: tuple[str, ...], along: str, size: int, question: Question) -> dict[str, int]:
    """Return the sizes of a point's link. Both lengths are set only if both were asked for, and were equal."""
    asked = {question.wanted.sizes.get(name) for name in moving}
    return dict.fromkeys(moving if len(asked) == 1 and None not in asked else [along], size)


def _point(found: Found, stored: dict[Found, Described]) -> tuple[str, Computation, list[str]] | None:
    """Return a timing's library, work and cautions. A survey's needs no digest here, and is not described in full."""
    if isinstance(found, StoredCandidate):
        row = stored.get(found)
        return (row.kernel.library, row.work, [caution.text for caution in row.cautions]) if row else None
    ranker, timing = found.ranker, found.found.row
    caveats = caveats_of(ranker.grid.source, ranker.table, ranker.survey.device, timing)
    return timing.kernel.framework_name, found.work, list(caveats)
