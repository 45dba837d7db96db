"""Builds the data for the pages of projects, their revisions and series, and the comparison of two revisions."""

import math
import re
from typing import Literal, Self

from django.db.models import Min, OuterRef, Subquery
from django.urls import reverse
from pydantic import Field

from kernelindex.api.paging import ListQuery, PageQuery, WordsQuery
from runs.refusals import InvalidFields, NotFound, Withdrawn
from runs.replies.base import ApiInput, ApiModel, Filter, Moment
from runs.replies.differences import SuiteDifference
from runs.replies.values import Link
from runs.site.models import ChangePoint, Project, ProjectRevision, Run, Series
from runs.site.models.sources import SourceKind
from runs.site.projects.series import SeriesRecord, series_records
from runs.site.projects.timeline import Timeline, levels_after, with_cautions

RECENT = 30  # revisions, on a project's page
REVISIONS_SHOWN = 10
_NAMES = ("operation", "implementation", "workload", "gpu", "machine")
_LISTED = Project.objects.listed().select_related("source__licence", "claimed")


class RevisionRecord(ApiModel):
    name: str
    machine: str
    branch: str = Field(description="Empty if its upload named none, which counts as the main branch.")
    is_main: bool = Field(description="Only the main branch is ranked, mailed and badged.")
    dated_at: Moment = Field(description="What orders the series.")
    commit_url: str
    url: str = Field(description="Its comparison with what came before.")
    timed: int = Field(description="Its series with a run that is not retracted or held.")
    compared: int
    slower: int
    faster: int
    failing: int = Field(description="Its series that had a figure, and now fail.")
    missing: int = Field(description="Its series that had a figure, and now have no run, without leave.")
    still_slower: int = Field(description="Its series that an earlier revision made slower, which is not accepted.")
    unclear: int = Field(description="Its series that took over 20% longer, but within their noise.")
    accepted_at: Moment | None = Field(description="When a maintainer made it the baseline.")
    is_accepted: bool = Field(description="That holds, since no rerun is worse than the figures that were accepted.")
    awaits_verdict: bool = Field(description="Its runs are still being published.")
    is_worse: bool = Field(description="It has slower, failing or missing series, and is not accepted.")
    other_setup: int = Field(description="Its series whose driver or method changed, which are not compared.")
    is_new_machine: bool = Field(False, description="The project was timed on another before, and never on this.")

    @classmethod
    def of(cls, revision: ProjectRevision, project: Project) -> Self:
        chosen = {"new": revision.name, "machine": revision.machine}
        return cls(
            **{name: getattr(revision, name) for name in cls.model_fields if hasattr(revision, name)},
            commit_url=project.commit_url(revision.name),
            url=reverse("compare_revisions", args=[project.slug], query=chosen),
        )

    @property
    def outcome(self) -> str:
        counts = {"slower": self.slower, "now failing": self.failing, "missing": self.missing}
        counts |= {"still slower": self.still_slower, "faster": self.faster, "with another set-up": self.other_setup}
        changes = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        if not self.timed:
            return "being published" if self.awaits_verdict else "retracted or held"
        if changes and self.is_accepted:
            return f"{changes}, accepted"
        if changes:
            return changes
        if self.compared:
            return "no clear slowdown" if self.unclear else "no slowdown"
        return "new machine" if self.is_new_machine else "not compared"


class ProjectSummary(Link):
    repository: str
    license: str | None
    trusted: bool = Field(description="Its uploads are published with no moderator.")
    newest: RevisionRecord | None = Field(description="Of its main branch.")

    @classmethod
    def of(cls, project: Project, newest: RevisionRecord | None, **more: object) -> Self:
        source = project.source
        fields = {"name": source.name, "repository": source.url, "license": source.licence_label, "newest": newest}
        return cls.model_validate(fields | {"slug": project.slug, "trusted": project.is_trusted} | more)


class ProjectList(ApiModel):
    projects: list[ProjectSummary]
    next_cursor: str | None


class ProjectQuery(WordsQuery):
    sort: Literal["change", "name"] = Field(
        "change", description="`change` has what is still slower first, then the largest recent ones."
    )
    limit: int = Field(6, ge=1, le=50)


class ProjectPage(ProjectSummary):
    source: str = Field(description="The slug of the source that its uploads go to.")
    claimed: Link | None = Field(description="A source that was here before, and that it has claimed.")
    maintainers: list[str]
    is_curated: bool = Field(description="The site takes its revisions from a curated source.")
    revisions: list[RevisionRecord] = Field(description=f"The newest {REVISIONS_SHOWN}, of any branch.")
    series_count: int
    series: list[SeriesRecord] = Field(description=f"Each over its machine's last {RECENT} revisions.")
    next_cursor: str | None


class RevisionList(ApiModel):
    project: Link
    revisions: list[RevisionRecord]
    next_cursor: str | None


class SeriesPage(ApiModel):
    project: Link
    series: SeriesRecord
    next_cursor: str | None = Field(description="Earlier revisions.")


class RevisionsQuery(ApiInput):
    new: Filter | None = Field(None, description="A revision, or the start of its hash. By default main's newest.")
    old: Filter | None = Field(None, description="By default each series is held against its baseline.")
    machine: Filter | None = Field(None, description="By default the one that most recently timed both.")


class RevisionComparison(ApiModel):
    project: Link
    old: RevisionRecord | None
    new: RevisionRecord
    machines: list[str] = Field(description="Those that timed both.")
    has_maintainers: bool
    difference: SuiteDifference


def project_named(slug: str) -> Project:
    """Return the project with this slug, even if it is unlisted or withdrawn. Raise NotFound if there is none."""
    if project := Project.objects.select_related("source__licence", "claimed").filter(slug=slug).first():
        return project
    raise NotFound("No project here has this name.")


def public_project(slug: str) -> Project:
    if (project := _LISTED.filter(slug=slug).first()) is None:
        raise NotFound("No project here has this name.")
    if not project.source.may_redistribute:
        raise Withdrawn(project.source.withdrawal_reason)
    return project


def revisions_named(project: Project, name: str) -> list[ProjectRevision]:
    """Return a revision on each machine that timed it. The start of one commit's hash will do. Raises NotFound."""
    revisions = project.source.revisions.newest_first()
    found = list(revisions.filter(name=name))
    if not found and re.fullmatch("[0-9a-f]{4,}", name):
        found = list(revisions.filter(name__startswith=name))
    if not found:
        raise NotFound(f"This project has no revision {name}.")
    if len({one.name for one in found}) > 1:
        raise NotFound(f"Several of this project's revisions start with {name}. Give more of it.")
    return found


def _link(project: Project) -> Link:
    return Link(name=project.source.name, slug=project.slug)


def revision_records(project: Project, revisions: list[ProjectRevision]) -> list[RevisionRecord]:
    """Return a record for each revision, marking one that is the project's first on a further machine."""
    records = [RevisionRecord.of(revision, project) for revision in revisions]
    if unmatched := [record for record in records if record.timed and not record.compared]:
        starts = dict(project.source.revisions.standing().values_list("machine").annotate(Min("dated_at")))
        for record in unmatched:
            record.is_new_machine = min(starts.values()) < starts[record.machine] == record.dated_at
    return records


def project_list(query: ListQuery) -> ProjectList:
    newest = ProjectRevision.objects.filter(source=OuterRef("source")).main().standing().newest_first().values("pk")[:1]
    listed = Project.objects.public().select_related("source__licence")
    projects, cursor = query.listed(listed, "source__name__lower", "slug", "source__name")
    shown = listed.filter(pk__in=[project.pk for project in projects]).values(newest=Subquery(newest))
    found = {revision.source_id: revision for revision in ProjectRevision.objects.filter(pk__in=shown)}
    summaries = [
        ProjectSummary.of(one, RevisionRecord.of(found[one.source_id], one) if one.source_id in found else None)
        for one in projects
    ]
    return ProjectList(projects=summaries, next_cursor=cursor)


def last_active_project() -> ProjectSummary | None:
    """Return the public project that most recently added a revision that still has runs that count."""
    last = ProjectRevision.objects.filter(source=OuterRef("source")).main().standing().order_by("-pk").values("pk")[:1]
    projects = Project.objects.public().annotate(last=Subquery(last)).exclude(last=None)
    if (project := projects.select_related("source__licence").order_by("-last").first()) is None:
        return None
    return ProjectSummary.of(
        project, RevisionRecord.of(project.source.revisions.main().standing().newest_first()[0], project)
    )


def project_page(slug: str, query: ProjectQuery) -> ProjectPage:
    project = public_project(slug)
    source, claimed = project.source, project.claimed
    standing = source.revisions.main().standing().newest_first()
    recent = list(standing[:RECENT])
    ids = list(query.matching(source.series.order_by("operation", "pk"), *_NAMES).values_list("pk", flat=True))
    if query.sort == "change":
        points = ChangePoint.objects.filter(revision__in=recent).values_list("series", "ratio")
        largest = dict(sorted((series, abs(math.log(ratio)) if ratio else math.inf) for series, ratio in points))
        levels = levels_after(recent[0].pk) if recent and recent[0].still_slower + recent[0].slower else {}
        works = source.series.filter(machine=recent[0].machine).values_list("pk", "work") if levels else ()
        slow = {pk for pk, work in works if work in levels and levels[work].slow}
        ids.sort(key=lambda pk: (pk not in slow, -largest.get(pk, 0)))
    ids_shown, end = ids[query.position :][: query.limit], query.position + query.limit
    shown = sorted(Series.objects.filter(pk__in=ids_shown), key=lambda series: ids_shown.index(series.pk))
    machines, charted = {series.machine for series in shown}, recent
    if len(machines | {one.machine for one in recent}) > 1:
        charted = [one for name in machines for one in standing.filter(machine=name)[:RECENT]]
    latest = list(source.revisions.standing().newest_first()[:REVISIONS_SHOWN])
    return ProjectPage.of(
        project,
        next(iter(revision_records(project, recent[:1])), None),
        source=source.slug,
        claimed=Link(name=claimed.name, slug=claimed.slug) if claimed and claimed.may_redistribute else None,
        maintainers=list(project.maintainers.values_list("byline", flat=True)),
        is_curated=source.kind == SourceKind.CURATED,
        revisions=revision_records(project, latest),
        series_count=len(ids),
        series=series_records(project, shown, charted),
        next_cursor=str(end) if end < len(ids) else None,
    )


def revision_list(slug: str, query: PageQuery) -> RevisionList:
    project, end = public_project(slug), query.position + query.limit
    found = list(project.source.revisions.newest_first()[query.position : end + 1])
    records = revision_records(project, found[: query.limit])
    return RevisionList(
        project=_link(project), revisions=records, next_cursor=str(end) if found[query.limit :] else None
    )


def series_page(slug: str, number: int, query: PageQuery) -> SeriesPage:
    project, end = public_project(slug), query.position + query.limit
    if (series := project.source.series.filter(pk=number).first()) is None:
        raise NotFound("This project has no such series.")
    timed = project.source.revisions.main().filter(pk__in=Run.objects.filter(series=series).values("revision"))
    found = list(timed.newest_first()[query.position : end + 1])
    [record] = series_records(project, [series], found[: query.limit], with_all=True)
    return SeriesPage(project=_link(project), series=record, next_cursor=str(end) if found[query.limit :] else None)


def compare_revisions(slug: str, query: RevisionsQuery) -> RevisionComparison:
    project = public_project(slug)
    revisions = project.source.revisions.standing().order_by("-is_main", "-dated_at", "-pk")
    if (name := query.new or revisions.values_list("name", flat=True).first()) is None:
        raise NotFound("It has no runs yet.")
    sides = {
        side: {one.machine: one for one in revisions_named(project, named)}
        for side, named in (("new", name), ("old", query.old))
        if named
    }
    machines = [machine for machine in sides["new"] if machine in sides.get("old", sides["new"])]
    if not machines or (query.machine and query.machine not in machines):
        where = "; ".join(f"{next(iter(found.values()))} on {', '.join(found)}" for found in sides.values())
        raise InvalidFields({"machine": f"Only figures from one machine are compared. It timed {where}."})
    machine = query.machine or machines[0]
    new, old = sides["new"][machine], sides.get("old", {}).get(machine)
    timeline = Timeline(project.source_id, machine)
    return RevisionComparison(
        project=_link(project),
        old=RevisionRecord.of(old, project) if old else None,
        new=revision_records(project, [new])[0],
        machines=machines,
        has_maintainers=project.maintainers.exists(),
        difference=with_cautions(timeline.compare(old, new) if old else timeline.judge(new).difference),
    )
