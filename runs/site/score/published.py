"""The KernelBench baselines that this site holds."""

from datetime import date

from django.db.models import F
from django.urls import reverse

from runs.evidence.ranking import RankCandidate
from runs.importers.kernelbench.modes import COMPILED, EAGER
from runs.importers.kernelbench.subjects import level_subjects
from runs.manifests.fields import slugify
from runs.refusals import InvalidFields
from runs.replies.scores import PublishedBaseline, PublishedBaselines
from runs.scoring.results import Baseline, LevelResults, ProblemResult
from runs.site.browse.run_records import record_of
from runs.site.catalog.queries import RUNS_WITH_RELATED
from runs.site.models import ComparisonGroup, RunCount
from runs.site.models.sources import SourceKind
from runs.text.wording import dotted

_SLUGS = {slugify(mode.title): mode for mode in (EAGER, COMPILED)}


# Not members' uploads, which anyone could label as PyTorch's.
_BASELINES = {"implementation__slug__in": _SLUGS, "source__kind__in": [SourceKind.CURATED, SourceKind.IMPORTED]}
_MEAN = "latency:mean:ns"


def published_baselines() -> PublishedBaselines:
    """List the published baselines, one for each machine of each source."""
    gpus: dict[tuple[str, ...], list[str]] = {}
    counts = RunCount.objects.public().filter(
        **_BASELINES, metric=_MEAN, is_native=True, runs__gt=F("retracted") + F("failed")
    )
    columns = ("source__kind", "source__slug", "setup", "source__name", "gpu__name")
    for _, slug, machine, name, gpu in sorted(counts.values_list(*columns).distinct()):
        gpus.setdefault((slug, machine, name), []).append(gpu)
    return PublishedBaselines(
        baselines=[
            PublishedBaseline(id=f"{slug}/{machine}", label=dotted([" and ".join(names), machine, name]))
            for (slug, machine, name), names in gpus.items()
        ]
    )


def published_baseline(baseline_id: str, level: int, site: str, today: date) -> list[Baseline]:
    """Return one machine's eager and compiled baselines for a level. Raises InvalidFields if it has neither."""
    slug, _, machine = baseline_id.partition("/")
    numbers = {subject.workload.digest: number for number, subject in level_subjects(level).items()}
    group = {"source__slug": slug, "setup": machine, "metric": _MEAN, "workload__digest__in": numbers}
    runs = RUNS_WITH_RELATED.public().current().filter(**_BASELINES, group__in=ComparisonGroup.objects.filter(**group))
    found, baselines = [(run, record_of(run, today, {}, [])) for run in runs.order_by("pk")], []
    for implementation, mode in _SLUGS.items():
        timings, files = LevelResults(level), {}
        for run, record in (pair for pair in found if pair[1].implementation.slug == implementation):
            time = RankCandidate(run.digest, run.value or 0, (run.range_low or 0, run.range_high or 0))
            origin = record.provenance
            timing = ProblemResult(run.status, record.hardware.name, time, record.checks, run.dispute_reason)
            timings.timed[numbers[record.workload.digest]] = timing
            files[origin.file_url or f"{origin.file}, {origin.snapshot_digest}"] = origin.source
        if files:
            source, machine = next(iter(files.values())), machine or "unnamed machine"
            what = (
                f"{source.name} ({source.license or 'licence unknown'}): {mode.title} on {' and '.join(timings.gpus)}"
            )
            address = site + reverse("source", args=[slug])
            citation = f"{what} ({machine}). {'; '.join(files)}. KernelIndex, {address} (accessed {today})"
            baselines.append(Baseline(mode.title, mode is COMPILED, citation, timings, machine))
    if not baselines:
        raise InvalidFields({"published": f"This site holds no such baseline for level {level}."})
    return baselines
