"""Results and baselines from files, or from one typed time. No database is needed."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from runs.evidence.durations import parse_duration
from runs.importers.base import Batch, Entry, ImportOptions, Notice, Reading
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.kernelbench import baselines, evaluations, upstream
from runs.importers.kernelbench.index import level_problems, shipped_index
from runs.importers.kernelbench.modes import COMPILED, EAGER
from runs.importers.kernelbench.precisions import AS_WRITTEN
from runs.manifests import InvalidDocument
from runs.manifests.documents import load_json
from runs.manifests.faults import printable
from runs.refusals import InvalidFields
from runs.scoring.results import UNSTATED_GPU, Baseline, LevelResults, ProblemResult

MAX_ENTRIES = 2000  # KernelBench has 270 problems
FALLBACK_DTYPE = "bf16"  # has the lowest floors, so that an unstated precision never flags an honest time


@contextmanager
def _as_field_error(field: str, file: InputFile) -> Iterator[None]:
    """Turn an error in reading the file into `InvalidFields` for that field."""
    try:
        yield
    except (UnreadableFile, InvalidDocument) as error:
        cause = str(error).splitlines()[0].replace("check --level", "check the level")
        raise InvalidFields({field: f"{printable(file.name)}: {cause}"}) from None
    except OSError as error:
        raise InvalidFields({field: f"{printable(file.name)} cannot be opened: {error.strerror}"}) from None


def _batch(file: InputFile, document: Any, gpu: str | None, dtype: str | None, **known: Any) -> Batch:
    """Return an import batch of one file, with defaults for the GPU and precision, which a score can do without."""
    gpu = gpu or (None if "'hardware': '" in str(document) else UNSTATED_GPU)
    return Batch([file], ImportOptions(gpu=gpu, dtype=dtype or FALLBACK_DTYPE, **known))


def is_published(baseline: InputFile) -> bool:
    """Return whether it is one of KernelBench's own files."""
    with _as_field_error("baseline", baseline):
        return any(map(shipped_index().pinned_name, baseline.digests_as_checked_out()))


def precision_of(stated: str | None, *, against_published: bool) -> str | None:
    """Return the precision of both sides: that of a published baseline, else the stated one."""
    if not against_published:
        return stated
    if stated not in (None, AS_WRITTEN):
        raise InvalidFields({"dtype": f"Published baselines are fp32, so give your own {stated} baseline."})
    return AS_WRITTEN


def _collect(reading: Reading, level: int) -> tuple[LevelResults, Entry | None]:
    """Return an importer's results for one level by problem number, and the last of those entries, if any."""
    timings, example = LevelResults(level), None
    numbered = re.compile(rf"(?:level{level}/|problem )([0-9]{{1,6}})")
    for item in reading:
        if isinstance(item, Notice) or not (place := numbered.match(item.where)):
            continue
        if isinstance(item, Entry):
            timings.timed[int(place[1])], example = ProblemResult.of(item), item
        else:
            timings.unusable[int(place[1])] = item.reason
    return timings, example


def results_in(file: InputFile, level: int, gpu: str | None, dtype: str | None = None) -> LevelResults:
    """Read a level's results from a KernelBench eval_results.json. Only sample 0 is scored, as upstream does."""
    with _as_field_error("results", file):
        document = load_json(file.content())
        if not evaluations.recognises(file) or not isinstance(document, dict) or len(document) > MAX_ENTRIES:
            raise UnreadableFile("this is not a KernelBench eval_results.json")
        evaluations.check_level(document, level)
        first = {
            number: [item for item in (value if isinstance(value, list) else [value]) if _is_sample_zero(item)][:1]
            for number, value in document.items()
        }
        return _read_samples(first, level, gpu, dtype)


def _is_sample_zero(sample: Any) -> bool:
    return not isinstance(sample, dict) or sample.get("sample_id", 0) in (0, "0")


def _read_samples(samples: dict[str, Any], level: int, gpu: str | None, dtype: str | None) -> LevelResults:
    """Read samples in the form of eval_results.json through KernelBench's importer."""
    file = InputFile.of("eval_results.json", json.dumps(samples).encode())
    timings, _ = _collect(evaluations.read(file, _batch(file, samples, gpu, dtype, level=level, name="yours")), level)
    timings.is_precision_known = bool(dtype)
    timings.unusable |= {number: "it has no sample 0" for number in timings.unusable if samples.get(str(number)) == []}
    return timings


def one_result(level: int, problem: str, time: str, gpu: str | None, dtype: str | None = None) -> LevelResults:
    """Return the results for a single typed time. `problem` is its number or its file's name."""
    problems, typed = level_problems(level), problem.lower().lstrip("#").removesuffix(".py")
    names = {name: n for n, key in problems.items() for name in (str(n), key.lower()[:-3], key.lower()[7:-3])}
    if typed not in names:
        raise InvalidFields({"problem": f"Level {level} has no such problem. Give a number from 1 to {len(problems)}."})
    try:
        milliseconds = parse_duration(time) / 1e6
    except ValueError as error:
        raise InvalidFields({"time": str(error)}) from None
    sample = {"compiled": True, "correctness": True, "runtime": milliseconds}
    timings = _read_samples({str(names[typed]): sample}, level, gpu, dtype)
    if timings.unusable:
        raise InvalidFields({"gpu": next(iter(timings.unusable.values()))})
    for timing in timings.timed.values():
        timing.checks[:] = [check for check in timing.checks if check.id != "source_flag"]  # no harness has seen it
    return timings


def baseline_in(file: InputFile, level: int, dtype: str | None = None) -> Baseline:
    """Read a level's baseline from a KernelBench timing file.

    A file that is not one of KernelBench's own counts as eager unless its name contains `compile`.
    """
    with _as_field_error("baseline", file):
        document = load_json(file.content())
        if not baselines.recognises(file) or not isinstance(document, dict):
            raise UnreadableFile(f"expected {baselines.DESCRIPTION}")
        if sum(len(problems) if isinstance(problems, dict) else 1 for problems in document.values()) > MAX_ENTRIES:
            raise UnreadableFile(f"it has more than {MAX_ENTRIES:,} entries")
        mode = COMPILED if "compile" in file.name.lower() else EAGER
        timings, example = _collect(baselines.read(file, _batch(file, document, None, dtype, name=mode.title)), level)
        if example is None:
            raise UnreadableFile(f"it has no timings of level {level}; check --level")
    name, origin, machine = example.implementation.revision.title, example.origin, example.facts.machine_title
    where = " and ".join(timings.gpus) or "a GPU that is not stated"
    if origin.source == upstream.SLUG:
        citation = f"{upstream.NAME} ({upstream.LICENCE}): {name} on {where} ({machine}). {origin.url}"
    else:
        citation, machine = f"{name} on {where}, from the file {origin.file}, {origin.digest}", None
    return Baseline(name, name != EAGER.title, citation, timings, machine)
