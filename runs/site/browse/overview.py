"""Builds the data for the home page."""

from django.db.models import Subquery, Sum
from pydantic import Field

from runs.evidence.families import FAMILIES
from runs.replies.base import ApiModel
from runs.replies.listings import GroupSummary
from runs.replies.run import RecentAttestation
from runs.site import hooks
from runs.site.browse.leaders import RecentRecord, standing_records
from runs.site.catalog.groups import group_summaries
from runs.site.kernels.overview import StateOfTheArt, state_of_the_art
from runs.site.models import ComparisonGroup, LanguageModel, RunCount, Survey, WordCount
from runs.site.models.words import WordKind
from runs.site.projects.pages import ProjectSummary, last_active_project
from runs.site.search.terms import read_terms
from runs.site.search.words import words_of
from runs.site.serving.related import FEATURED_MODEL, ModelStep, featured_step
from runs.site.sets.pages import ListedSet, newest_set

RECENT = 5
EXAMPLES = 3
USUAL_GPU = "H100 SXM"


class Home(ApiModel):
    runs: int
    timings: int = Field(description="In surveys, besides the runs.")
    groups: int
    operations: int
    gpus: int
    examples: list[str] = Field(description="Questions that search can answer here.")
    kernels: StateOfTheArt
    records: list[RecentRecord]
    attestations: list[RecentAttestation]
    project: ProjectSummary | None = Field(description="The one that posted last.")


class Overview(Home):
    model: ModelStep | None = Field(description="One step of one model, as an example.")
    group: GroupSummary | None = Field(description="That of the newest record, or else the newest.")
    result_set: ListedSet | None = Field(description="The newest.")


def home() -> Home:
    operations = Subquery(WordCount.objects.filter(kind=WordKind.ANYWHERE, text="").values("targets"))
    by_gpu = (
        RunCount.objects.public().totals().values("gpu").annotate(Sum("runs"), Sum("groups"), operations=operations)
    )
    records, kernels = standing_records(RECENT), state_of_the_art()
    return Home(
        runs=sum(row["runs__sum"] for row in by_gpu),
        timings=sum(Survey.objects.public().rows_by_source().values()),
        groups=sum(row["groups__sum"] for row in by_gpu),
        operations=next((row["operations"] or 0 for row in by_gpu), 0),
        gpus=len(by_gpu),
        examples=_questions(kernels, [record.group for record in records]),
        kernels=kernels,
        records=records,
        project=last_active_project(),
        attestations=[item for load in hooks.recent_attestations for item in load(RECENT)],
    )


def overview() -> Overview:
    """Return the home page's data, with an example of each other thing that the site holds."""
    page = home()
    newest = ComparisonGroup.objects.public().filter(size__gt=1).order_by("-pk").values_list("pk", flat=True)[:1]
    groups = [record.group for record in page.records] or list(group_summaries(list(newest)).values())
    return Overview(
        **dict(page),
        model=featured_step(),
        group=next(iter(groups), None),
        result_set=newest_set(),
    )


def _questions(kernels: StateOfTheArt, groups: list[GroupSummary]) -> list[str]:
    """Return three questions that this site can answer: of a family, of a model, of two GPUs, or else of groups."""
    best = {one.slug: one.best for one in kernels.families if one.best}
    questions = []
    if slug := next((slug for slug in ("attention", *best) if slug in best), None):
        gpu = min((one.gpu_name for one in best[slug]), key=lambda name: name != USUAL_GPU)
        questions.append(f"fastest {FAMILIES[slug].words[0]} on the {gpu}")
    if (
        "attention" in best
        and LanguageModel.objects.filter(slug=FEATURED_MODEL, source__may_redistribute=True).exists()
    ):
        questions.append("Llama 3.1 8B decode, batch 64, on one H100")
    if {"H200", "B200"} <= {one.gpu_name for one in best.get("gemm", ())}:
        questions.append("4096 × 4096 × 4096 matmul, H200 vs B200")
    return [*questions, *examples(groups)][:EXAMPLES]


def examples(groups: list[GroupSummary]) -> list[str]:
    """Return questions that find these groups, for the operations with the shortest names."""
    questions = []
    for group in sorted(groups, key=lambda group: len(group.operation.name)):
        name = " ".join(words_of(group.operation.name)[:6])
        is_plain = name and all(term.kind == "word" for term in read_terms(name))
        questions.append(f"how fast is {name}?" if is_plain else f"op:{group.operation.slug}")
    return list(dict.fromkeys(questions))[:EXAMPLES]
