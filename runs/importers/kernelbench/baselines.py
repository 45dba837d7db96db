"""KernelBench's baseline timing files: level → problem → statistics."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from runs.evidence.gpus import gpu_key
from runs.importers.base import (
    Entry,
    ImportOptions,
    InputFile,
    Notice,
    Origin,
    Reading,
    Skipped,
    UnreadableFile,
    UnusableEntry,
)
from runs.importers.facts import RunFacts
from runs.importers.kernelbench.checkout import TIMING_FOLDER, Checkout, machine_of
from runs.importers.kernelbench.figures import Figures
from runs.importers.kernelbench.index import find_problem, shipped_index
from runs.importers.kernelbench.machines import Machine, environment_of, protocol_of
from runs.importers.kernelbench.modes import Mode, contestant_of, mode_of
from runs.importers.kernelbench.sizes import refuse_old_sizes
from runs.importers.kernelbench.subjects import ProblemName, subject_of
from runs.importers.sources import CURATED_SOURCES, KERNELBENCH
from runs.manifests import BenchmarkRun, InvalidDocument, digest_of_bytes
from runs.manifests.documents import decode_text, load_json
from runs.manifests.faults import printable
from runs.manifests.fields import slugify
from runs.manifests.specs.run import UNSTATED_DATE

FORMAT = "kernelbench"
DESCRIPTION = 'KernelBench baseline timings, as {"level1": {"19_ReLU.py": {"mean": …}}}'
PARSER_VERSION = "kernelbench-baselines/1"
MAX_GPU_NAME_LENGTH = 100


@dataclass(frozen=True)
class TimingFile:
    """What holds for every entry of one file."""

    origin: Origin
    name: str
    machine: Machine
    mode: Mode
    observed_at: str = UNSTATED_DATE
    changed_on: date | None = None
    checkout: Checkout | None = None


def recognises(file: InputFile) -> bool:
    return re.search(r'"level[0-9]+"\s*:\s*\{', decode_text(file.content)) is not None


def read(file: InputFile, options: ImportOptions) -> Reading:
    levels = load_json(file.content)
    index = shipped_index()
    # Git on Windows checks the pinned files out with CRLF.
    pinned = index.pinned_name(file.digest) or index.pinned_name(digest_of_bytes(file.content.replace(b"\r\n", b"\n")))
    if pinned:
        if options != ImportOptions():
            yield Notice(f"this is KernelBench's own {pinned}, so it goes to its curated source and no option applies")
        yield from read_levels(levels, pinned_file(pinned))
        return
    timing_file = _other_file(file, options)
    if not timing_file.machine.label:
        yield Notice(
            "its machine is unnamed, so its runs rank with the source's other unnamed runs on that GPU and supersede "
            "nothing. Give --machine to name it"
        )
    entries = []
    for item in read_levels(levels, timing_file, options.gpu):
        entries += [item] if isinstance(item, Entry) else []
        yield item
    refuse_old_sizes(entries)


def pinned_file(name: str) -> TimingFile:
    """One of the files at the pinned commit, by `<machine>/<file>`."""
    index = shipped_index()
    pinned, path = index.timing_files[name], f"{TIMING_FOLDER}/{name}"
    machine, file_name = name.split("/")
    url = f"{KERNELBENCH.url}/blob/{index.commit}/{path}"
    return TimingFile(
        origin=Origin(KERNELBENCH.slug, path, pinned.digest, pinned.size_bytes, PARSER_VERSION, index.commit, url),
        name=name,
        machine=Machine(KERNELBENCH.slug, machine),
        mode=mode_of(file_name, None),
        observed_at=index.committed_at,
        changed_on=pinned.changed_on,
    )


def _other_file(file: InputFile, options: ImportOptions) -> TimingFile:
    if options.source in CURATED_SOURCES:
        raise UnreadableFile(
            f"only its pinned files go to the curated source {options.source}; choose another --source"
        )
    machine = options.machine or (machine_of(file.path) if file.path else None)
    file_name = printable(file.name, 90)
    return TimingFile(
        origin=Origin(options.source, file_name, file.digest, len(file.content), PARSER_VERSION),
        name=f"{machine}/{file_name}" if machine else file_name,
        machine=Machine(options.source, machine),
        mode=mode_of(file.name, options.name),
        checkout=Checkout.around(file.path),
    )


def read_levels(levels: Any, file: TimingFile, gpu: str | None = None) -> Iterator[Entry | Skipped | Notice]:
    if not isinstance(levels, dict) or not any(re.fullmatch(r"level[0-9]+", name) for name in levels):
        raise UnreadableFile(f"expected {DESCRIPTION}")
    timings: dict[str, Any] = {}
    for level, problems in levels.items():
        if isinstance(problems, dict):
            timings |= {f"{level}/{name}": stats for name, stats in problems.items()}
        else:
            yield Skipped(printable(level), "expected a level: an object of problems")
    if not timings:
        raise UnreadableFile("it holds no problems")
    stated = {name for stats in timings.values() if (name := _stated_gpu(stats))}
    if not stated and not gpu:
        raise UnreadableFile("no entry names its hardware; give --gpu")
    if gpu and (others := sorted(name for name in stated if gpu_key(name) != gpu_key(gpu))):
        yield Notice(f"--gpu applies only to entries without hardware; others say {printable(', '.join(others))}")
    fallback = gpu or (stated.pop() if len(stated) == 1 else None)
    for key, stats in timings.items():
        try:
            yield _entry(file, key, stats, _stated_gpu(stats) or fallback)
        except (UnusableEntry, InvalidDocument) as error:
            yield Skipped(printable(key), str(error).replace("\n", "; "))


def _stated_gpu(stats: Any) -> str | None:
    name = stats.get("hardware") if isinstance(stats, dict) else None
    return name.strip() or None if isinstance(name, str) else None


def _entry(file: TimingFile, key: str, stats: Any, gpu: str | None) -> Entry:
    problem = find_problem(key, file.checkout)
    figures = None if stats is None else Figures.read(stats)
    if gpu is None:
        what = "it names no hardware" if figures else "it failed, on a GPU that is not stated"
        raise UnusableEntry(f"{what}, and the file's other entries name several; give --gpu")
    if not gpu.isprintable() or len(gpu) > MAX_GPU_NAME_LENGTH:
        raise UnusableEntry(f"hardware is {printable(gpu, 40)}; it must be a GPU's name")
    machine, mode, name = file.machine, file.mode, ProblemName.of(key)
    subject = subject_of(key, problem)
    contestant = contestant_of(mode, machine.source, subject, key.partition("/")[2], problem)
    protocol, environment = protocol_of(machine), environment_of(machine, gpu)
    external_id = "/".join(filter(None, (machine.label, mode.key, key)))
    native: dict[str, Any] = {"source": machine.source, "benchmark": file.name, "externalId": external_id}
    spec = {
        "implementationDigest": contestant.revision.digest,
        "workloadDigest": subject.workload.digest,
        "protocolDigest": protocol.digest,
        "environmentDigest": environment.digest,
        # The timing script writes null when the problem raised an error.
        "status": "passed" if figures else "runtime_error",
        "sourceNative": native | ({"metrics": figures.native_metrics()} if figures else {}),
        "observedAt": file.observed_at,
    }
    run = BenchmarkRun.build(
        spec | (figures.spec_fields() if figures else {}),
        name=slugify(f"kernelbench-{machine.label or ''}-{mode.key}-{name.short}"),
        title=" · ".join(filter(None, (name.title, mode.title, machine.title))),
    )
    facts = RunFacts(
        machine=machine.label,
        machine_title=machine.title,
        rounding_step=figures.rounding_step if figures else None,
        figures_changed_on=file.changed_on,
    )
    return Entry(key, file.origin, run, protocol, environment, subject, contestant, facts)
