"""Picks a family's timings from among the stored runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, Window
from django.db.models.functions import RowNumber

from runs.evidence.gpus import KnownGpu, only_variant
from runs.importers.facts import RunFacts
from runs.site.batches import batches
from runs.site.catalog.cautions import advisories_of, cautions_of
from runs.site.catalog.family_leaders import SHARE, SOUND
from runs.site.catalog.summaries import COLUMNS
from runs.site.kernels.candidates import Described, Kind, Wanted
from runs.site.kernels.mapping import benchmarks, sizes_in, sizes_text
from runs.site.models import FamilyLeader, Run
from runs.site.sources import own_harness
from runs.site.sources.benchmarks import KernelInfo
from runs.text.wording import short_revision

COMPILER = "torch.compile"
_LIGHT = (
    *("pk", "group__family", "group__family_kind", "group__family_gpu", "group__family_sizes"),
    *("value", "share", "is_sound"),
)
_GROUP = ("group__about", "group__metric", "group__is_advised", "group__key")


@dataclass(frozen=True)
class StoredCandidate:
    run_id: int
    family: str
    kind_text: str
    gpu_name: str
    sizes_text: str
    ns: float
    share: float
    is_sound: bool
    has_blocks = None  # not known without its description

    @cached_property
    def kind(self) -> Kind:
        return Kind(*self.kind_text.split())

    @property
    def gpu(self) -> KnownGpu:
        gpu = only_variant(self.gpu_name)
        assert gpu, "a group is in a family only on a known GPU"
        return gpu

    @property
    def is_doubted(self) -> bool:
        return not self.is_sound

    @cached_property
    def sizes(self) -> dict[str, int]:
        return sizes_in(self.sizes_text)


def _runs(wanted: Wanted | None) -> Any:
    """Return the current public runs that are wanted, or those of every family, with `share` and `is_sound`."""
    runs = Run.objects.public().current().filter(value__gt=0, group__limit_ns__isnull=False)
    if wanted:
        runs = runs.filter(group__family=wanted.family.slug)
        if wanted.gpus:
            runs = runs.filter(group__family_gpu__in=[gpu.exact_name for gpu in wanted.gpus])
        if wanted.source:
            runs = runs.filter(source__slug=wanted.source)
        for part in filter(None, wanted.kind):
            runs = runs.filter(group__family_kind__contains=f" {part} ")
        if wanted.detail:
            runs = runs.filter(group__about__contains=wanted.detail)
        for name, size in wanted.sizes.items():
            runs = runs.filter(group__family_sizes__contains=sizes_text({name: size}))
    return runs.annotate(share=SHARE, is_sound=ExpressionWrapper(SOUND, BooleanField()))


def _best_of_each(runs: Any, *keys: str) -> list[StoredCandidate]:
    place = Window(RowNumber(), partition_by=keys, order_by=("-share", "pk"))
    return [StoredCandidate(*row) for row in runs.annotate(place=place).filter(place=1).values_list(*_LIGHT)]


def leaders(wanted: Wanted) -> list[StoredCandidate]:
    """Return the best sound timing of each implementation's code, and the best doubted one, for each GPU and kind."""
    keys = ("source", "implementation", "group__operation", "group__family_gpu", "group__family_kind", "is_sound")
    return _best_of_each(_runs(wanted), *keys)


def overall_leaders(only: KnownGpu | None) -> list[StoredCandidate]:
    """Return each public source's best sound timing for each family and kind, on one GPU or on each."""
    public = FamilyLeader.objects.filter(source__may_redistribute=True).order_by("run")
    if only:
        public = public.filter(gpu=only.exact_name)
    rows = public.values_list("run", "family", "kind", "gpu", "run__group__family_sizes", "run__value", "share")
    return [
        StoredCandidate(run_id, family, kind, gpu, sizes, ns or 0, share, is_sound=True)
        for run_id, family, kind, gpu, sizes, ns, share in rows
    ]


def at_each_size(wanted: Wanted) -> list[StoredCandidate]:
    """Return the best sound timing of each workload on each GPU."""
    return _best_of_each(_runs(wanted).filter(SOUND), "group__family_gpu", "group__family_sizes")


def along(wanted: Wanted, size: str) -> list[StoredCandidate]:
    """Return each implementation's best sound timing at each value of a size."""
    rows = _runs(wanted).filter(SOUND).order_by("share", "-pk").values_list("implementation", *_LIGHT)
    timings = ((implementation, StoredCandidate(*row)) for implementation, *row in rows)
    return list({(implementation, one.sizes[size]): one for implementation, one in timings}.values())


def describe(candidates: Sequence[StoredCandidate]) -> dict[StoredCandidate, Described]:
    """Return the description of each candidate whose run is still public."""
    whole = (
        Run.objects.public().select_related("group", "source").only(*COLUMNS, *_GROUP, "source__slug", "source__name")
    )
    runs = {run.pk: run for ids in batches(one.run_id for one in candidates) for run in whole.filter(pk__in=ids)}
    advisories, described = advisories_of(run.group for run in runs.values()), {}
    for candidate in candidates:
        if (run := runs.get(candidate.run_id)) is None:
            continue
        about, facts = run.group.copy, RunFacts.model_validate_json(run.facts)
        assert about.benchmark
        assert about.computation
        assert about.limit
        benchmark, kernel = benchmarks().get(run.source.slug), _stated_kernel(run, facts)
        # Anyone else may have changed the code, or the method.
        if benchmark and about.benchmark not in (benchmark.slug, benchmark.runs_benchmark_of):
            benchmark = None
        if about.benchmark == own_harness.BENCHMARK.slug:
            benchmark = own_harness.BENCHMARK
        if benchmark:
            kernel = benchmark.kernel(about.operation_name, run.copy.implementation_name, kernel, facts.harness_version)
        described[candidate] = Described(
            id=run.uuid,
            digest=run.digest,
            source=run.source,
            kernel=kernel,
            gpu=candidate.gpu,
            work=about.computation,
            limit=about.limit,
            ns=run.value or 0,
            range=(run.range_low or 0, run.range_high or 0),
            method=benchmark.how_timed(about.operation_name) if benchmark else "As its run’s page says.",
            cautions=cautions_of(run, run.group, advisories),
            group=run.group.key,
            rank=run.rank,
        )
    return described


def _stated_kernel(run: Run, facts: RunFacts) -> KernelInfo:
    """Return what a run itself says of its kernel. With no known library, its implementation's name stands for one."""
    own = run.copy
    version = own.revision and short_revision(own.revision)
    if own.project_slug == "unknown":
        code_url = own.code_url or (f"{run.get_absolute_url()}#code" if facts.has_code else None)
        return KernelInfo(own.implementation_name, version, "", code_url, facts.selector)
    title = own.implementation_name.removeprefix(own.project_name).lstrip(", ")
    if title.startswith(COMPILER):  # its kernels are not PyTorch's own
        return KernelInfo(COMPILER, version, title.removeprefix(COMPILER).strip(" ()"), own.code_url, facts.selector)
    return KernelInfo(own.project_name, version, title, own.code_url, facts.selector)
