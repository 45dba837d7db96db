"""The base classes for the modules of `curated/`. A source fetches and reads files, and `sync.py` stores them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runs.evidence.doubts import Doubt
from runs.importers.base import Batch, ImportOptions, Reading
from runs.importers.files import read_file
from runs.importers.inputs import InputFile
from runs.site.sources.fetching import FetchFailed
from runs.site.surveys.kernels import Kernel
from runs.site.surveys.tables import Table, Workload

Advance = Callable[[int], None]  # reports progress, which also keeps a job alive


@dataclass(frozen=True)
class Pin:
    """The URL and version to fetch, as the site's curator has set them."""

    url: str
    version: str

    def commit(self) -> str:
        if not re.fullmatch(r"[0-9a-f]{40}", self.version):
            raise FetchFailed("its pinned version must be a commit's 40 hex digits")
        return self.version

    def release(self) -> tuple[str, str]:
        """Return a package's version, and the SHA-256 of its archive."""
        if not (pin := re.fullmatch(r"(\S+) sha256:([0-9a-f]{64})", self.version)):
            raise FetchFailed("its pinned version must be a release and its archive's hash, such as 0.8.5 sha256:…")
        return pin[1], pin[2]


class CuratedSource:
    """The initial values of a curated source's `Source` row. After that, a curator can change them in the admin."""

    slug: str
    name: str
    url: str
    attribution: str
    licence: str
    pinned_version: str


@dataclass(frozen=True)
class Fetched:
    """A fetched file to keep. A results file comes with the entries read from it; a problem's code has none."""

    name: str
    content: bytes
    reading: Reading | None = None


class RunSource(CuratedSource, ABC):
    """A source whose figures are stored as runs."""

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


class SurveySource(CuratedSource, ABC):
    """A source with too many timings to store as runs. Its rows go into the tables of `surveys/tables.py`.

    Its rules are SQL over a survey's columns, since a sync applies them to millions of rows.
    """

    parser_version: str
    harness: str  # the name in its timings' protocol
    ignored_columns: Collection[str] = ()
    # Two names of one bf16 GEMM kernel. How far their timings differ is the source's margin.
    same_kernel: tuple[str, str] | None = None

    @abstractmethod
    def fetch(self, pin: Pin, folder: Path, advance: Advance) -> Path:
        """Download its archive into the folder. Raises FetchFailed."""

    @abstractmethod
    def recognises(self, path: Path) -> bool:
        """Return whether a file that was given to `import` is its archive."""

    @abstractmethod
    def unpack(self, path: Path, folder: Path) -> SurveyFiles:
        """Put the archive's tables in the folder. Raises UnreadableFile."""

    @abstractmethod
    def method(self, table: Table, device: str, workload: Workload, kernel: Kernel) -> str:
        """Return how a timing was measured. This is inside its digest, so it must never change."""

    def doubt_sql(self, table: Table, device: str) -> str:
        """Return SQL for a row's first `Doubt`, or for '' if it has none."""
        return f"CASE WHEN {table.beats_hardware_sql(device)} THEN '{Doubt.BEATS_HARDWARE}' ELSE '' END"

    def extra_ns_sql(self, table: Table, device: str) -> str:
        """Return SQL for the most that a row spends on work which its rivals leave out."""
        return "0"

    def caveats(self, table: Table, workload: Workload, kernel: Kernel, set_aside: str = "") -> tuple[str, ...]:
        """Return how a timing differs from its rivals'. Without `set_aside`, only what holds at any size."""
        return ()
