"""Reads result files in full before anything is stored."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from runs.importers.base import Entry, ImportOptions, Notice, Skipped, UnreadableFile
from runs.importers.files import find_files, read_path
from runs.manifests.faults import printable


@dataclass
class Intake:
    entries: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # the files that cannot be read


def read_paths(
    paths: Iterable[Path],
    options: ImportOptions,
    format_name: str | None = None,
    advance: Callable[[int], None] = lambda count: None,
) -> Intake:
    intake = Intake()
    for path in paths:
        try:
            files = find_files(path)
        except UnreadableFile as error:
            intake.faults.append(f"{_shown(path)}: {error}")
            continue
        for file in files:
            try:
                for item in read_path(file, options, format_name, named=file == path):
                    _take(intake, file, item)
                    advance(1)
            except UnreadableFile as error:
                intake.faults += [f"{_shown(file)}: {line}" for line in str(error).splitlines()]
    return intake


def _shown(path: Path) -> str:
    return printable(str(path), 1000)


def _take(intake: Intake, file: Path, item: Entry | Skipped | Notice) -> None:
    if isinstance(item, Notice):
        intake.notices.append(f"{_shown(file)}: {item.message}.")
    elif isinstance(item, Skipped):
        intake.skipped.append(replace(item, where=": ".join(filter(None, (_shown(file), item.where)))))
    else:
        intake.entries.append(replace(item, where=f"{_shown(file)}: {item.where}"))
