"""Our manifests against kernelindex.com's export and its JSON Schemas."""

import json
from collections import Counter, defaultdict

import pytest
import zstandard
from jsonschema import Draft202012Validator

from runs.manifests import comparison_key, parse_manifest, primary_measurement
from runs.manifests.kinds import KINDS
from runs.site.models import Run
from tests.support.catalogue import RELU, Read, manifests_of, read_timings, stats


@pytest.fixture(scope="module")
def tables(shared):
    rows = defaultdict(list)
    with zstandard.open(shared / "data/catalog/flashinfer-catalog.jsonl.zst", "rt", encoding="utf-8") as lines:
        for line in map(json.loads, lines):
            rows[line["table"]].append(line["row"])
    return rows


@pytest.fixture(scope="module")
def schemas(shared):
    loaded = [json.loads(path.read_bytes()) for path in (shared / "data/manifest-schemas").glob("*.json")]
    return {schema["title"]: schema for schema in loaded}


@pytest.mark.parametrize(
    ("table", "column", "count"),
    [
        ("operations", "semanticDigest", 83),
        ("workloads", "workloadDigest", 1425),
        ("implementations", "implementationDigest", 90),
    ],
)
def test_exported_parts_recompute_to_their_digests(tables, table, column, count):
    assert [parse_manifest(row["manifest"]).digest == row[column] for row in tables[table]] == [True] * count


def test_exported_runs_recompute_to_their_digests_and_comparison_keys(tables):
    [project] = tables["projects"]
    assert parse_manifest(project["manifest"]).as_json() == project["manifest"]
    workloads = {row["workloadDigest"]: parse_manifest(row["manifest"]).spec for row in tables["workloads"]}
    assert len(tables["benchmark_runs"]) == 1937
    for row in tables["benchmark_runs"]:
        run, protocol, environment = (
            parse_manifest(row["manifest"][part]) for part in ("run", "protocol", "environment")
        )
        assert (run.digest, protocol.digest, environment.digest) == (
            row["runDigest"],
            row["protocolKey"],
            row["environmentKey"],
        )
        assert comparison_key(run.spec, workloads[run.spec.workload_digest]) == row["comparisonKey"]
        primary = primary_measurement(run.spec)
        assert (primary and primary.value) == row["primaryValue"]


def test_everything_the_importer_emits_passes_the_schemas(shared, schemas):
    folder = shared / "data/kernelbench"
    intake = Read(folder / "results/timing", folder / "community/A800")
    entries = intake.entries + read_timings({RELU: stats(hardware="Odd 芯片")}, "mine.json", name="my kernel")
    manifests = {manifest.digest: manifest for item in entries for manifest in manifests_of(item)}.values()
    validators = {kind: Draft202012Validator(schema) for kind, schema in schemas.items()}
    for manifest in manifests:
        validators[manifest.kind].validate(manifest.as_json())
    assert Counter(manifest.kind for manifest in manifests)["BenchmarkRun"] == 1501


def test_everything_the_site_serves_passes_the_schemas(schemas, starter, client):
    for run in Run.objects.all():
        block = client.get(f"/runs/{run.uuid}/manifest.json").json()
        assert block == client.get(f"/api/v1/runs/{run.uuid}").json()["manifest"]
        for document in block.values():
            Draft202012Validator(schemas[document["kind"]]).validate(document)


def outline(schema, definitions, path=""):
    """A schema's fields and their limits, as a set that two schemas can be compared by."""
    if "$ref" in schema:
        return outline(definitions[schema["$ref"].rpartition("/")[2]], definitions, path)
    facts = {(path, key, str(schema[key])) for key in ("maxLength", "enum", "const") if key in schema}
    facts |= {(path, "requires", name) for name in schema.get("required", [])}
    for name, child in schema.get("properties", {}).items():
        facts |= {(path, "has", name)} | outline(child, definitions, f"{path}.{name}")
    inner = [schema.get("items"), schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    for child in [*schema.get("anyOf", []), *inner]:
        facts |= outline(child, definitions, path) if isinstance(child, dict) else set()
    return facts


@pytest.mark.parametrize("kind", KINDS)
def test_our_models_have_the_schemas_fields_and_limits(schemas, kind):
    ours = KINDS[kind].model_json_schema()
    assert outline(ours, ours["$defs"]) == outline(schemas[kind], {})
