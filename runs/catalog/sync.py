"""Fetches a curated source at its pinned version, and imports it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from kernelindex.refusals import Refusal
from kernelindex.revision import exclusive_write
from runs.catalog.artifacts import keep_artifacts
from runs.catalog.imports import Intake
from runs.catalog.publish import Report, publish
from runs.catalog.sets import collect_baselines
from runs.catalog.sources import source_for
from runs.catalog.surveys import serve_again, take_in_wheel
from runs.fetching import FetchFailed, with_retries
from runs.fetching.git import fetch_commit
from runs.fetching.package_index import download, files_in_archive
from runs.importers.aiconfigurator.wheel import PROJECT, digest_of_file
from runs.importers.base import Reading, Skipped
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.kernelbench import baselines
from runs.importers.kernelbench.checkout import PROBLEM_FOLDER, TIMING_FOLDER, Checkout
from runs.importers.kernelbench.index import build_index, shipped_index
from runs.importers.kernelbench.precisions import BF16_BASELINES_SINCE, UNSTATED_PRECISION
from runs.importers.kernelbench.sizes import without_old_sizes
from runs.importers.sources import AICONFIGURATOR, CURATED_SOURCES, KERNELBENCH, LIGER
from runs.importers.tables import liger
from runs.manifests import InvalidDocument, digest_of_bytes
from runs.manifests.documents import load_json
from runs.models import Source, Sync

Advance = Callable[[int], None]
Outcome = tuple[Report, dict[str, str]]  # and the digests of the files that were read, by name


@dataclass(frozen=True)
class Fetched:
    """A file to keep. A results file comes with its reading; a problem's code has none."""

    name: str
    content: bytes
    reading: Reading | None = None


def curated_slugs(wanted: list[str]) -> list[str]:
    if unknown := [slug for slug in wanted if slug not in CURATED_SOURCES]:
        raise Refusal(f"{', '.join(unknown)} is not a curated source. Choose from {', '.join(CURATED_SOURCES)}.")
    return list(dict.fromkeys(wanted or CURATED_SOURCES))


def summary_of(sync: Sync) -> str:
    return str(Report(**sync.report or {}))


def sync_source(slug: str, advance: Advance) -> Sync:
    """A source that cannot be reached or read stores nothing but the report that says so."""
    with exclusive_write():
        source = source_for(slug)
    sync = Sync(source=source, version=source.pinned_version)
    try:
        if not source.may_redistribute:
            raise FetchFailed("it is withdrawn")
        with TemporaryDirectory() as folder:
            take_in = _surveys if slug == AICONFIGURATOR.slug else _runs
            report, sync.files = take_in(source, Path(folder), advance)
        sync.report = asdict(report)
    except (FetchFailed, UnreadableFile) as error:
        sync.error = " ".join(str(error).split())
    sync.save()
    return sync


def import_wheel(path: Path, advance: Advance, *, dry_run: bool) -> tuple[Report, bool]:
    """A sync from a file. Also says whether that is the pinned wheel."""
    report, digest = take_in_wheel(path, advance, dry_run=dry_run), digest_of_file(path)
    source = Source.objects.filter(slug=AICONFIGURATOR.slug).first()
    pin = source.pinned_version if source else AICONFIGURATOR.pinned_version
    if source and not dry_run:
        version = pin if pin.endswith(digest) else digest
        Sync.objects.create(source=source, version=version, files={path.name: digest}, report=asdict(report))
    return report, pin.endswith(digest)


def _runs(source: Source, folder: Path, advance: Advance) -> Outcome:
    with TemporaryFile() as spool:
        intake, files = Intake(spool, advance), list(_FETCHERS[source.slug](source, folder, advance))
        for file in files:
            try:
                intake.take(file.name, file.reading or iter(()))
            except (UnreadableFile, InvalidDocument) as error:
                raise UnreadableFile(f"{file.name}: {error}") from None
        keep_artifacts(source, (file.content for file in files))
        report = publish(intake.entries(), advance=advance)
    collect_baselines()
    digests = {file.name: digest_of_bytes(file.content) for file in files if file.reading}
    return replace(report, skipped=intake.skipped + report.skipped), digests


def _surveys(source: Source, folder: Path, advance: Advance) -> Outcome:
    version, sha256 = _pinned_release(source)
    if report := serve_again(f"sha256:{sha256}"):
        return report, {}
    path = with_retries(lambda: download(PROJECT, version, sha256, "wheel", folder, advance))
    return take_in_wheel(path, advance), {path.name: f"sha256:{sha256}"}


def _pinned_release(source: Source) -> tuple[str, str]:
    if not (pin := re.fullmatch(r"(\S+) sha256:([0-9a-f]{64})", source.pinned_version)):
        raise FetchFailed("its pinned version must be a release and its archive's hash, such as 0.8.5 sha256:…")
    return pin[1], pin[2]


def _kernelbench(source: Source, folder: Path, advance: Advance) -> Iterator[Fetched]:
    if not re.fullmatch(r"[0-9a-f]{40}", source.pinned_version):
        raise FetchFailed("its pinned version must be a commit's 40 hex digits")
    root = with_retries(
        lambda: fetch_commit(source.url, source.pinned_version, folder, [PROBLEM_FOLDER, TIMING_FOLDER], advance)
    )
    checkout = Checkout(root)
    index = build_index(checkout, advance)
    if not index.timing_files:
        raise FetchFailed(f"that commit has no files in {TIMING_FOLDER}")
    for key in index.problems:
        yield Fetched(key, (root / PROBLEM_FOLDER / key).read_bytes())
    for name in index.timing_files:
        content = (root / TIMING_FOLDER / name).read_bytes()
        timing_file = replace(baselines.pinned_file(name, index), checkout=checkout)
        yield Fetched(name, content, without_old_sizes(_levels(content, timing_file)))


def _levels(content: bytes, file: baselines.TimingFile) -> Reading:
    is_shipped = shipped_index().pinned_name(file.origin.digest)
    if is_shipped or (file.changed_on and file.changed_on < BF16_BASELINES_SINCE):
        yield from baselines.read_levels(load_json(content), file)
    else:
        yield Skipped("all of it", f"it does not say {UNSTATED_PRECISION}; import it with --dtype")


def _liger(source: Source, folder: Path, advance: Advance) -> Iterator[Fetched]:
    version, sha256 = _pinned_release(source)
    archive = with_retries(lambda: download("liger-kernel", version, sha256, "sdist", folder, advance))
    files = files_in_archive(archive, re.compile(rf"[^/]+/{liger.FOLDER}/(all_benchmark_data\w*\.csv)"))
    if not files:
        raise FetchFailed(f"release {version} has no benchmark data")
    for name, content in sorted(files.items()):
        yield Fetched(name, content, liger.read_curated(InputFile.of(name, content), name, digest_of_bytes(content)))


_FETCHERS = {KERNELBENCH.slug: _kernelbench, LIGER.slug: _liger}
