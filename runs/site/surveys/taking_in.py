"""Imports a source's surveys and models. Readers see the earlier snapshot until the last step, which is one write."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils import timezone

from kernelindex.writes import exclusive_write, invalidate_page_cache, public_write
from runs.importers.base import Origin, Skipped
from runs.manifests.faults import printable
from runs.manifests.fields import slugify
from runs.site.catalog.overviews import retire_overview
from runs.site.catalog.parts import gpu_slug, snapshot_for
from runs.site.catalog.publish import Report
from runs.site.models import LanguageModel, ServingRun, Survey, SurveyLookups, SurveySnapshot
from runs.site.models.surveys import HeldFile
from runs.site.serving.accuracy import judge_estimates
from runs.site.sources.base import SurveySource
from runs.site.sources.curated import survey_sources
from runs.site.sources.editing import source_for
from runs.site.surveys.families import FAMILY_TABLES
from runs.site.surveys.shares import RowShare, ShareQuery, SurveyFile
from runs.site.surveys.tables import Table
from runs.site.surveys.timings import Grid

_AS_BUILT = ("device", "rows", "values", "releases", "margin_percent", "margin_pairs")


def digest_of_file(path: Path) -> str:
    with path.open("rb") as stream:
        return f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"


def is_intact(held: HeldFile) -> bool:
    """Return whether the stored file exists and has its recorded digest."""
    return default_storage.exists(held.file.name) and digest_of_file(Path(held.file.path)) == held.digest


def has_more_to_read(slug: str) -> bool:
    """Return whether a source's current snapshot was taken in by a release that read less of it."""
    current = SurveySnapshot.objects.filter(is_current=True, snapshot__source__slug=slug)
    return slug in survey_sources() and current.filter(reading__lt=survey_sources()[slug].reading).exists()


def restore_snapshot(digest: str) -> Report | None:
    """Make a stored snapshot the current one. Return None if it is not here with all its files."""
    archive = SurveySnapshot.objects.filter(snapshot__digest=digest).first()
    if archive is None or archive.reading < survey_sources()[archive.snapshot.source.slug].reading:
        return None
    if not all(map(is_intact, [archive, *archive.surveys.all(), *SurveyLookups.objects.filter(archive=archive)])):
        return None
    with exclusive_write():
        _make_current(archive)
    rows = sum(archive.surveys.values_list("rows", flat=True))
    return Report(unchanged=rows, skipped=[Skipped(**item) for item in archive.skipped])


def take_in_surveys(
    curated: SurveySource, path: Path, advance: Callable[[int], None], *, dry_run: bool = False
) -> Report:
    """Import a source's archive, and return a report that counts its rows. Raises UnreadableFile."""
    from runs.site.surveys.building import SurveyBuilder  # noqa: PLC0415 - it brings DuckDB

    digest = digest_of_file(path)
    if not dry_run and (report := restore_snapshot(digest)):
        return report
    origin = Origin(curated.slug, printable(path.name, 90), digest, path.stat().st_size, curated.parser_version)
    with TemporaryDirectory() as folder, SurveyBuilder(curated, Path(folder), advance) as building:
        given = curated.unpack(path, Path(folder))
        building.add_tables(given)
        rows = sum(built.rows for built in building.surveys)
        if dry_run:
            if SurveySnapshot.objects.filter(snapshot__digest=digest, reading=curated.reading).exists():
                return Report(created=0, unchanged=rows, skipped=building.skipped)
            return Report(created=rows, unchanged=0, skipped=building.skipped)
        grids = [Grid(origin, one.table.name, one.system, one.device, timezone.now()) for one in building.surveys]
        index, files = _store_file(building.index(grids)), [_store_file(built.path) for built in building.surveys]
        leaders = [survey_leaders(grid, str(one.path)) for grid, one in zip(grids, building.surveys, strict=True)]
        building.db.close()  # to free its memory
        stored = [(one.table, one.system, str(one.path)) for one in building.surveys]
        lookups = _store_lookups(stored) if given.models else None
    with public_write():
        retire_overview()
        source = source_for(curated.slug)
        snapshot = source.snapshots.filter(digest=digest).first() or snapshot_for(source, origin)
        about = {"version": given.version, "skipped": list(map(asdict, building.skipped)), "reading": curated.reading}
        earlier = _files_of(SurveySnapshot.objects.filter(snapshot=snapshot))
        archive, _ = SurveySnapshot.objects.update_or_create(snapshot=snapshot, defaults=about | index)
        for number, (built, file) in enumerate(zip(building.surveys, files, strict=True)):
            facts = {name: getattr(built, name) for name in _AS_BUILT} | {"number": number}
            facts |= {"gpu_slug": gpu_slug(built.device)} | leaders[number]
            Survey.objects.update_or_create(
                archive=archive, table_name=built.table.name, system=built.system, defaults=facts | file
            )
        for name, configuration in given.models.items():
            model = {"source": source, "name": name, "configuration": configuration}
            LanguageModel.objects.update_or_create(slug=slugify(name, 200), defaults=model)
        archive.serving_runs.all().delete()
        ServingRun.objects.bulk_create(
            (ServingRun(archive=archive, **run._asdict()) for run in given.serving_runs), 500
        )
        if lookups:
            judge_estimates(SurveyLookups.objects.update_or_create(archive=archive, defaults=lookups)[0])
        _make_current(archive)
    _delete_unused(earlier)
    return Report(created=rows, skipped=building.skipped)


def rejudge_surveys() -> None:
    """Write each survey's file again with this release's derived columns. A missing file waits for a sync."""
    from runs.site.surveys.building import rewrite_derived  # noqa: PLC0415 - it brings DuckDB

    for survey in filter(is_intact, Survey.objects.all()):
        earlier = survey.file.name
        with TemporaryDirectory() as folder:
            path = Path(folder) / "survey.parquet"
            rewrite_derived(survey.grid, Path(survey.file.path), path)
            leaders = survey_leaders(survey.grid, str(path))
            Survey.objects.filter(pk=survey.pk).update(**_store_file(path), **leaders)
        _delete_unused({earlier})


def rebuild_lookups() -> None:
    """Write the lookups of each snapshot that came with models, and judge their estimates again."""
    for archive in SurveySnapshot.objects.filter(snapshot__source__in=LanguageModel.objects.values("source")).order_by(
        "is_current"
    ):
        surveys = list(archive.surveys.order_by("number"))
        if all(map(is_intact, surveys)):
            earlier = _files_of(SurveySnapshot.objects.filter(pk=archive.pk))
            file = _store_lookups([(one.table, one.system, one.file.path) for one in surveys])
            judge_estimates(SurveyLookups.objects.update_or_create(archive=archive, defaults=file)[0])
            _delete_unused(earlier)


def _store_lookups(surveys: list[tuple[Table, str, str]]) -> dict[str, str]:
    from runs.site.surveys.lookup_building import write_lookups  # noqa: PLC0415 - it brings DuckDB

    with TemporaryDirectory() as folder:
        write_lookups(surveys, path := Path(folder) / "lookups.sqlite3")
        return _store_file(path)


def survey_leaders(grid: Grid, path: str) -> dict[str, list[Any]]:
    """Return the values of a survey's `leaders` and `best`, from its file."""
    found = []
    if mapping := FAMILY_TABLES.get(grid.table_name):
        found = ShareQuery(grid.source, mapping, [SurveyFile(path, grid.device)], {}).leaders()
    best: dict[tuple[object, ...], RowShare] = {}
    for row in found:  # from the highest share
        best.setdefault((row.dtype, row.bound, row.is_doubted), row)
    return {"leaders": [row.stored() for row in found], "best": [row.stored() for row in best.values()]}


def _store_file(path: Path) -> dict[str, str]:
    """Store a file under its digest, and return the fields of a `HeldFile`.

    A file that a killed sync left is reused, or replaced if it is incomplete.
    """
    digest = digest_of_file(path)
    name = f"surveys/{digest.removeprefix('sha256:')}{path.suffix}"
    if not is_intact(SurveySnapshot(file=name, digest=digest)):
        default_storage.delete(name)
        with path.open("rb") as stream:
            name = default_storage.save(name, File(stream))
    return {"file": name, "digest": digest}


def _files_of(archives: QuerySet[SurveySnapshot]) -> set[str]:
    return {name for names in archives.values_list("file", "lookups__file", "surveys__file") for name in names if name}


def _delete_unused(names: set[str]) -> None:
    for name in names - _files_of(SurveySnapshot.objects.all()):
        default_storage.delete(name)


def _make_current(archive: SurveySnapshot) -> None:
    if SurveySnapshot.objects.filter(pk=archive.pk, is_current=False).update(is_current=True):
        SurveySnapshot.objects.filter(snapshot__source=archive.snapshot.source_id).exclude(pk=archive.pk).update(
            is_current=False
        )
        invalidate_page_cache()
        retire_overview()
