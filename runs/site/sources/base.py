"""The base classes for the modules of `curated/`. A source fetches and reads files, and `sync.py` stores them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from runs.evidence.doubts import Doubt
from runs.evidence.families.base import Computation
from runs.importers.base import Batch, ImportOptions, Reading, Skipped
from runs.importers.files import read_file
from runs.importers.inputs import InputFile, UnreadableFile
from runs.site.sources.benchmarks import Benchmark, KernelInfo, Timed
from runs.site.sources.copies import RepositoryCopy, files_in_copies, files_under
from runs.site.sources.fetching import FetchFailed, with_retries
from runs.site.sources.fetching.git import fetch_files
from runs.site.surveys.families import computation_of
from runs.site.surveys.kernels import Kernel
from runs.site.surveys.tables import TABLES, Table, Workload

Advance = Callable[[int], None]  # reports progress, which also keeps a job alive

_COMMIT = re.compile(r"[0-9a-f]{40}")
_RELEASE = re.compile(r"(\S+) sha256:([0-9a-f]{64})")


@dataclass(frozen=True)
class Pin:
    """The URL and version to fetch, as the site's curator has set them."""

    url: str
    version: str

    def commit(self) -> str:
        if not _COMMIT.fullmatch(self.version):
            raise FetchFailed("its pinned version must be a commit's 40 hex digits")
        return self.version

    def release(self) -> tuple[str, str]:
        """Return a package's version, and the SHA-256 of its archive."""
        if not (pin := _RELEASE.fullmatch(self.version)):
            raise FetchFailed("its pinned version must be a release and its archive's hash, such as 0.8.5 sha256:…")
        return pin[1], pin[2]

    def check_is_like(self, shipped: str) -> None:
        """Raise FetchFailed if the pin that a source ships with is a commit or a release, and this is not."""
        if _COMMIT.fullmatch(shipped):
            self.commit()
        elif _RELEASE.fullmatch(shipped):
            self.release()


class CuratedSource(Benchmark):
    """The initial values of a curated source's `Source` row. After that, a curator can change them in the admin."""

    slug: str
    name: str
    url: str
    attribution: str
    licence: str
    pinned_version: str
    is_project = False  # its runs name their revisions, and it has a project's pages


@dataclass(frozen=True)
class Fetched:
    """A fetched file. A results file comes with the entries read from it; a problem's code has none."""

    name: str
    content: bytes
    reading: Reading | None = None
    commit: str = ""  # of its repository
    is_kept: bool = True  # False if it holds logs or names a machine; then only its digest is recorded


class RunSource(CuratedSource, ABC):
    """A source whose figures are stored as runs."""

    # For KernelBench evaluations: the details of the set that the site collects, and each system's search and protocol.
    result_set: Mapping[str, Any] = {}
    systems: Mapping[str, tuple[str, str]] = {}

    @abstractmethod
    def fetch(self, pin: Pin, folder: Path, advance: Advance) -> Iterator[Fetched]:
        """Yield its files, using `folder` for downloads. Raises FetchFailed."""

    def read(self, name: str, content: bytes, *, machine: str, **stated: Any) -> Fetched:
        """Return a file of any format that `import` knows, with its reading. `stated` has other `ImportOptions`.

        A run supersedes an earlier one only on the same `machine`, which is inside its digest and must never change.
        """
        file = InputFile.of(name, content)
        _, reading = read_file(file, Batch([file], ImportOptions(self.slug, machine=machine, **stated)))
        return Fetched(name, content, reading)


class RepositorySource(CuratedSource):
    """A source whose results are files in a git repository. `import` takes the same files from a folder or a zip."""

    result_files: tuple[str, ...]  # globs
    pinned_files = ""  # the digest of a `RepositoryCopy` at the release's pin, by which `import` knows its commit

    def is_result_file(self, name: str) -> bool:
        return True

    def is_copy(self, copy: RepositoryCopy) -> bool:
        """Return whether files with the right paths are really this source's."""
        return bool(copy.files)

    def fetch_copy(self, pin: Pin, folder: Path, advance: Advance) -> RepositoryCopy:
        """Fetch its result files at the pinned commit. Raises FetchFailed."""
        root, commit = with_retries(lambda: fetch_files(pin.url, pin.commit(), folder, self.result_files, advance))
        if not (files := self._results(files_under(root, self.result_files))):
            raise FetchFailed(f"that commit has no {' or '.join(self.result_files)}")
        return RepositoryCopy(files, commit)

    def copy_in(self, path: Path) -> RepositoryCopy | None:
        """Return the copy of its files in a folder or a zip, if there is one. Raises UnreadableFile."""
        found = (RepositoryCopy(self._results(files)) for files in files_in_copies(path, self.result_files))
        copies = list(filter(self.is_copy, found))
        if len(copies) > 1:
            raise UnreadableFile(f"it holds {len(copies)} copies of the files of {self.name}; give one of them")
        if copies and self.pinned_files and copies[0].digest == self.pinned_files:
            return RepositoryCopy(copies[0].files, self.pinned_version)
        return copies[0] if copies else None

    def _results(self, files: Mapping[str, InputFile]) -> dict[str, InputFile]:
        return {name: file for name, file in files.items() if self.is_result_file(name)}


class RepositoryRunSource(RepositorySource, RunSource, ABC):
    @abstractmethod
    def read_copy(self, copy: RepositoryCopy) -> Iterator[Fetched]:
        """Yield its files with their readings. Raises UnreadableFile."""

    def fetch(self, pin: Pin, folder: Path, advance: Advance) -> Iterator[Fetched]:
        return self.read_copy(self.fetch_copy(pin, folder, advance))


class ServingMeasurement(NamedTuple):
    """A whole model, measured while it served requests. These are the fields of a `ServingRun`."""

    line: int
    model_name: str
    framework: str
    version: str
    system: str
    dtype: str
    prompt: int
    output: int
    first_token_ns: int
    token_ns: int
    batch: int | None  # this and `tp` are None unless one tensor-parallel group of GPUs does all the work
    tp: int | None
    split: str
    layout: str  # how the GPUs share the work, in words


@dataclass
class SurveyFiles:
    """A survey source's snapshot, unpacked.

    Each table's file is Parquet, with that table's columns and `framework`, `version`, `kernel_source`, `device` and
    `latency`, in milliseconds.
    """

    version: str = ""
    # By table and system: where each file was put, by its name in the source.
    tables: dict[tuple[str, str], dict[str, Path]] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)  # each configuration, by its name on Hugging Face
    serving_runs: list[ServingMeasurement] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)  # rows that are not in those files


class ShareCaution(NamedTuple):
    """Why some rows' share of the limit is too high, though they rank fairly against their rivals."""

    code: str  # in a survey's `share_caution` column
    sql: str  # over a survey's columns, with `bound`, `least_bytes`, and `memory_ns` for those at the peak bandwidth
    text: str
    is_doubt: bool = True  # such a row cannot be the best known

    @property
    def shown(self) -> str:
        return f"{self.text} So it cannot be the best known." if self.is_doubt else self.text


class SurveySource(CuratedSource, ABC):
    """A source with too many timings to store as runs. Its rows go into the tables of `surveys/tables.py`.

    Its rules are SQL over a survey's columns, since a sync applies them to millions of rows.
    """

    parser_version: str
    reading = 1  # raise it when a release takes more from the same archive, and the next sync reads that again
    has_rivals = True  # False if each timing is the best that one library found, so that none wins over another
    implementation_sql = "kernel"  # what makes one row of a family's page, besides the framework and its version
    ignored_columns: Collection[str] = ()
    # Two names of one bf16 GEMM kernel. How far their timings differ is the source's margin.
    same_kernel: tuple[str, str] | None = None

    @abstractmethod
    def fetch(self, pin: Pin, folder: Path, advance: Advance) -> Path:
        """Download its archive into the folder. Raises FetchFailed."""

    def recognises(self, path: Path) -> bool:
        """Return whether a file that was given to `import` is its archive."""
        return False

    @abstractmethod
    def unpack(self, path: Path, folder: Path) -> SurveyFiles:
        """Put the archive's tables in the folder. Raises UnreadableFile."""

    @abstractmethod
    def method(self, table: Table, device: str, workload: Workload, kernel: Kernel) -> str:
        """Return how a timing was measured. This is inside its digest, so it must never change."""

    def columns_sql(self, table: Table) -> str:
        """Return what to select from one of its own files, to get the table's columns."""
        return "*"

    def doubt_sql(self, table: Table, device: str) -> str:
        """Return SQL for a row's first `Doubt`, or for '' if it has none."""
        return f"CASE WHEN {table.beats_hardware_sql(device)} THEN '{Doubt.BEATS_HARDWARE}' ELSE '' END"

    def share_cautions(self, table: Table, device: str) -> list[ShareCaution]:
        """Return why some rows' shares may be too high. A row gets the first that fits."""
        return []

    def extra_ns_sql(self, table: Table, device: str) -> str:
        """Return SQL for the most that a row spends on work which its rivals leave out."""
        return "0"

    def caveats(self, table: Table, workload: Workload, kernel: Kernel, set_aside: str = "") -> tuple[str, ...]:
        """Return how a timing differs from its rivals'. Without `set_aside`, only what holds at any size."""
        return ()

    def survey_kernel(self, table: Table, workload: Workload, kernel: Kernel) -> KernelInfo:
        """Return what a timing's kernel is, and how to get it."""
        return KernelInfo(kernel.framework_name, kernel.version, kernel.name)

    def computation(self, timed: Timed) -> Computation | None:
        """Return the work of a timing that is read as a run."""
        table = next((table for table in TABLES.values() if table.title == timed.operation), None)
        if table is None:
            return None
        columns: dict[str, Any] = {name: str(timed.settings.get(name)) for name in table.types}
        columns |= {name: timed.size(name, least=table.least_size(name)) for name in table.sizes}
        return computation_of(table.name, columns)

    def clears_cache(self, timed: Timed) -> bool:
        return True  # `doubt_sql` and `share_cautions` say which of its rows do not


class RepositorySurveySource(RepositorySource, SurveySource, ABC):
    def fetch(self, pin: Pin, folder: Path, advance: Advance) -> Path:
        return self.fetch_copy(pin, folder, advance).write_archive(folder)
