"""Reads result files in full before anything is stored. What was read waits in a spool, not in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from runs.catalog.known_parts import PublicParts
from runs.importers.base import Batch, Entry, ImportOptions, Notice, Reading, Skipped
from runs.importers.files import UnknownFormat, find_files, read_file
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.spool import SpoolWriter, read_spool
from runs.manifests.faults import printable

MAX_FAULTS_SHOWN = 50


class Intake:
    def __init__(self, spool: IO[bytes], advance: Callable[[int], None] = lambda count: None) -> None:
        self.spool, self.advance = spool, advance
        self.writer = SpoolWriter(spool)
        self.count = 0
        self.sources: set[str] = set()
        self.formats: dict[str, str] = {}  # descriptions, by file
        self.skipped: list[Skipped] = []
        self.notices: list[str] = []
        self.faults: list[str] = []  # the files that cannot be read

    def read_paths(self, paths: Iterable[Path], options: ImportOptions, format_name: str | None = None) -> None:
        files: dict[Path, bool] = {}  # whether each was named, or only found in a folder
        for path in paths:
            try:
                files |= {file: file == path for file in find_files(path)}
            except UnreadableFile as error:
                self.faults.append(f"{printable(str(path), 1000)}: {error}")
        batch = Batch([InputFile.at(path) for path in files], options, PublicParts())
        for file, (path, named) in zip(batch.files, files.items(), strict=True):
            self.read(printable(str(path), 1000), file, batch, format_name, named=named)

    def read(
        self, label: str, file: InputFile, batch: Batch, format_name: str | None = None, *, named: bool = True
    ) -> None:
        """A sound file of another format is refused if it was named, and skipped if it was only found."""
        try:
            importer, reading = read_file(file, batch, format_name)
            self.formats[label] = importer.DESCRIPTION
            self.take(label, reading)
        except UnreadableFile as error:
            if isinstance(error, UnknownFormat) and not named:
                self.skipped.append(Skipped(label, str(error)))
            else:
                self.faults += [f"{label}: {line}" for line in str(error).splitlines()[:MAX_FAULTS_SHOWN]]

    def take(self, label: str, reading: Reading) -> None:
        for item in reading:
            if isinstance(item, Notice):
                self.notices.append(f"{label}: {item.message}.")
            elif isinstance(item, Skipped):
                self.skipped.append(replace(item, where=f"{label}: {item.where}"))
            else:
                self.writer.write(item, f"{label}: ")
                self.sources.add(item.origin.source)
                self.count += 1
            self.advance(1)

    def entries(self) -> Iterator[Entry]:
        """From the start, as often as needed. Nothing more can be read in afterwards."""
        self.writer.close()
        self.spool.seek(0)
        return read_spool(self.spool)
