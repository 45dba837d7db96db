"""The KernelBench baselines that this site holds."""

from datetime import date

from kernelindex.api.shapes import Shape
from kernelindex.refusals import InvalidFields
from runs.evidence.ranking import Contender
from runs.importers.kernelbench.modes import COMPILED, EAGER
from runs.importers.kernelbench.subjects import level_subjects
from runs.manifests.fields import slugify
from runs.models import Run
from runs.models.runs import RunQuerySet
from runs.models.sources import SourceKind
from runs.records.build import record_of
from runs.records.queries import RUN_BY_ID
from runs.rendering.text import dotted
from runs.scoring.timings import Baseline, Timing, Timings

_SLUGS = {slugify(mode.title): mode for mode in (EAGER, COMPILED)}
_IMPLEMENTATION = "version__implementation__slug"


class PublishedBaseline(Shape):
    id: str
    label: str


class PublishedBaselines(Shape):
    baselines: list[PublishedBaseline]


def _baseline_runs() -> RunQuerySet:
    """Not members' uploads, which anyone could label as PyTorch's."""
    timed = {f"{_IMPLEMENTATION}__in": _SLUGS, "group__metric": "latency:mean:ns", "rank__isnull": False}
    return Run.objects.public().filter(**timed, group__source__kind__in=[SourceKind.CURATED, SourceKind.IMPORTED])


def published_baselines() -> PublishedBaselines:
    """One for each machine of each source."""
    gpus: dict[tuple[str, ...], list[str]] = {}
    columns = ("source__kind", "source__slug", "group__setup", "source__name", "group__gpu__name")
    for _, slug, machine, name, gpu in sorted(_baseline_runs().values_list(*columns).distinct()):
        gpus.setdefault((slug, machine, name), []).append(gpu)
    return PublishedBaselines(
        baselines=[
            PublishedBaseline(id=f"{slug}/{machine}", label=dotted([" and ".join(names), machine, name]))
            for (slug, machine, name), names in gpus.items()
        ]
    )


def published_baseline(baseline_id: str, level: int, site: str, today: date) -> list[Baseline]:
    slug, _, machine = baseline_id.partition("/")
    numbers = {subject.workload.digest: number for number, subject in level_subjects(level).items()}
    runs = _baseline_runs().filter(source__slug=slug, group__setup=machine, group__workload__digest__in=numbers)
    rows, baselines = RUN_BY_ID.rows_of(runs.order_by("pk")), []
    for implementation, mode in _SLUGS.items():
        timings, files = Timings(level), {}
        for row in (row for row in rows if row.implementation_slug == implementation):
            record = record_of(row, today, [])
            time = Contender(row.digest, row.value, (row.range_low, row.range_high))
            timings.timed[numbers[record.workload.digest]] = Timing(
                record.run.status, row.gpu_name, time, record.checks
            )
            files[row.snapshot_url or f"{row.snapshot_file}, {row.snapshot_digest}"] = record.provenance.source
        if files:
            source, machine = next(iter(files.values())), machine or "unnamed machine"
            what = (
                f"{source.name} ({source.license or 'licence unknown'}): {mode.title} on {' and '.join(timings.gpus)}"
            )
            citation = f"{what} ({machine}). {'; '.join(files)}. KernelIndex, {site}/sources/{slug} (accessed {today})"
            baselines.append(Baseline(mode.title, mode is COMPILED, citation, timings, machine))
    if not baselines:
        raise InvalidFields({"published": f"This site holds no such baseline for level {level}."})
    return baselines
