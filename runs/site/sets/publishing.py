"""Publishes result sets. These check no permission: `attestations.sets` does, and logs the decision."""

from collections.abc import Iterable, Sequence
from typing import Any

from kernelindex.accounts.models import User
from kernelindex.jobs.models import Job
from kernelindex.jobs.tasks import queue_once
from kernelindex.writes import exclusive_write, public_write
from runs.importers.kernelbench import upstream
from runs.importers.kernelbench.modes import EAGER_SLUG
from runs.manifests.fields import slugify
from runs.manifests.sets import SetManifest
from runs.scoring.evaluations import Evaluation
from runs.site.batches import batches
from runs.site.catalog.parts import natural_key
from runs.site.catalog.summaries import ROWS
from runs.site.models import ResultSet, Run, SetMember, SetVersion
from runs.site.sets.boards import rescore
from runs.site.sets.collected import CollectedRun, collect

SEEDED_SLUG = "kernelbench-baselines"
_RESERVED = ("new", "review", SEEDED_SLUG, "kernelbench-4090", "adaexplore")


def free_slug(title: str, own: str = "", reserved: Sequence[str] = _RESERVED) -> str:
    """Return a slug for the title that is neither reserved nor taken. `own` counts as free."""
    start = slugify(title, 60).strip("-") or "set"
    taken = {*reserved, *ResultSet.objects.filter(slug__startswith=start).values_list("slug", flat=True)} - {own}
    slug, number = start, 1
    while slug in taken:
        number += 1
        slug = f"{start}-{number}"
    return slug


def new_set(title: str, owner: User | None = None) -> ResultSet:
    """Create a result set with a free slug. Call this under the write lock."""
    return ResultSet.objects.create(slug=free_slug(title), owner=owner)


def current_baselines(group_keys: Iterable[str]) -> list[CollectedRun]:
    """Return the eager runs of these groups that stand."""
    standing = Run.objects.public().current().filter(implementation__slug=EAGER_SLUG)
    found = (
        ROWS.filter(pk__in=standing.filter(group__key__in=some)).order_by("pk") for some in batches(set(group_keys))
    )
    return collect(row for rows in found for row in rows)


def next_manifest(
    result_set: ResultSet, details: dict[str, Any], digests: Iterable[str], evaluations: Sequence[Evaluation] = ()
) -> SetManifest:
    """Return the manifest of a set's next version. `details` has its title, authors, description and links."""
    last = result_set.versions.only("number", "digest").last()
    place = {"version": last.number + 1, "previous": last.digest} if last else {"version": 1}
    runs = {*digests, *(run.digest for one in evaluations for run in (*one.runs, *one.baselines))}
    entries = {"entries": [one.as_entry().as_json() for one in evaluations]} if evaluations else {}
    return SetManifest.build(details | place | {"runs": list(runs)} | entries, name=result_set.slug)


def is_unchanged(result_set: ResultSet, manifest: SetManifest) -> bool:
    """Return whether the manifest has the same content as the set's newest version."""
    last, place = result_set.versions.filter(is_newest=True).first(), {"version", "previous"}
    return bool(last and last.manifest.spec.model_dump(exclude=place) == manifest.spec.model_dump(exclude=place))


@public_write()
def publish_version(result_set: ResultSet, manifest: SetManifest) -> SetVersion:
    spec = manifest.spec
    version = result_set.versions.create(
        number=spec.version,
        digest=manifest.digest,
        canonical=manifest.canonical.decode(),
        title=spec.title,
        authors=[author.name for author in spec.authors],
        run_count=len(spec.runs),
    )
    order = ("group__operation_slug", "group", "implementation__name", "pk")
    rows = (row for some in batches(spec.runs) for row in Run.objects.filter(digest__in=some).values_list(*order))
    ordered = sorted(rows, key=lambda row: (natural_key(row[0]), *row[1:]))  # a suite's problems, by their numbers
    SetMember.objects.bulk_create(SetMember(version=version, run_id=row[-1]) for row in ordered)
    rescore([version])
    _mark_newest(result_set)
    if version.is_large:
        queue_set_files(version)
    return version


def queue_set_files(version: SetVersion) -> Job:
    return queue_once("set_files", {"version_id": version.pk})


@public_write()
def set_hidden(version: SetVersion, reason: str) -> None:
    """Hide a version for a reason, or show it again if the reason is empty."""
    SetVersion.objects.filter(pk=version.pk).update(hidden_reason=reason)
    _mark_newest(version.result_set)


def _mark_newest(result_set: ResultSet) -> None:
    newest = result_set.versions.filter(hidden_reason="").values_list("pk", flat=True).last()
    result_set.versions.update(is_newest=False)
    result_set.versions.filter(pk=newest or 0).update(is_newest=True)


@exclusive_write()
def import_set(manifest: SetManifest) -> SetVersion:
    """Publish a version from another site's archive. Its runs must be imported first.

    It joins the set of the version before or after it, if that was imported too.
    """
    if held := SetVersion.objects.filter(digest=manifest.digest).first():
        return held
    near = SetVersion.objects.filter(result_set__owner=None, result_set__is_seeded=False)
    before, after = near.filter(digest=manifest.spec.previous or ""), near.filter(number=manifest.spec.version + 1)
    kin = [*before, *(one for one in after if one.manifest.spec.previous == manifest.digest)]
    sets = (one.result_set for one in kin if not one.result_set.versions.filter(number=manifest.spec.version).exists())
    return publish_version(next(sets, None) or new_set(manifest.metadata.name), manifest)


@exclusive_write()
def collect_baselines() -> None:
    """Publish KernelBench's own torch.compile and eager runs as a set, so that the leaderboard is never empty."""
    runs = Run.objects.filter(source__slug=upstream.SLUG, superseded_by=None)
    details = {
        "title": "KernelBench’s own baselines",
        "authors": [{"name": "KernelBench"}],
        "description": "The timings that KernelBench publishes. This site collects them itself, as it gets them.",
        "links": [upstream.URL],
    }
    if digests := list(runs.values_list("digest", flat=True)):
        collect_set(SEEDED_SLUG, details, digests)


@exclusive_write()
def collect_set(
    slug: str, details: dict[str, Any], digests: Iterable[str], evaluations: Sequence[Evaluation] = ()
) -> None:
    """Publish a set that the site collects itself, unless its newest version says the same."""
    own = ResultSet.objects.filter(is_seeded=True, slug__regex=rf"^{slug}(-[0-9]+)?$").first()
    result_set = own or ResultSet.objects.create(slug=free_slug(slug, reserved=()), is_seeded=True)
    if not is_unchanged(result_set, manifest := next_manifest(result_set, details, digests, evaluations)):
        publish_version(result_set, manifest)
