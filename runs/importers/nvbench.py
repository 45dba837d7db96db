"""nvbench's JSON. Only cold GPU times become runs: batch and CPU-only times are measured another way."""

import math
from decimal import Decimal, InvalidOperation
from typing import Any

from pydantic import model_validator

from runs.importers.base import Batch, Entry, ImportOptions, Origin, Reading, UnusableEntry, entry_or_skipped
from runs.importers.fitting import RunBuilder, Setting, environment_named, named_implementation, unspecified_subject
from runs.importers.foreign_json import ForeignModel, validate_as
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.tables.roles import Role, parse_column_answer
from runs.importers.times import nanoseconds, sample_count, timing_fields
from runs.manifests.documents import load_json
from runs.manifests.faults import printable

FORMAT = "nvbench"
DESCRIPTION = "nvbench JSON"
PARSER_VERSION = "nvbench/1"

_GPU_TIME = "nv/cold/time/gpu/"
_STATISTICS = {"mean": "mean", "median": "median", "min": "min", "max": "max", "q1": "p25", "q3": "p75"}
# Files from before 2022 name summaries in words, and keep states, axes and summaries in objects.
_OLD_TAGS = {
    "Average GPU Time (Cold)": _GPU_TIME + "mean",
    "GPU Relative Standard Deviation (Cold)": _GPU_TIME + "stdev/relative",
    "Number of Samples (Cold)": "nv/cold/sample_size",
}


class Value(ForeignModel):
    name: str = ""
    type: str = "string"
    value: Any = None


class Summary(ForeignModel):
    tag: str = ""
    data: list[Value] | None = None


class State(ForeignModel):
    device: int | None = None
    is_skipped: bool = False
    skip_reason: str = ""
    axis_values: list[Value] | None = None
    summaries: list[Summary] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_old_layout(cls, state: Any) -> Any:
        if not isinstance(state, dict):
            return state
        state = dict(state)
        if isinstance(axes := state.get("axis_values"), dict):
            state["axis_values"] = [_named(name, value) for name, value in axes.items()]
        if isinstance(summaries := state.get("summaries"), dict):
            known = ((tag, summaries.get(name)) for name, tag in _OLD_TAGS.items())
            state["summaries"] = [
                {"tag": tag, "data": [_named("value", old.get("value"))]} for tag, old in known if isinstance(old, dict)
            ]
        return state


def _named(name: str, value: Any) -> Any:
    return value | {"name": name} if isinstance(value, dict) else value


class Device(ForeignModel):
    id: int
    name: str
    sm_version: int | None = None


class Benchmark(ForeignModel):
    name: str
    states: list[Any] | dict[str, Any] | None = None


class Results(ForeignModel):
    devices: list[Device] | None = None
    benchmarks: list[Benchmark]


def recognises(file: InputFile) -> bool:
    return file.is_json and ('"sm_version"' in file.head or ('"benchmarks"' in file.head and '"states"' in file.head))


def read(file: InputFile, batch: Batch) -> Reading:
    results = validate_as(Results, load_json(file.content()))
    if not any(benchmark.states for benchmark in results.benchmarks):
        raise UnreadableFile("it holds no benchmark states")
    yield from batch.machine_notices()
    harness = harness_for(batch.origin(file, PARSER_VERSION), batch)
    devices = {device.id: device for device in results.devices or []}
    for benchmark in results.benchmarks:
        states = list(benchmark.states.values()) if isinstance(benchmark.states, dict) else benchmark.states or []
        for number, state in enumerate(states, 1):
            where = f"{printable(benchmark.name)}, state {number}"
            yield entry_or_skipped(where, _entry, where, benchmark.name, state, devices, harness, batch.options)


def _implementation_axis(options: ImportOptions) -> str | None:
    """Return the axis that `--column` says names the implementation, if any. The other axes define the workload."""
    answers = map(parse_column_answer, options.columns)
    return next((axis for axis, role, _ in answers if role is Role.IMPLEMENTATION), None)


def harness_for(origin: Origin, batch: Batch) -> RunBuilder:
    method = "Mean GPU time of cold measurements. Results are not checked."
    return RunBuilder("nvbench", method, "mean", origin, batch.options.machine)


def _number(name: str, text: Any) -> Decimal:
    """Parse a number, which may be NaN or infinite. Raise `UnusableEntry` if it is none or has an extreme exponent."""
    try:
        number = Decimal(str(text))
        if not number.is_finite() or abs(number.adjusted()) < 100:
            return Decimal("NaN") if number.is_nan() else number
    except InvalidOperation:
        pass
    raise UnusableEntry(f"{name} is {printable(repr(text), 40)}; it must be a number")


def _setting(axis: Value) -> Setting:
    if axis.type not in ("int64", "float64"):
        return str(axis.value)
    number = _number(printable(axis.name, 40), axis.value)
    if not math.isfinite(number):
        raise UnusableEntry(f"the axis {printable(axis.name, 40)} is {number}")
    return int(number) if axis.type == "int64" and number == int(number) else float(number)


def _entry(
    where: str, benchmark: str, given: Any, devices: dict[int, Device], harness: RunBuilder, options: ImportOptions
) -> Entry:
    state = validate_as(State, given)
    if state.is_skipped:
        raise UnusableEntry(f"nvbench skipped it: {printable(state.skip_reason)}")
    stated = {
        item.tag: datum.value for item in state.summaries or [] for datum in item.data or [] if datum.name == "value"
    }
    if _GPU_TIME + "mean" not in stated:
        raise UnusableEntry("it has no cold GPU time; batch and CPU-only times are not imported")
    if state.device not in devices:
        raise UnusableEntry(f"it ran on device {state.device}, which the file does not list")
    device = devices[state.device]
    seconds = {
        name: _number(name, stated[_GPU_TIME + tag]) for tag, name in _STATISTICS.items() if _GPU_TIME + tag in stated
    }
    figures = {name: nanoseconds(name, value, "s") for name, value in seconds.items()}
    # With too few samples the deviation is infinite or null, which means that it was not measured.
    noise = stated.get(_GPU_TIME + "stdev/relative")
    if noise is not None and (fraction := _number("the relative deviation", noise)).is_finite():
        figures["std"] = nanoseconds("std", fraction * seconds["mean"], "s")
    samples = stated.get("nv/cold/sample_size")
    fields = timing_fields("mean", figures, sample_count("sample_size", samples and _number("sample_size", samples)))

    source = harness.origin.source
    settings = {axis.name: _setting(axis) for axis in state.axis_values or []}
    if len(settings) < len(state.axis_values or []):
        raise UnusableEntry("it has two axes with one name")
    name_axis = _implementation_axis(options)
    name = str(settings.pop(name_axis)) if name_axis and name_axis in settings else options.name
    subject = unspecified_subject(source, benchmark, settings, None)
    architecture = f"sm_{device.sm_version // 10}" if device.sm_version else None
    return harness.entry(
        where,
        subject,
        named_implementation(source, name or benchmark, subject.definition),
        environment_named(device.name, architecture),
        fields,
        metrics={"mean_s": float(seconds["mean"])},
        variant=f"device {device.id}",
    )
