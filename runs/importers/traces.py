"""FlashInfer-Bench and SOL-ExecBench traces, with their definitions. Neither's code or arithmetic is run."""

import ast
import json
import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictInt

from runs.importers.base import Batch, Entry, Notice, Reading, Subject, UnusableEntry, entry_or_skipped
from runs.importers.fitting import (
    RunBuilder,
    checked_name,
    dtype_named,
    environment_named,
    named_implementation,
    token,
    tokens,
    tolerance_in,
)
from runs.importers.foreign_json import ForeignModel, validate_as
from runs.importers.inputs import InputFile, UnreadableFile, json_lines
from runs.importers.kernelbench.evaluator import Namespace, Unsupported
from runs.importers.times import nanoseconds, timing_fields
from runs.manifests import InvalidDocument, OperationSpec, WorkloadCase, digest_of, digest_of_bytes
from runs.manifests.documents import load_json
from runs.manifests.faults import printable
from runs.manifests.fields import distinct_slug, slugify

FORMAT = "traces"
DESCRIPTION = "FlashInfer-Bench or SOL-ExecBench traces, with their definitions"
PARSER_VERSION = "traces/1"

_SAME_STATUS = (
    "PASSED INCORRECT_NUMERICAL INCORRECT_SHAPE INCORRECT_DTYPE RUNTIME_ERROR COMPILE_ERROR TIMEOUT INVALID_REFERENCE"
)
_STATUSES = {status: status.lower() for status in _SAME_STATUS.split()} | {"REWARD_HACK": "suspected_reward_hack"}

# A file that has been through pandas has 64.0 for 64.
Size = Annotated[StrictInt, BeforeValidator(lambda n: int(n) if isinstance(n, float) and n.is_integer() else n)]
Limit = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]


class Tolerance(ForeignModel, extra="allow"):
    max_atol: Limit | None = Field(None, serialization_alias="maxAbsoluteError")
    max_rtol: Limit | None = Field(None, serialization_alias="maxRelativeError")
    required_matched_ratio: Limit | None = Field(None, serialization_alias="requiredMatchedRatio")


class Axis(ForeignModel):
    type: str
    value: Size | None = None
    expression: str | None = None


class Operand(ForeignModel):
    shape: list[Size | str] | None = None
    dtype: str


class Definition(ForeignModel):
    name: str
    op_type: str | None = None
    axes: dict[str, Axis]
    inputs: dict[str, Operand]
    outputs: dict[str, Operand]
    reference: str | None = None


class Workload(ForeignModel):
    uuid: str | None = None
    axes: dict[str, Size]
    inputs: dict[str, dict[str, Any]] = {}
    tolerance: Tolerance | None = None


class Environment(ForeignModel):
    hardware: str | None = None
    device: str | None = None  # in files from mid-2025
    libs: dict[str, str] | None = None


class Evaluation(ForeignModel):
    status: str
    environment: Environment
    timestamp: datetime | None = None
    correctness: dict[str, Any] | None = None
    performance: dict[str, Any] | None = None


class Trace(ForeignModel):
    definition: str
    workload: Workload
    solution: str | None = None
    evaluation: Evaluation | None = None


def _is_trace(file: InputFile) -> bool:
    return '"definition"' in file.head and ('"workload"' in file.head or '"evaluation"' in file.head)


def _is_definition(file: InputFile) -> bool:
    return (
        file.is_json and not _is_trace(file) and all(f'"{key}"' in file.head for key in ("axes", "inputs", "outputs"))
    )


def recognises(file: InputFile) -> bool:
    return (file.is_json and _is_trace(file)) or _is_definition(file)


def _documents(file: InputFile) -> Iterator[tuple[str, Any]]:
    """Yield each document with its place in the file, which holds JSON Lines, one object or one list."""
    first_line = file.head.partition("\n")[0].strip()
    if first_line.startswith('{"') and (first_line.endswith("}") or "\n" not in file.head):
        yield from ((f"line {number}", value) for number, value in json_lines(file.lines()))
    elif isinstance(document := load_json(file.content()), list):
        yield from ((f"item {number}", value) for number, value in enumerate(document, 1))
    else:
        yield "the trace", document


def _definitions(batch: Batch) -> dict[str, list[Definition]]:
    """Return the distinct definitions in the batch's files, by name."""
    by_name: dict[str, list[Definition]] = {}
    for file in batch.files:
        with suppress(InvalidDocument, UnreadableFile, OSError):  # reported when that file's turn comes
            for _, document in _documents(file) if _is_definition(file) else ():
                definition = validate_as(Definition, document)
                versions = by_name.setdefault(definition.name, [])
                if definition not in versions:
                    versions.append(definition)
    return by_name


def read(file: InputFile, batch: Batch) -> Reading:
    if _is_definition(file):
        names = [printable(validate_as(Definition, document).name) for _, document in _documents(file)]
        yield Notice(f"it defines {', '.join(names)} for the traces given with it, and holds no runs itself")
        return
    if not batch.once(_definitions):
        raise UnreadableFile("traces need their definitions; give the definition files together with them")
    yield from batch.machine_notices()
    is_sol = '"has_nan"' in file.head or '"tolerance"' in file.head or "REWARD_HACK" in file.head
    name, method, statistic = "FlashInfer-Bench", "The mean of the harness's median latencies.", "mean"
    if is_sol:
        name, method, statistic = "SOL-ExecBench", "The harness's median latency.", "median"
    harness = RunBuilder(name, method, statistic, batch.origin(file, PARSER_VERSION), batch.options.machine)
    for where, document in _documents(file):
        yield entry_or_skipped(where, _entry, where, document, harness, batch)


def _entry(where: str, document: Any, harness: RunBuilder, batch: Batch) -> Entry:
    trace = validate_as(Trace, document)
    if (evaluation := trace.evaluation) is None:
        raise UnusableEntry("it is a workload with no evaluation")
    versions = batch.once(_definitions).get(trace.definition, [])
    if len(versions) != 1:
        count = "several different definitions" if versions else "no definition"
        raise UnusableEntry(f"the files given have {count} named {printable(trace.definition)}")
    if (status := _STATUSES.get(evaluation.status)) is None:
        raise UnusableEntry(f"the status {printable(evaluation.status, 40)} is not known")
    comparator = f"{token(harness.name)}_eval"
    subject = _subject(versions[0], trace.workload, comparator)
    fields: dict[str, Any] = {"status": status}
    if evaluation.correctness:
        names = {"maximumAbsoluteError": "max_absolute_error", "maximumRelativeError": "max_relative_error"}
        fields["correctness"] = {"comparator": comparator} | _finite(evaluation.correctness, names)
    performance, metrics = evaluation.performance or {}, {}
    if status == "passed" and "latency_ms" in performance:
        latency = nanoseconds("latency_ms", performance["latency_ms"], "ms")
        fields |= timing_fields(harness.statistic, {harness.statistic: latency})
        stated = _finite(performance, {name: name for name in ("latency_ms", "reference_latency_ms", "speedup_factor")})
        metrics = {name: value for name, value in stated.items() if value > 0}  # 0 means not measured
    implementation = named_implementation(
        harness.origin.source, trace.solution or batch.options.name or "", subject.definition
    )
    machine = evaluation.environment
    gpu = machine.hardware or machine.device or batch.options.gpu
    environment = environment_named(gpu, software=_software(machine.libs or {}))
    more = tolerance_in((trace.workload.tolerance or Tolerance()).model_extra or {})
    return harness.entry(
        where,
        subject,
        implementation,
        environment,
        fields,
        metrics=metrics,
        moment=evaluation.timestamp,
        tolerance=more,
    )


def _finite(values: dict[str, Any], names: dict[str, str]) -> dict[str, float]:
    """Return the values that are finite numbers. `names` maps each key of the result to its key in `values`.

    A trace can give an error as the string "NaN" or "Infinity", which a manifest cannot hold.
    """
    found = {name: values.get(key) for name, key in names.items()}
    return {name: value for name, value in found.items() if isinstance(value, int | float) and abs(value) < math.inf}


def _software(libraries: dict[str, str]) -> dict[str, Any]:
    """Convert a trace's library versions to the `software` field of an environment."""
    others = {plain: libraries[name] for name, plain in tokens(libraries).items()}
    software: dict[str, Any] = {}
    if torch := others.pop("torch", None):
        software["framework"] = {"name": "pytorch", "version": torch}
    if cuda := others.pop("cuda", None):
        software["cudaToolkit"] = cuda
    return software | ({"libraries": others} if others else {})


def _operation(definition: Definition) -> OperationSpec:
    name, axis_names = checked_name("the definition's name", definition.name), tokens(definition.axes)
    axes = {}
    for original, axis in definition.axes.items():
        role: dict[str, dict[str, Any]] = {
            "const": {"role": "constant", "value": axis.value},
            "expr": {"role": "derived", "expression": (axis.expression or "").lower()},
        }
        axes[axis_names[original]] = {"type": "integer"} | role.get(axis.type, {"role": "variable"})

    def arguments(operands: dict[str, Operand]) -> list[dict[str, Any]]:
        described: list[dict[str, Any]] = []
        for original, plain in tokens(operands).items():
            dtype, shape = dtype_named(operands[original].dtype), operands[original].shape
            sizes = [
                size if isinstance(size, int) else int(size) if size.isdecimal() and len(size) < 16 else token(size)
                for size in shape or []
            ]
            kind = {"tensor": {"shape": sizes, "dtype": dtype}} if sizes else {"scalar": {"dtype": dtype}}
            described.append({"name": plain, **kind})
        return sorted(described, key=lambda argument: argument["name"])

    spec: dict[str, Any] = {
        "family": slugify(definition.op_type or "").rstrip("-") or "other",
        "axes": axes,
        "inputs": arguments(definition.inputs),
        "outputs": arguments(definition.outputs),
        "semantics": {"expression": name, "mutation": "none", "determinism": "unspecified"},
    }
    if definition.reference:
        digest = digest_of_bytes(definition.reference.encode(errors="replace"))
        spec["reference"] = {"language": "python", "artifact": {"uri": f"urn:{digest}", "digest": digest}}
    return OperationSpec.build(spec, name=distinct_slug("traces", name), title=name)


def _sizes(operation: OperationSpec, given: dict[str, int]) -> dict[str, int]:
    """Return the size of each axis: constant, given by the workload, or computed from its expression."""
    scope = Namespace(
        {name: axis.value for name, axis in operation.spec.axes.items() if axis.value is not None} | given
    )
    for name, axis in operation.spec.axes.items():
        if axis.expression:
            try:
                scope.names[name] = scope.value(ast.parse(axis.expression.strip(), mode="eval").body)
            except (Unsupported, SyntaxError, RecursionError):
                raise UnusableEntry(f"the axis {name} = {axis.expression} cannot be worked out") from None
    return scope.names


def _subject(definition: Definition, workload: Workload, comparator: str) -> Subject:
    operation = _operation(definition)
    axes = {plain: workload.axes[name] for name, plain in tokens(workload.axes).items()}
    sizes = _sizes(operation, axes)
    given = {plain: workload.inputs[name] for name, plain in tokens(workload.inputs).items()}
    tensors, scalars = {}, {}
    for argument in operation.spec.inputs:
        source = given.get(argument.name, {})
        if argument.tensor:
            if missing := [size for size in argument.tensor.shape if isinstance(size, str) and size not in sizes]:
                raise UnusableEntry(f"the workload gives no size for the axis {missing[0]}")
            # Equal axes can have different data, so the workload's id is part of it. A file's path is never stored.
            identity = workload.uuid or (
                digest_of(json.dumps(source, sort_keys=True))[7:23] if "path" in source else ""
            )
            tensors[argument.name] = {
                "shape": [sizes[size] if isinstance(size, str) else size for size in argument.tensor.shape],
                "dtype": argument.tensor.dtype,
                "data": {"generator": token(f"{source.get('type', 'unspecified')}_{identity}")},
            }
        elif argument.scalar and isinstance(value := source.get("value"), int | float):
            scalars[argument.name] = {"dtype": argument.scalar.dtype, "value": value + 0}
    stated = workload.tolerance or Tolerance()
    limits = stated.model_dump(by_alias=True, exclude_none=True, include=set(Tolerance.model_fields))
    spec = {
        "operationSpecDigest": operation.digest,
        "axes": axes,
        "tensors": tensors,
        "correctness": {"comparator": comparator} | limits,
    } | ({"scalars": scalars} if scalars else {})
    slug = operation.metadata.name
    return Subject(slug, operation, WorkloadCase.build(spec, name=slug, title=operation.title))
