"""Builds a family's page: the answer, its curve, the GPUs side by side, and the other kinds that were timed."""

from collections.abc import Iterable
from dataclasses import replace

from pydantic import Field

from runs.evidence.families import FAMILIES
from runs.evidence.families.base import PASSES, PRECISIONS
from runs.replies.base import ApiModel
from runs.replies.kernels import FamilyAnswer, KernelKind, OnGpu
from runs.replies.values import Link, MissingSource
from runs.site.kernels.answers import answer_to
from runs.site.kernels.candidates import Kind
from runs.site.kernels.curves import RateCurve, curve_of
from runs.site.kernels.finder import Found
from runs.site.kernels.queries import FamilyQuery, family_named, gpus_named
from runs.site.kernels.questions import Question, gpu_link, kind_record
from runs.site.sources.missing import missing_sources
from runs.text.wording import dotted


class OtherKind(OnGpu):
    kind: KernelKind


class SizeField(ApiModel):
    name: str
    label: str
    least: int
    value: int | None


class Choices(ApiModel):
    """What the family was timed with, at any size, and what was chosen."""

    gpus: list[Link]
    dtypes: dict[str, str]
    dtype: str
    passes: dict[str, str]
    variants: dict[str, str]
    bounds: dict[str, str]
    sizes: list[SizeField]


class FamilyPage(FamilyAnswer):
    about: str
    curve: RateCurve | None
    unmeasured_gpus: list[Link] = Field(description="Those with timings of this kind only at other sizes.")
    other_kinds: list[OtherKind] = Field(description="The best known in each other type, pass, variant and bound.")
    choices: Choices
    missing_sources: list[MissingSource]

    @property
    def is_bound_by_links(self) -> bool:
        return FAMILIES[self.slug].usual_bound == "links"

    @property
    def subtitle(self) -> str:
        """Return the kind that is shown and the sizes that were asked for, in words."""
        family = FAMILIES[self.slug]
        if self.is_one_size:
            sizes = family.label({"q_len": 1, "causal": 1} | self.sizes)
        else:
            stated = (size for size in self.choices.sizes if size.value is not None)
            sizes = ", ".join(f"{size.name} = {size.value:,}" for size in stated)
        return dotted([self.kind.label if self.kind else None, sizes])


def family_page(family: str, query: FamilyQuery) -> FamilyPage:
    question = Question(family_named(family), query)
    answer = answer_to(question)
    gpus = answer.gpus
    charted = next((row for row in question.rows if answer.gpu or row.gpu.exact_name == gpus[0].best.gpu), None)
    listed = {one.best.gpu_slug for one in gpus}
    is_every_gpu = len(gpus) > 1 and (question.gpu or not question.wanted.gpus)
    elsewhere = _gpu_links(question.of_kind(question.at_any_size)) if is_every_gpu else []
    return FamilyPage(
        **dict(answer),
        about=question.family.about,
        curve=curve_of(question, charted) if charted else None,
        unmeasured_gpus=[link for link in elsewhere if link.slug not in listed],
        other_kinds=_other_kinds(question),
        choices=_choices(question),
        missing_sources=missing_sources(),
    )


def _other_kinds(question: Question) -> list[OtherKind]:
    """Return the fastest of each other kind, at the asked sizes, on the asked GPUs."""
    wanted, family = question.wanted, question.family
    if question.is_broad or (wanted.sizes and any(wanted.kind)):  # the files would have to be read again
        return []
    at_these_sizes = (
        question.finder.leaders(replace(wanted, kind=Kind(), detail="")) if any(wanted.kind) else question.leaders
    )
    best: dict[Kind, Found] = {}
    for one in sorted(at_these_sizes, key=question.speed, reverse=True):
        if not one.is_doubted and question.kind_of(one) != question.kind:
            best.setdefault(question.kind_of(one), one)
    described = question.finder.describe(best.values())
    return [
        OtherKind(
            kind=kind_record(family, kind),
            url=question.link(**question.parameters_of(kind)),
            best=described[best[kind]].result(family),
        )
        for kind in sorted(best, key=lambda kind: kind.preference(family))
        if best[kind] in described
    ]


def _gpu_links(found: Iterable[Found]) -> list[Link]:
    return sorted(map(gpu_link, {one.gpu for one in found}), key=lambda link: link.name)


def _choices(question: Question) -> Choices:
    family, kinds = question.family, {one.kind for one in question.at_any_size} | {question.wanted.kind}
    gpus = {one.gpu for one in question.at_any_size} | {*filter(None, [question.gpu])}
    gpus |= {*gpus_named("against", question.query.against)[:1]}
    return Choices(
        gpus=sorted(map(gpu_link, gpus), key=lambda link: link.name),
        dtypes={name: name for name in PRECISIONS if any(kind.dtype == name for kind in kinds)},
        dtype=question.wanted.kind.dtype,
        passes={name: label for name, label in PASSES.items() if any(kind.timed_pass == name for kind in kinds)},
        variants={name: label or name for name, label in family.variants.items()},
        bounds={name: name for name in sorted({kind.bound for kind in kinds} - {""})},
        sizes=[
            SizeField(
                name=name,
                label=label,
                least=int(name not in ("causal", "window")),
                value=question.query.sizes.get(name),
            )
            for name, label in family.sizes.items()
        ],
    )
