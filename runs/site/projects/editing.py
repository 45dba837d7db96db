"""Creating and changing projects. `attestations.projects` checks who may."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from kernelindex.writes import public_write
from runs.importers.base import LOCAL_SOURCE
from runs.importers.options import last_answers
from runs.importers.sources import MEMBER_PREFIX, RERUNS_SOURCE
from runs.importers.tables.rows import MAX_COLUMNS
from runs.site.models import Project, ProjectRevision, Run, Source
from runs.site.models.sources import SourceKind
from runs.site.projects.change_points import recompute_series, rejudge
from runs.site.sources.curated import CURATED_SOURCES
from runs.site.sources.editing import licence_for, save_source

_RESERVED = {"new", "review", LOCAL_SOURCE, RERUNS_SOURCE}
# When a project claims the source that has its slug, its uploads go to a new source with this suffix.
_UPLOADS_SUFFIX = "-project"

MAX_LAYOUTS = 500


class ProjectDetails(NamedTuple):
    name: str
    repository: str
    licence: str


def project_errors(slug: str, licence: str) -> dict[str, str]:
    """Return errors by field name if a project cannot have this slug and licence, or else an empty dict."""
    if slug in CURATED_SOURCES and CURATED_SOURCES[slug].is_project:
        return {"slug": "The site's curators keep this project. Choose another name for your own."}
    if project := Project.objects.filter(slug=slug).first():
        is_fixed = project.source.licence_label != licence and project.source.revisions.exists()
        if is_fixed:
            return {"license": f"Its runs are under {project.source.licence_label}, which only a curator can change."}
        return {}
    source = Source.objects.filter(slug=slug).first()
    is_free = source.kind in (SourceKind.CURATED, SourceKind.IMPORTED) if source else slug not in CURATED_SOURCES
    if not is_free or slug in _RESERVED or slug.startswith(MEMBER_PREFIX) or slug.endswith(_UPLOADS_SUFFIX):
        return {"slug": "This name is kept for the site's own use. Choose another."}
    if source and Source.objects.filter(slug=slug + _UPLOADS_SUFFIX).exists():
        return {"slug": f"Its uploads would go to the source {slug}{_UPLOADS_SUFFIX}, which is someone else's."}
    return {}


@public_write()
def save_project(slug: str, details: ProjectDetails | None, maintainers: Mapping[int, str]) -> Project:
    """Create or update a project, and replace its maintainers, given as bylines by user id.

    Without `details`, its name is its slug. Its licence does not change once it has runs.
    """
    if (project := Project.objects.filter(slug=slug).first()) is None:
        claimed = Source.objects.filter(slug=slug).first()
        source_slug = slug + _UPLOADS_SUFFIX if claimed else slug
        own = Source.objects.create(slug=source_slug, kind=SourceKind.PROJECT, may_redistribute=True)
        project = Project.objects.create(slug=slug, source=own, claimed=claimed)
    source, has_runs = project.source, project.source.revisions.exists()
    before = source.name, source.url, source.licence_id
    source.name, source.url = details[:2] if details else (slug, "")
    source.attribution = f"Measured and sent by the maintainers of {source.name}."
    source.licence = licence_for(details.licence) if details and not has_runs else source.licence
    if before != (source.name, source.url, source.licence_id):
        save_source(source)
    project.maintainers.exclude(user__in=maintainers).delete()
    for user_id, byline in maintainers.items():
        project.maintainers.update_or_create(user_id=user_id, defaults={"byline": byline})
    return project


def remember_reading(project_id: int, answers: Iterable[str], layouts: Iterable[str]) -> None:
    """Save an upload's HEADING=ROLE answers and its tables' layouts for later ones. Call this under the write lock."""
    project = Project.objects.get(pk=project_id)
    project.columns = last_answers([*project.columns, *answers])[-MAX_COLUMNS:]
    project.layouts = list(dict.fromkeys([*layouts, *project.layouts]))[:MAX_LAYOUTS]
    project.save(update_fields=["columns", "layouts"])


def set_accepted(revisions: Iterable[ProjectRevision], *, is_accepted: bool) -> None:
    """Accept these revisions as baselines, or take back that and their leave to lack workloads.

    Call this in a `public_write`."""
    if is_accepted:
        changing = {one.pk for one in revisions if not one.is_accepted}
        ProjectRevision.objects.filter(pk__in=changing).update(accepted_at=timezone.now())
    else:
        changing = {one.pk for one in revisions if one.accepted_at or one.allows_missing}
        ProjectRevision.objects.filter(pk__in=changing).update(accepted_at=None, allows_missing=False)
    rejudge(changing)


def set_main_branches(project: Project, names: list[str]) -> None:
    """Name the main branch, and rank and judge the project's revisions by that. Call this in a `public_write`."""
    Project.objects.filter(pk=project.pk).update(main_branches=names)
    revisions, on_main = project.source.revisions, Q(branch__in=["", *names])
    changed = revisions.filter(on_main, is_main=False).update(is_main=True)
    changed += revisions.filter(~on_main, is_main=True).update(is_main=False)
    if changed:
        recompute_series(Run.objects.filter(source=project.source_id))
