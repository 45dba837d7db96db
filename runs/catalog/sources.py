"""Creating and changing sources and licences."""

from kernelindex.revision import public_write
from runs.catalog.ranks import rerank
from runs.importers.sources import CURATED_SOURCES
from runs.models import Licence, Source
from runs.models.sources import SourceKind


def source_for(slug: str) -> Source:
    """An existing source is left as its curator set it. A new one is public, since an operator is importing it."""
    if source := Source.objects.filter(slug=slug).first():
        return source
    curated = CURATED_SOURCES.get(slug)
    if curated is None:
        return Source.objects.create(slug=slug, name=slug, may_redistribute=True)
    known = Licence.objects.filter(spdx=curated.licence).first()
    return Source.objects.create(
        slug=slug,
        name=curated.name,
        kind=SourceKind.CURATED,
        url=curated.url,
        attribution=curated.attribution,
        licence=known or Licence.objects.create(spdx=curated.licence),
        pinned_version=curated.pinned_version,
        may_redistribute=True,
    )


def save_source(source: Source) -> None:
    with public_write():
        flipped = Source.objects.filter(pk=source.pk, may_redistribute=not source.may_redistribute).exists()
        if source.may_redistribute:
            source.withdrawal_reason = ""
        source.save()
        if flipped:
            shared_groups = source.runs.filter(group__source=None).values_list("group", flat=True).distinct()
            rerank(list(shared_groups))


def save_licence(licence: Licence) -> None:
    with public_write():
        licence.save()


def source_warnings(slug: str) -> list[str]:
    source = Source.objects.filter(slug=slug).first()
    warnings = []
    if source and not source.may_redistribute:
        warnings.append(f"The source {slug} is withdrawn, so its runs are stored but not public.")
    elif source and source.licence_id is None:
        warnings.append(f"The source {slug} is public and its licence is unknown. A curator can set it in the admin.")
    return warnings
