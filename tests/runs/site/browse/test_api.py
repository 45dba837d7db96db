import pytest
from django.core.management import call_command
from jsonschema import Draft202012Validator

from runs.site.catalog import corrections
from runs.site.catalog.publish import publish
from runs.site.models import Run
from tests.support.cast import attest, decide
from tests.support.catalogue import entry

pytestmark = pytest.mark.django_db


def test_a_run_has_the_fields_that_clients_rely_on(run, runner_up, client):
    response = client.get(f"/api/v1/runs/{runner_up.digest}")
    record = response.json()
    expected = {
        "run": {
            "id": str(runner_up.uuid),
            "digest": runner_up.digest,
            "status": "passed",
            "observedAt": "2026-03-05T08:38:15.000Z",
        },
        "lifecycle": {"supersedesId": None, "supersededById": None, "retracted": None, "disputed": None},
        "primary": {
            "metric": "latency",
            "unit": "ns",
            "statistic": "mean",
            "value": 5060000,
            "sampleCount": 100,
            "uncertainty": {"low": 5057295, "high": 5062705},
        },
        "sourceNativeMetrics": {"mean_ms": 5.06, "std_ms": 0.0138},
        "cohort": {
            "comparisonKey": run.group.key,
            "profile": "source_native",
            "rank": 2,
            "eligible": True,
            "ineligibleReasons": [],
            "headRunId": str(run.uuid),
            "size": 2,
            "verdict": "behind",
        },
        "implementation": {"name": "PyTorch eager", "slug": "pytorch-eager", "revision": None},
        "project": {"name": "PyTorch", "slug": "pytorch"},
        "operation": {"name": "Conv2d Min Add Multiply", "slug": "kernelbench-l2-31-conv2d-min-add-multiply"},
        "workload": {
            "axes": {"batch_size": 128, "in_channels": 64, "height": 128, "width": 128},
            "tensors": [{"key": "input_1", "value": "fp32 [128, 64, 128, 128]"}],
            "tolerance": [{"key": "comparator", "value": "not_asserted"}],
        },
        "provenance": {"externalId": "H100_Modal/torch/level2/31_Conv2d_Min_Add_Multiply.py"},
    }
    assert {part: {name: record[part][name] for name in fields} for part, fields in expected.items()} == expected
    assert (record["illustrative"], record["evidence"], record["correctness"]) == (False, "reported", None)
    assert record["measurements"][-1] == {
        "metric": "latency",
        "statistic": "std",
        "value": 13800,
        "unit": "ns",
        "sampleCount": None,
    }
    assert record["environment"][0] == {"key": "gpu", "value": "NVIDIA H100 (sm_90)"}
    assert record["provenance"]["source"]["license"] == "MIT"
    assert '"value":5060000,' in response.text


def test_a_retracted_run_is_not_eligible_and_has_no_verdict(run, runner_up, client):
    corrections.retract_run(run.pk, "Wrong.")
    cohort = client.get(f"/api/v1/runs/{run.uuid}").json()["cohort"]
    assert [cohort[name] for name in ("rank", "verdict", "eligible", "ineligibleReasons", "headRunId", "size")] == [
        None,
        None,
        False,
        ["RETRACTED"],
        str(runner_up.uuid),
        1,
    ]


def test_following_the_cursor_gives_each_run_once_while_more_arrive(starter, client):
    seen, cursor = [], ""
    while cursor is not None:
        page = client.get("/api/v1/runs", {"limit": 4, "cursor": cursor}).json()
        seen += [run["digest"] for run in page["runs"]]
        if cursor := page["nextCursor"]:
            publish([entry(f"kernel {len(seen)}")])
    assert sorted(seen) == sorted(Run.objects.values_list("digest", flat=True))
    assert len(seen) > 10


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("operation=add", 1),
        ("hardware=nvidia-h100-pcie", 4),
        ("hardware=NVIDIA H100", 10),
        ("hardware=nvidia h100 80gb hbm3", 6),
        ("source=kernelbench", 10),
        ("status=timeout", 1),
        ("since=2026-03-05", 10),
        ("since=2026-03-05T09:00:00Z", 0),
        ("source=nobody", 0),
    ],
)
def test_the_list_filters(starter, client, query, count):
    publish([entry(ns=None, status="timeout")])
    assert len(client.get(f"/api/v1/runs?{query}").json()["runs"]) == count


@pytest.mark.parametrize(
    "query",
    ["limit=0", "limit=201", "limit=x", "cursor=x", "cursor=é", "status=fine", "since=soon", "source=%1b", "gpu=h100"],
)
def test_a_bad_parameter_is_a_problem_that_names_it(client, query):
    response = client.get(f"/api/v1/runs?{query}")
    assert (response.status_code, response["Content-Type"]) == (400, "application/problem+json")
    assert (response.json()["code"], list(response.json()["errors"])) == ("invalid_request", [query.partition("=")[0]])


@pytest.mark.parametrize(
    ("method", "path", "headers", "status", "code"),
    [
        ("get", "/api/v1/nothing", {}, 404, "not_found"),
        ("post", "/api/v2", {}, 404, "not_found"),
        ("get", "/api/v1/runs/sha256:" + "0" * 64, {}, 404, "not_found"),
        ("delete", "/api/v1/runs", {}, 405, "method_not_allowed"),
        ("get", "/api/v1/me", {}, 401, "not_authenticated"),
        ("get", "/api/v1/runs", {"Authorization": "Bearer wrong"}, 401, "authentication_failed"),
        ("get", "/api/v1/runs", {"Host": "elsewhere.example"}, 400, "invalid_request"),
    ],
)
def test_every_error_is_a_problem_document(client, method, path, headers, status, code):
    response = getattr(client, method)(path, headers=headers)
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
    assert (response.json()["status"], response.json()["code"]) == (status, code)


def test_replies_match_the_openapi_document(run, member, moderator, client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    decide(moderator, attest(member, run, observed_ns=5), "approve")
    document = client.get("/api/v1/openapi.json?version=a%0Ab", headers={"Accept": "text/html"}).json()
    for route, path in [
        ("/api/v1/runs", "/api/v1/runs"),
        ("/api/v1/runs", "/api/v1/runs?limit=0"),
        ("/api/v1/runs/{reference}", f"/api/v1/runs/{run.uuid}"),
        ("/api/v1/runs/{reference}/attestations", f"/api/v1/runs/{run.uuid}/attestations"),
    ]:
        response = client.get(path)
        described = document["paths"][route]["get"]["responses"][str(response.status_code)]["content"]
        schema = described[response["Content-Type"]]["schema"] | {"components": document["components"]}
        Draft202012Validator(schema).validate(response.json())
        assert not Draft202012Validator(schema).is_valid({})
