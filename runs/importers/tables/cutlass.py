"""The CUTLASS profiler's CSV."""

import re

from runs.evidence.dtypes import known_dtype
from runs.importers.base import Batch, Entry, Reading, Skipped, UnusableEntry, entry_or_skipped
from runs.importers.fitting import RunBuilder, environment_named, named_implementation, token, unspecified_subject
from runs.importers.inputs import InputFile
from runs.importers.tables.sheet import Record, Sheet, find_header, has_columns, key_of
from runs.importers.times import nanoseconds, timing_fields
from runs.manifests.faults import printable

FORMAT = "cutlass"
DESCRIPTION = "the CUTLASS profiler's CSV"
PARSER_VERSION = "cutlass/1"

_OWNER = "cutlass"
_IS_HEADER = has_columns("OperationKind", "Operation", "Runtime")
_RESULTS = re.compile(
    r"problem|provider|operationkind|operation|disposition|status|bytes|flops(byte)?|runtime[0-9]*|gbs|gflops|"
)
# These describe the kernel, or tune it at run time. Any other column is taken to describe the problem.
_KERNEL = re.compile(
    r"opclass|accum|(cta|cluster|warps|inst)[mnk].*|stages|m(in|ax)cc|splitk.*|rasterorder|swizzle.*|usepdl|iteratoralgorithm|enable.*"
)
_RUNTIME_TYPE = re.compile("(?i)runtime.input")  # `invalid` where the kernel's own type is fixed
_STATUSES = {
    "passed": "passed",
    "not_verified": "passed",
    "incorrect": "incorrect_numerical",
    "failed": "runtime_error",
}


def recognises(file: InputFile) -> bool:
    return find_header(file, _IS_HEADER) is not None


def read(file: InputFile, batch: Batch) -> Reading:
    sheet = Sheet(file, _IS_HEADER, batch.options, "the columns OperationKind, Operation and Runtime")
    batch.options.require(gpu="which GPU it was run on")
    yield from sheet.notices()
    yield from batch.machine_notices()
    method = "Mean runtime over the profiler's iterations."
    harness = RunBuilder("CUTLASS profiler", method, "mean", batch.origin(file, PARSER_VERSION), batch.options.machine)
    keys = list(map(key_of, sheet.headings))
    kernel = [index for index, key in enumerate(keys) if _KERNEL.fullmatch(key)]
    problem = [index for index, key in enumerate(keys) if index not in kernel and not _RESULTS.fullmatch(key)]
    for record in sheet.records():
        if isinstance(record, Skipped):
            yield record
        else:
            yield entry_or_skipped(record.where, _entry, record, kernel, problem, harness, batch.options.gpu)


def _entry(record: Record, kernel: list[int], problem: list[int], harness: RunBuilder, gpu: str) -> Entry:
    headings, disposition = record.sheet.headings, record.text("Disposition").lower() or "not_verified"
    if disposition not in _STATUSES:
        raise UnusableEntry(f"the profiler did not run it: {printable(disposition, 40)}")
    runtime = record.required_number("Runtime")
    status = _STATUSES[disposition]
    if status == "passed" and (runtime == 0 or record.text("Status").lower() not in ("", "success")):
        status = "runtime_error"
    fields = {"status": status} | (
        {"correctness": {"comparator": "cutlass_reference"}} if disposition == "passed" else {}
    )
    metrics = {}
    if status == "passed":
        fields |= timing_fields("mean", {"mean": nanoseconds("Runtime", runtime, "ms")})
        # The column headed GB/s is in GiB/s.
        stated = {"runtime_ms": runtime, "gib_per_s": record.number("GB/s"), "gflop_per_s": record.number("GFLOPs")}
        metrics = {name: float(value) for name, value in stated.items() if value is not None}

    for size in ("m", "n", "k"):
        if record.sheet.index(size) is not None and record.text("OperationKind").lower() == "gemm":
            record.required_number(size)
    # Operands get a suffix, or in lower case a convolution's operand `C` and its size `c` would have one name.
    settings = {}
    for index in problem:
        heading, cell = headings[index], record.cells[index]
        if cell and (known_dtype(cell) or not _RUNTIME_TYPE.match(heading)):
            settings[f"{heading}_operand" if ":" in cell else heading] = record.setting(index)
    subject = unspecified_subject(_OWNER, record.text("OperationKind").lower(), settings, None)
    provider, name = record.text("Provider"), record.text("Operation")
    described = {token(headings[index]): str(record.setting(index)) for index in kernel if record.cells[index]}
    if provider.upper() not in ("", "CUTLASS"):  # a cuBLAS row repeats the name of the kernel it was compared with
        name, described = provider, {}
    elif described.get("split_k_slices", "1") != "1":
        name += f", split-k {described['split_k_slices']}"
    variants = [{"name": "profiled", "install": {"kind": "source"}, "requirements": described}]
    implementation = named_implementation(_OWNER, name, subject.definition, buildVariants=variants)
    return harness.entry(record.where, subject, implementation, environment_named(gpu), fields, metrics=metrics)
