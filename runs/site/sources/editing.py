"""Creating and changing sources and licences."""

from dataclasses import replace

from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, require
from kernelindex.writes import invalidate_page_cache, public_write
from runs.importers.base import SourceDetails
from runs.importers.sources import RERUNS_SOURCE
from runs.manifests.licences import normalise_spdx
from runs.site import hooks
from runs.site.catalog.artifacts import derive_levels
from runs.site.catalog.family_counts import recount_families
from runs.site.catalog.ranks import rerank_after
from runs.site.exports.files import retire_exports
from runs.site.models import Licence, Project, Run, Source
from runs.site.models.sources import SourceKind
from runs.site.search.index import recount_words
from runs.site.sets.boards import rescore_holding
from runs.site.sources.curated import CURATED_SOURCES


def source_for(slug: str, stated: SourceDetails | None = None) -> Source:
    """Get or create the source with this slug.

    An existing source is left as its curator set it. A new one is public, since an operator is importing it.
    """
    if source := Source.objects.filter(slug=slug).first():
        return source
    source = Source(slug=slug, name=slug, may_redistribute=True)
    if curated := CURATED_SOURCES.get(slug):
        source.kind, source.pinned_version = SourceKind.CURATED, curated.pinned_version
        # An export never sets a curated source's address, since that is where a sync fetches from.
        stated = replace(
            stated or SourceDetails(curated.name, attribution=curated.attribution, licence=curated.licence),
            url=curated.url,
        )
    if slug == RERUNS_SOURCE:
        source.kind, stated = SourceKind.RERUNS, SourceDetails("Controlled reruns")
    if stated:
        source.name, source.url = stated.name, stated.url
        source.attribution, source.terms = stated.attribution, stated.terms
        source.licence = licence_for(stated.licence, stated.licence_notice) if stated.licence else None
    source.save()
    if curated and curated.is_project:
        Project.objects.get_or_create(slug=slug, defaults={"source": source})
    invalidate_page_cache()
    return source


def licence_for(label: str, notice: str = "") -> Licence:
    """Get or create the licence with this SPDX expression, or with this name if the label is not one."""
    try:
        identity = {"spdx": normalise_spdx(label)}
    except ValueError:
        identity = {"spdx": "", "name": label}
    return Licence.objects.filter(**identity).first() or Licence.objects.create(**identity, notice=notice)


@public_write()
def save_source(source: Source, curator: User | None = None, restored_because: str = "") -> None:
    """Save a source. If that withdraws or restores it, update everything that its runs count towards.

    `curator` is None when the site itself makes the change.
    """
    require_curator(curator)
    stored = Source.objects.filter(pk=source.pk).first() or source
    flipped, source.rivals = stored.may_redistribute != source.may_redistribute, stored.rivals
    if source.may_redistribute:
        source.withdrawal_reason = ""
    with rerank_after(source.runs.filter(group__source=None).values_list("group", flat=True) if flipped else ()):
        source.save()
    retire_exports()
    if flipped:
        recount_words(source)
        recount_families()
        rescore_holding(source=source)
        derive_levels(Run.objects.filter(reruns__result__source=source).distinct())
        for tell in hooks.source_switched:
            tell(source, curator, source.withdrawal_reason or restored_because)


@public_write()
def save_licence(licence: Licence, curator: User | None = None) -> None:
    require_curator(curator)
    licence.save()
    retire_exports()


def require_curator(curator: User | None) -> None:
    """Refuse a user who may not curate. None stands for the site itself, and is allowed."""
    if curator:
        require(reload_user(curator), Permission.CURATE)


def source_warnings(slug: str) -> list[str]:
    """Return warnings for an importer if the source is withdrawn, or is public with no licence."""
    source = Source.objects.filter(slug=slug).first()
    warnings = []
    if source and not source.may_redistribute:
        warnings.append(f"The source {slug} is withdrawn, so its runs are stored but not public.")
    elif source and source.licence_id is None:
        warnings.append(f"The source {slug} is public and its licence is unknown. A curator can set it in the admin.")
    return warnings
