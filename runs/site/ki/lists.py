"""The kernelindex.com-compatible lists, comparison of runs, and implementation with its code."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Literal

from django.db.models import Count, Exists, Max, OuterRef, QuerySet, Sum
from django.utils import timezone
from pydantic import Field

from kernelindex.api.paging import PageQuery, WordsQuery
from runs.evidence.levels import EvidenceLevel
from runs.evidence.ranking import Profile
from runs.importers.facts import DefinitionFacts
from runs.manifests.references import reference_in
from runs.refusals import NotFound, Withdrawn
from runs.replies.base import ApiModel, Filter, Moment
from runs.replies.run import PrimaryMeasurement
from runs.replies.values import Link
from runs.site.batches import batches
from runs.site.browse.code import stored_code
from runs.site.browse.comparisons import MAX_RUNS, comparison
from runs.site.browse.profiles import ImplementationProfile, implementation_profile
from runs.site.browse.run_records import whole_record
from runs.site.catalog.family_counts import stored_family_counts
from runs.site.catalog.queries import public_run
from runs.site.ki.resolve import KiInput
from runs.site.ki.rows import POLICY_VERSION, RUNS, KiReply, operation_of
from runs.site.models import (
    ComparisonGroup,
    Definition,
    Gpu,
    ImplementationVersion,
    Operation,
    OperationFamilyCount,
    Run,
    RunCount,
    Snapshot,
    WordCount,
)
from runs.site.models.words import WordKind

HERO_GPUS, HERO_FAMILIES = 6, 12
MAX_FAMILIES_READ = 1000
_GROUPS = ComparisonGroup.objects.public()


class KiModel(ApiModel):
    model: str
    operations: int


class KiModels(KiReply):
    serving: list[dict[str, str]] = Field([], description="This site holds no serving runs.")
    kernel: list[KiModel]


def _models_of(definitions: QuerySet[Definition]) -> defaultdict[int, set[str]]:
    """Return, by operation id, the names of the ML models that these definitions are tagged with.

    Only definitions that have a public group count.
    """
    tagged = definitions.filter(
        Exists(_GROUPS.filter(workload__definition=OuterRef("pk"))), facts__contains='"models":'
    )
    found: defaultdict[int, set[str]] = defaultdict(set)
    for operation, facts in tagged.values_list("operation", "facts"):
        found[operation].update(DefinitionFacts.model_validate_json(facts).models)
    return found


def models() -> KiModels:
    counted = Counter(name for names in _models_of(Definition.objects.all()).values() for name in names)
    return KiModels(kernel=[KiModel(model=name, operations=count) for name, count in sorted(counted.items())])


class KiOperationsQuery(PageQuery, KiInput):
    family: Filter | None = None
    tag: Filter | None = Field(None, description="As `model:NAME`.")


class KiOperation(Link):
    family: str
    tags: list[str]
    workloads: int
    runs: int


class KiOperations(KiReply):
    operations: list[KiOperation]
    next_cursor: str | None


def operations(query: KiOperationsQuery) -> KiOperations:
    listed = Operation.objects.filter(Exists(_GROUPS.filter(operation=OuterRef("pk"))))
    listed = listed.filter(family=query.family) if query.family else listed
    if query.tag:
        tagged = _models_of(Definition.objects.all()).items()
        listed = listed.filter(pk__in=[pk for pk, names in tagged if query.tag in (f"model:{name}" for name in names)])
    found, cursor = query.page(listed, "sort_key")
    sums = (
        _GROUPS.filter(operation__in=found)
        .values_list("operation")
        .annotate(Count("workload", distinct=True), Sum("run_count"))
    )
    counts = {pk: {"workloads": workloads, "runs": runs} for pk, workloads, runs in sums}
    names = _models_of(Definition.objects.filter(operation__in=found))
    rows = [
        KiOperation(
            name=one.name,
            slug=one.slug,
            family=one.family,
            tags=sorted(f"model:{name}" for name in names[one.pk]),
            **counts[one.pk],
        )
        for one in found
        if one.pk in counts
    ]
    return KiOperations(operations=rows, next_cursor=cursor)


class KiSource(ApiModel):
    slug: str
    kind: Literal["kernel"] = "kernel"
    runs: int = Field(description="The ranked ones.")
    indexed: int
    breadth: int
    hardware: int
    last_fetched: Moment | None


class KiSources(KiReply):
    sources: list[KiSource]


class KiFamily(ApiModel):
    family: str
    runs: list[int]
    total: int


class KiHero(ApiModel):
    gpus: list[str]
    rows: list[KiFamily]


class KiCoverage(KiSources):
    illustrative: Literal[False] = False
    hero: KiHero


def sources() -> KiSources:
    totals = RunCount.objects.public().totals().values_list("source__slug")
    counted = totals.annotate(Sum("ranked"), Sum("runs"), Count("gpu", distinct=True)).order_by("source__slug")
    breadth = dict(WordCount.objects.filter(kind=WordKind.FROM_SOURCE).values_list("text", "targets"))
    fetched = dict(Snapshot.objects.values_list("source__slug").annotate(Max("imported_at")))
    return KiSources(
        sources=[
            KiSource(
                slug=slug,
                runs=ranked,
                indexed=runs,
                breadth=breadth.get(slug, 0),
                hardware=gpus,
                last_fetched=fetched.get(slug),
            )
            for slug, ranked, runs, gpus in counted
        ]
    )


def coverage() -> KiCoverage:
    """Return the sources, and a table of ranked runs for the GPUs and operation families that have the most."""
    by_gpu = (
        RunCount.objects.public().totals().values_list("gpu").annotate(total=Sum("ranked")).order_by("-total", "gpu")
    )
    ids = [pk for pk, _ in by_gpu[:HERO_GPUS]]
    gpus = Gpu.objects.in_bulk(ids)
    hero = KiHero(gpus=[gpus[pk].name for pk in ids], rows=_fullest_families(ids))
    return KiCoverage(sources=sources().sources, hero=hero)


def _fullest_families(gpu_ids: list[int]) -> list[KiFamily]:
    """Return the families with the most ranked runs on these GPUs. They are read by their number on all GPUs."""
    totals = OperationFamilyCount.objects.filter(gpu=None).order_by("-ranked", "family").values_list("family", "ranked")
    rows: list[KiFamily] = []
    for some in batches(totals[:MAX_FAMILIES_READ], 4 * HERO_FAMILIES):
        if len(rows) == HERO_FAMILIES and rows[-1].total >= some[0][1]:
            break
        counts = stored_family_counts(family__in=[name for name, _ in some])
        cells = {name: [counts[name, pk] for pk in gpu_ids] for name, _ in some}
        rows += [KiFamily(family=name, runs=runs, total=sum(runs)) for name, runs in cells.items() if any(runs)]
        rows = sorted(rows, key=lambda row: (-row.total, row.family))[:HERO_FAMILIES]
    return rows


class KiCompareRequest(KiInput):
    runs: list[Filter] = Field(min_length=2, max_length=MAX_RUNS)


class KiField(ApiModel):
    field: str
    material: bool = True
    differs: bool = True
    values: list[str]


class KiComparedRun(ApiModel):
    run_id: str
    digest: str
    implementation: Link
    operation: Link
    hardware: str
    primary: PrimaryMeasurement | None
    evidence: EvidenceLevel
    rank: int | None = Field(description="In their group, if they are all of one.")
    caveats: list[str]


class KiComparison(ApiModel):
    illustrative: Literal[False] = False
    policy_version: str = POLICY_VERSION
    comparable: bool = False
    explanation: str = "Fewer than two of these are different public runs here."
    profile: Profile | None = None
    comparison_key: str | None = None
    first_material_mismatch: str | None = None
    missing_ids: list[str]
    fields: list[KiField] = Field([], description="Those that differ.")
    runs: list[KiComparedRun] = []


def _run_named(text: str) -> Run | None:
    """Return the public run with this id, digest or URL, or None."""
    with suppress(NotFound, Withdrawn):
        return public_run(reference) if (reference := reference_in(text)) else None
    return None


def compare(body: KiCompareRequest) -> KiComparison:
    named = {text: _run_named(text) for text in body.runs}
    runs = {run.digest: run for run in named.values() if run}
    reply = KiComparison(missing_ids=[text for text, run in named.items() if run is None])
    if len(runs) < 2:
        return reply
    found, group = comparison(list(runs.values()), timezone.now().date()), next(iter(runs.values())).group
    reply.comparable, reply.explanation = found.comparable, " ".join([found.summary, *found.cautions])
    reply.profile, reply.comparison_key = (group.profile, group.key) if found.comparable else (None, None)
    reply.fields = [KiField(field=one.field, values=one.values) for one in found.differences]
    reply.first_material_mismatch = next((one.field for one in reply.fields), None)
    reply.runs = [
        KiComparedRun(
            run_id=str(one.id),
            digest=one.digest,
            implementation=Link(name=one.implementation, slug=one.implementation_slug),
            operation=operation_of(runs[one.digest]),
            hardware=runs[one.digest].group.copy.gpu_name,
            primary=one.primary,
            evidence=one.evidence,
            rank=one.rank if found.comparable else None,
            caveats=list(map(str, one.cautions)),
        )
        for one in found.runs
    ]
    return reply


class KiImplementationQuery(WordsQuery, KiInput):
    include: Literal["source"] | None = None


class KiSourceCode(ApiModel):
    digest: str
    run_id: str
    content: str | None = Field(description="With `include=source`.")


class KiImplementation(ImplementationProfile):
    source_code: KiSourceCode | None = Field(description="Of its newest run that names its code, if that is held here.")


def implementation(slug: str, query: KiImplementationQuery) -> KiImplementation:
    """Return an implementation with its source code. `slug` may also be the digest of one of its versions."""
    is_digest = slug.startswith("sha256:")
    versions = ImplementationVersion.objects.filter(**{"digest" if is_digest else "implementation__slug": slug})
    first = RUNS.filter(version__in=versions).first() if is_digest else None
    profile = implementation_profile(first.copy.implementation_slug if first else slug, query)
    today = timezone.now().date()
    with_code = versions.exclude(code_digest="")
    newest = RUNS.filter(version__in=with_code).order_by("pk").last() if with_code.exists() else None
    code = None
    if newest:
        for file in whole_record(newest, today, with_attestations=False).artifacts:
            if file.role == "source_code":
                content = stored_code(file.digest) if query.include else None
                code = KiSourceCode(digest=file.digest, run_id=str(newest.uuid), content=content)
    return KiImplementation(**dict(profile), source_code=code)
