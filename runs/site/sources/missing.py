"""Says which curated sources a site lacks, since an answer across all sources is only as good as they are."""

from typing import Literal

from django.db.models import Exists, OuterRef

from runs.replies.values import MissingSource
from runs.site.models import RunCount, Source, Survey, Sync
from runs.site.sources.curated import CURATED_SOURCES

State = Literal["not fetched yet", "could not be fetched"]


def missing_sources() -> list[MissingSource]:
    syncs = Sync.objects.filter(source=OuterRef("pk"))
    known = Source.objects.filter(slug__in=CURATED_SOURCES).annotate(
        has_runs=Exists(RunCount.objects.totals().filter(source=OuterRef("pk"))),
        has_surveys=Exists(Survey.objects.filter(archive__snapshot__source=OuterRef("pk"))),
        has_failed=Exists(syncs.exclude(error="")),
        has_synced=Exists(syncs.filter(error="")),
    )
    states: dict[str, State | None] = dict.fromkeys(CURATED_SOURCES, "not fetched yet")
    columns = ("slug", "may_redistribute", "has_runs", "has_surveys", "has_failed", "has_synced")
    for slug, is_public, has_runs, has_surveys, has_failed, has_synced in known.values_list(*columns):
        if not is_public:
            states[slug] = None  # it is withdrawn, and no public page names it
        elif has_failed and not has_synced:
            states[slug] = "could not be fetched"
        elif has_runs or has_surveys:
            states[slug] = None
    return [MissingSource(name=CURATED_SOURCES[slug].name, slug=slug, state=own) for slug, own in states.items() if own]
