import copy
import hashlib
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from runs.manifests import API_VERSION, InvalidDocument, WorkloadSuite, parse_manifest, read_manifests
from runs.manifests.kinds import KINDS
from tests.support.catalogue import entry, manifests_of

SUITE = WorkloadSuite.build(
    {
        "operationSpecDigest": "sha256:" + "0" * 64,
        "cases": [{"externalId": "no", "axes": {"n": 1}}],
        "correctness": {"comparator": "exact"},
        "aggregation": {"metric": "latency", "statistic": "geomean"},
    },
    name="suite",
)
SAMPLES = {manifest.kind: manifest for manifest in [*manifests_of(entry(interval=(990, 1010))), SUITE]}


def changed(kind, path, value):
    document = SAMPLES[kind].as_json()
    *parents, last = path.split(".")
    target = document
    for key in parents:
        target = target[int(key) if key.isdigit() else key]
    target[last] = value
    return document


def faults_of(document):
    with pytest.raises(InvalidDocument) as refused:
        read_manifests(document) if isinstance(document, bytes) else parse_manifest(document)
    return [str(fault) for fault in refused.value.faults]


def test_there_are_eight_kinds_and_each_has_a_sample():
    assert SAMPLES.keys() == KINDS.keys()
    assert len(KINDS) == 8


def test_the_digest_is_the_sha256_of_the_canonical_bytes_without_metadata():
    canonical = b'{"apiVersion":"kernelindex.dev/v1alpha1","kind":"SoftwareProject","spec":{"name":"Lab"}}'
    assert SAMPLES["SoftwareProject"].canonical == canonical
    assert SAMPLES["SoftwareProject"].digest == "sha256:" + hashlib.sha256(canonical).hexdigest()


def respell(value, rng):
    """The same value with its keys in another order, and some whole numbers written as floats."""
    if isinstance(value, dict):
        return {key: respell(value[key], rng) for key in rng.sample(list(value), len(value))}
    if isinstance(value, list):
        return [respell(item, rng) for item in value]
    return float(value) if type(value) is int and rng.random() < 0.5 else value


TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=30)
WRITERS = [
    json.dumps,
    lambda value: json.dumps(value, indent=3, ensure_ascii=False),
    lambda value: yaml.safe_dump(value, sort_keys=False),
    lambda value: yaml.safe_dump(value, sort_keys=False, default_flow_style=True),
    lambda value: "# a comment\n" + yaml.safe_dump(value, sort_keys=False, explicit_start=True, indent=4, width=20),
]


@given(
    kind=st.sampled_from(sorted(SAMPLES)),
    title=TEXT,
    number=st.floats(allow_nan=False, allow_infinity=False),
    rng=st.randoms(),
    write=st.sampled_from(WRITERS),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_key_order_metadata_and_spelling_never_change_a_digest(kind, title, number, rng, write, encoding):
    document = SAMPLES[kind].as_json()
    if kind == "BenchmarkRun":
        document["spec"]["sourceNative"] |= {"benchmark": "b" + title, "metrics": {"any": number}}
    expected = parse_manifest(document).digest
    document["metadata"] = {"name": "other", "title": "t" + title, "labels": {"a": "b"}}
    [manifest] = read_manifests(write(respell(document, rng)).encode(encoding))
    assert manifest.digest == expected
    assert parse_manifest(json.loads(manifest.canonical) | {"metadata": {"name": "x"}}).digest == expected


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("BenchmarkRun", "spec.timing.latencyNs.mean", 1001),
        ("BenchmarkRun", "spec.observedAt", "2026-01-01T00:00:00Z"),
        ("BenchmarkRun", "spec.measurements", []),
        ("ExecutionEnvironment", "spec.settings", {}),
        ("BenchmarkProtocol", "spec.measurement.compileIncluded", False),
    ],
)
def test_any_change_to_a_spec_changes_the_digest(kind, path, value):
    assert parse_manifest(changed(kind, path, value)).digest != SAMPLES[kind].digest


@pytest.mark.parametrize("typed", ["0.001 ms", "1us", "1 µs", "1 μs", "1000 ns", "0.000001 s"])
def test_a_typed_duration_is_hashed_as_nanoseconds(typed):
    assert (
        parse_manifest(changed("BenchmarkRun", "spec.timing.latencyNs.mean", typed)).digest
        == SAMPLES["BenchmarkRun"].digest
    )


def test_durations_use_decimal_arithmetic():
    run = parse_manifest(changed("BenchmarkRun", "spec.timing.latencyNs.mean", "1.005 s"))
    assert run.spec.timing.latency_ns.mean == 1_005_000_000


def test_support_lists_are_sets_and_other_lists_keep_their_order():
    def digest(kind, path, value):
        return parse_manifest(changed(kind, path, value)).digest

    dtypes = ("ImplementationRevision", "spec.support.dtypes")
    assert digest(*dtypes, ["fp32", "bf16", "fp32"]) == digest(*dtypes, ["bf16", "fp32"])
    shape = ("WorkloadCase", "spec.tensors.x.shape")
    assert digest(*shape, [1, 2]) != digest(*shape, [2, 1])


@pytest.mark.parametrize(
    ("kind", "path", "value", "message"),
    [
        ("BenchmarkRun", "spec.surprise", 1, "spec.surprise: is not a known field"),
        ("BenchmarkRun", "spec.correctness", None, "spec.correctness: must not be null"),
        ("BenchmarkRun", "spec.timing.latencyNs.mean", "0.5 ns", "mean: 0.5 ns is not a whole number of nanoseconds"),
        ("BenchmarkRun", "spec.timing.latencyNs.mean", 1.5, "mean: must be a whole number"),
        ("BenchmarkRun", "spec.timing.latencyNs.mean", True, "mean: must be a whole number"),
        ("BenchmarkRun", "spec.timing.latencyNs.mean", -1, "mean: must be greater than or equal to 0"),
        ("BenchmarkRun", "spec.timing.latencyNs.mean", 2**53, "mean: must be less than or equal"),
        ("BenchmarkRun", "spec.timing.latencyNs", {"p95": 1}, "spec.timing.latencyNs: needs a mean or a median"),
        ("BenchmarkRun", "spec.timing.latencyNs.confidence95", [2, 1], "lower end first"),
        ("BenchmarkRun", "spec.sourceNative.metrics", {"a": float("nan")}, "metrics.a: must be a finite number"),
        ("BenchmarkRun", "spec.sourceNative.metrics", {"a": 2**53 + 1}, "metrics.a: is too large for RFC 8785"),
        ("BenchmarkRun", "spec.sourceNative.metrics", {"A": 1}, "metrics.A: this key must be lower-case"),
        ("BenchmarkRun", "spec.observedAt", "2026-02-30T00:00:00Z", "spec.observedAt: day"),
        ("BenchmarkRun", "spec.observedAt", "2026-01-01T00:00:00+01:00", "spec.observedAt: must be a UTC time"),
        ("BenchmarkRun", "spec.workloadDigest", "sha256:" + "0" * 64 + "\n", "must be sha256: and 64"),
        ("BenchmarkRun", "apiVersion", "v2", API_VERSION),
        ("BenchmarkRun", "kind", ["x"], "kind: must be one of"),
        ("SoftwareProject", "spec.name", "a\0", "spec.name: holds a NUL"),
        ("SoftwareProject", "spec.name", "\ud800", "spec.name: holds a NUL or half of a surrogate pair"),
        (
            "OperationSpec",
            "spec.inputs.0.scalar",
            {"dtype": "fp32"},
            "spec.inputs[0]: must be either a tensor or a scalar",
        ),
        ("OperationSpec", "spec.axes.n.role", "constant", "spec.axes.n: a constant axis needs a value"),
        ("OperationSpec", "spec.axes.n.role", "derived", "spec.axes.n: a derived axis needs an expression"),
        ("OperationSpec", "spec.inputs.0.tensor.shape", ["N"], "shape[0]: must be a size or an axis name"),
    ],
)
def test_a_fault_is_named_with_its_path(kind, path, value, message):
    [fault] = faults_of(changed(kind, path, value))
    assert message in fault


def test_every_fault_is_listed_at_once():
    document = changed("BenchmarkRun", "spec.status", "fine")
    del document["spec"]["observedAt"]
    broken = copy.deepcopy(document)
    broken["metadata"]["title"] = None
    text = json.dumps([document, broken]).replace('"name": "run"', '"name": "run", "name": "again"', 1)
    assert sorted(fault.partition(":")[0] for fault in faults_of(text.encode())) == [
        "[0].metadata.name",
        "[0].spec.observedAt",
        "[0].spec.status",
        "[1].metadata.title",
        "[1].spec.observedAt",
        "[1].spec.status",
    ]


def test_a_yaml_stream_gives_each_document():
    stream = yaml.safe_dump_all([manifest.as_json() for manifest in SAMPLES.values()]).encode()
    assert [manifest.digest for manifest in read_manifests(stream)] == [sample.digest for sample in SAMPLES.values()]
