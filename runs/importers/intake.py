"""Reads result files in full before anything is stored. What was read waits in a spool, not in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import IO, NamedTuple

from runs.importers.archives import is_archive, members_of
from runs.importers.base import MAX_REASON_LENGTH, Batch, Entry, Notice, Reading, Skipped, TableRead
from runs.importers.files import UnknownFormat, goes_with_another, may_hold_results, read_file, why_left_out
from runs.importers.inputs import InputFile, PastLimit, UnreadableFile
from runs.importers.set_archives import SetFound
from runs.importers.spool import SpoolWriter, read_spool
from runs.manifests.faults import MAX_FAULTS, printable

# More than a moderator could vouch for; the operator's own imports have no such limit.
MAX_UPLOADED_ENTRIES = 50_000


class Given(NamedTuple):
    label: str  # in messages
    file: InputFile
    named: bool  # or only found in a folder


@dataclass
class Found:
    """What files held, besides their entries."""

    count: int = 0
    sources: set[str] = field(default_factory=set)
    licensed_sources: set[str] = field(default_factory=set)  # those whose licence a file states
    formats: dict[str, str] = field(default_factory=dict)  # descriptions, by file
    tables: dict[str, TableRead] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    sets: list[str] = field(default_factory=list)  # the manifests of result sets
    faults: list[str] = field(default_factory=list)  # the files that cannot be read


class Intake(Found):
    def __init__(self, spool: IO[bytes], advance: Callable[[int], None] = lambda count: None) -> None:
        super().__init__()
        self.spool, self.advance, self.writer = spool, advance, SpoolWriter(spool)

    def unpacked(self, given: Iterable[Given]) -> list[Given]:
        """With each zip's result files in its place."""
        files = []
        for label, file, named in given:
            if not is_archive(file.name):
                files.append(Given(label, file, named))
                continue
            try:
                members = {path: member for path, member in members_of(file).items() if may_hold_results(path)}
                if not members:
                    raise UnreadableFile("this zip holds no result files")
                files += [Given(f"{label}/{printable(str(path), 300)}", one, False) for path, one in members.items()]
            except UnreadableFile as error:
                self.faults.append(f"{label}: {error}")
        return files

    def read(
        self, label: str, file: InputFile, batch: Batch, format_name: str | None = None, *, named: bool = True
    ) -> None:
        """A sound file of another format is refused if it was named, and skipped if it was only found."""
        try:
            if goes_with_another(file, batch):
                return
            importer, reading = read_file(file, batch, format_name)
            if not (named or format_name) and (reason := why_left_out(file, importer, batch)):
                raise UnknownFormat(reason)
            self.formats[label] = importer.DESCRIPTION
            self.take(label, reading, MAX_UPLOADED_ENTRIES if batch.is_upload else None)
        except UnreadableFile as error:
            if isinstance(error, UnknownFormat) and not named:
                self.skipped.append(Skipped(label, str(error)))
            else:
                lines = [line[:MAX_REASON_LENGTH] for line in str(error).splitlines()[:MAX_FAULTS]]
                lines += [f"only its first {MAX_FAULTS} faults are listed"] * (len(lines) == MAX_FAULTS)
                self.faults += [f"{label}: {line}" for line in (lines if len(self.faults) < MAX_FAULTS else lines[:1])]

    def take(self, label: str, reading: Reading, limit: int | None = None) -> None:
        for item in reading:
            if isinstance(item, Notice):
                self.notices.append(f"{label}: {item.message}.")
                self.tables |= {label: item} if isinstance(item, TableRead) else {}
                self.sets += [item.manifest] if isinstance(item, SetFound) else []
            elif limit and self.count + len(self.skipped) >= limit:
                raise PastLimit(f"an upload may hold at most {limit:,} entries; send it in parts")
            elif isinstance(item, Skipped):
                self.skipped.append(replace(item, where=f"{label}: {item.where}"))
            else:
                self.writer.write(item, f"{label}: ")
                self.sources.add(item.origin.source)
                if item.origin.details and item.origin.details.licence:
                    self.licensed_sources.add(item.origin.source)
                self.count += 1
            self.advance(1)

    def add(self, spool: IO[bytes], found: Found) -> None:
        """What another process read."""
        self.writer.append(spool)
        for name, more in vars(found).items():
            own = getattr(self, name)
            setattr(self, name, own | more if isinstance(own, set | dict) else own + more)

    def entries(self) -> Iterator[Entry]:
        """From the start, as often as needed. Nothing more can be read in afterwards."""
        self.writer.close()
        self.spool.seek(0)
        return read_spool(self.spool)
