"""Builds the list of result sets and a set's page."""

from collections.abc import Sequence
from typing import Any, Self

from django.db.models import Count, Q
from pydantic import Field, TypeAdapter

from kernelindex.api.paging import Cursor, NewestFirstQuery, PageQuery
from runs.manifests.sets import SetManifest
from runs.refusals import InvalidFields, NotFound, Withdrawn
from runs.replies.base import ApiInput, ApiModel, Filter, Moment
from runs.replies.values import Link
from runs.site.catalog.lineage import CODE_ADDED
from runs.site.catalog.summaries import ROWS
from runs.site.models import Run, SetVersion
from runs.site.sets.collected import CollectedRun, collect, collect_in_order
from runs.site.sets.entry_records import ProblemRow, ScoredEntry
from runs.site.sets.publishing import SEEDED_SLUG

SHOWN = 20  # how many of the added, removed or corrected runs are listed
_HAS_ONLY_GAINED_CODE = Q(replacement_reason=CODE_ADDED, retracted_at=None, dispute_reason="", hold_reason="")
PROBLEM_ROWS = TypeAdapter(list[ProblemRow])


class ListedSet(ApiModel):
    slug: str
    title: str
    authors: list[str]
    version: int
    digest: str
    url: str
    published_at: Moment
    run_count: int

    @classmethod
    def of(cls, version: SetVersion) -> Self:
        own = {name: getattr(version, name) for name in ("title", "authors", "digest", "published_at", "run_count")}
        return cls(**own, slug=version.result_set.slug, version=version.number, url=version.get_absolute_url())


class SetList(ApiModel):
    sets: list[ListedSet]
    next_cursor: str | None


class SetQuery(ApiInput):
    version: int | None = Field(None, ge=1, lt=2**31, description="The newest by default.")
    entry: Filter | None = Field(
        None, description="The `id` of the entry whose problems to give. The first by default."
    )
    cursor: Cursor | None = Field(None, description="A reply's `nextCursor`.")
    limit: int | None = Field(None, ge=1, le=200, description="Of the runs. Without it they all come.")

    def needs_stored_runs(self, version: SetVersion) -> bool:
        """Return whether this asks for all the runs of a set that is too large to list in a request."""
        return version.is_large and not (self.cursor or self.limit)


class Person(ApiModel):
    name: str
    orcid: str | None


class SetSource(Link):
    license: str | None
    runs: int


class VersionChanges(ApiModel):
    fields: list[str] = Field(description="Which of the title, authors, description and links differ.")
    added_count: int
    removed_count: int
    added: list[CollectedRun] = Field(description=f"The first {SHOWN}.")
    removed: list[CollectedRun]


class SetContent(ApiModel):
    """What a set says whether or not it is published."""

    title: str
    authors: list[str]
    people: list[Person] = Field(description="The authors, with their ORCID iDs.")
    description: str = Field(description="Markdown.")
    links: list[str]
    version: int
    digest: str
    run_count: int
    changes: VersionChanges | None = Field(description="From the version before.")
    entries: list[ScoredEntry]
    unscored: list[str] = Field([], description="Why each of its other entries has no score.")
    entry: str | None
    problems: list[ProblemRow] = Field(description="Those that `entry` has a run for.")
    runs: list[CollectedRun]
    next_cursor: str | None = None


class SetPage(SetContent):
    slug: str
    url: str = Field(description="This version's lasting address.")
    published_at: Moment
    is_newest: bool
    versions: list[ListedSet]
    sources: list[SetSource]
    unavailable_count: int = Field(description="Its runs that are withdrawn, or not held here.")
    corrected_count: int
    corrected: list[CollectedRun] = Field(
        description=f"The first {SHOWN} that are retracted, superseded, held or disputed."
    )


def set_list(query: NewestFirstQuery) -> SetList:
    newest = SetVersion.objects.filter(is_newest=True).exclude(result_set__slug=SEEDED_SLUG)
    found, cursor = query.listed(
        newest.select_related("result_set").defer("canonical"), "title__lower", "title", "authors"
    )
    return SetList(sets=list(map(ListedSet.of, found)), next_cursor=cursor)


def newest_set() -> ListedSet | None:
    """Return the latest set, preferring a member's to one that the site made from a source's baselines."""
    newest = SetVersion.objects.filter(is_newest=True).select_related("result_set").defer("canonical")
    version = (
        newest.exclude(result_set__slug=SEEDED_SLUG).order_by("result_set__is_seeded", "-pk").first() or newest.first()
    )
    return ListedSet.of(version) if version else None


def public_version(slug: str, number: int | None = None) -> SetVersion:
    """Return a set's version, by default its newest. Raises NotFound or Withdrawn."""
    versions = SetVersion.objects.filter(result_set__slug=slug).select_related("result_set")
    if number is not None:
        versions = versions.filter(number=number)
    version = versions.order_by("is_newest", "number").last()
    if version is None:
        asked = "name" if number is None else "name and version"
        raise NotFound(f"No published result set has this {asked}.")
    if version.hidden_reason:
        raise Withdrawn(
            f"A moderator has taken down this version of a result set: {version.hidden_reason}", version.digest
        )
    return version


def chosen_entry(entries: Sequence[ScoredEntry], key: str | None) -> int | None:
    """Return the index of the entry with this id, or with no id 0, or None if there are no entries."""
    ids = [entry.id for entry in entries]
    if key and key not in ids:
        raise InvalidFields({"entry": "This version has no such entry."})
    if key:
        return ids.index(key)
    return 0 if ids else None


def content_of(
    manifest: SetManifest, before: SetVersion | None, unstored: Sequence[CollectedRun] = ()
) -> dict[str, Any]:
    """Return the fields of `SetContent` that come from the manifest, with its changes since `before`."""
    spec, changes = manifest.spec, None
    if before and not before.hidden_reason:
        old = before.manifest.spec
        added, removed = sorted(set(spec.runs) - set(old.runs)), sorted(set(old.runs) - set(spec.runs))
        first = collect(ROWS.filter(digest__in=added[:SHOWN] + removed[:SHOWN]).order_by("pk")) + list(unstored)
        changes = VersionChanges(
            fields=[
                name
                for name in ("title", "authors", "description", "links")
                if getattr(old, name) != getattr(spec, name)
            ],
            added_count=len(added),
            removed_count=len(removed),
            added=[run for run in first if run.digest in added[:SHOWN]],
            removed=[run for run in first if run.digest in removed[:SHOWN]],
        )
    return spec.model_dump(include={"title", "description", "links", "version"}) | {
        "authors": [author.name for author in spec.authors],
        "people": [author.model_dump() for author in spec.authors],
        "digest": manifest.digest,
        "run_count": len(spec.runs),
        "changes": changes,
    }


def set_page(version: SetVersion, query: SetQuery) -> SetPage:
    versions = list(version.result_set.versions.filter(hidden_reason="").defer("canonical"))
    before = next((one for one in versions if one.digest == version.manifest.spec.previous), None)
    stored = list(version.entries.defer("problems"))
    entries = [ScoredEntry.model_validate_json(one.summary) for one in stored]
    place = chosen_entry(entries, query.entry)
    problems = [] if place is None else PROBLEM_ROWS.validate_json(stored[place].problems)
    paging = PageQuery.model_construct(cursor=query.cursor, limit=query.limit or version.run_count)
    members, cursor = paging.page(version.members.all())
    public = Run.objects.public().filter(collections__version=version)
    corrected = list(
        public.corrected().exclude(_HAS_ONLY_GAINED_CODE).order_by("collections").values_list("pk", flat=True)
    )
    columns = ("source__name", "source__slug", "source__licence__spdx", "source__licence__name")
    sources = [
        SetSource(name=name, slug=own, license=spdx or licence, runs=count)
        for name, own, spdx, licence, count in public.values_list(*columns).annotate(Count("pk")).order_by(*columns)
    ]
    return SetPage(
        **content_of(version.manifest, before),
        slug=version.result_set.slug,
        url=version.get_absolute_url(),
        published_at=version.published_at,
        is_newest=version.is_newest,
        versions=list(map(ListedSet.of, versions)),
        entries=entries,
        unscored=version.unscored,
        entry=None if place is None else entries[place].id,
        problems=[row for row in problems if row.status != "missing"],
        runs=collect_in_order([member.run_id for member in members]),
        next_cursor=cursor,
        sources=sources,
        unavailable_count=version.run_count - sum(source.runs for source in sources),
        corrected_count=len(corrected),
        corrected=collect(ROWS.filter(pk__in=corrected[:SHOWN]).order_by("pk")) if corrected else [],
    )
