"""kernelindex.com's dialect. `CONTRACT` is its field list: `?` may be null, and `[]` is a list."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from attestations.models import ContributionText
from runs.importers.facts import DefinitionFacts
from runs.importers.revisions import _with_spec_fields
from runs.manifests import digest_of_bytes
from runs.site.catalog import corrections
from runs.site.catalog.publish import publish
from runs.site.ki.resolve import _with_size
from runs.site.models import Run
from tests.support import cast
from tests.support.catalogue import entry, stored
from tests.support.projects import Job

KI = "/api/ki/v1"
CONTRACT = {
    "Ref": "name:s slug:s",
    "Bounds": "low:n high:n",
    "Metric": "metric:s unit:s statistic:s value:n sampleCount:n? uncertainty:Bounds?",
    "Licence": "declared:s? concluded:s?",
    "Source": "name:s kind:s url:s? license:s? externalId:s? observedAt:t?",
    "Fact": "key:s value:s",
    "Cohort": "comparisonKey:s description:s facts:Fact[] profile:s",
    "Head": "runId:s implementation:Ref primary:Metric",
    "Gpu": "model:s architecture:s?",
    "Install": "kind:s command:s",
    "Row": "implementation:Ref project:Ref operation:Ref workloadSummary:s runId:s? revision:s? framework:s? "
    "language:s? lastTestedAt:t? indexedAt:t? rank:n? cohortSize:n? solScore:n? attestations:n baseline:b "
    "tiedWithPrevious:b sourceAvailable:b installable:b stale:b disputed:b hardware:Gpu primary:Metric? evidence:s? "
    "license:Licence install:Install? caveats:s[] match:s mismatches:Fact[]",
    "Step": "at:t runId:s implementation:Ref value:Metric previousValue:Metric? improvementPct:n?",
    "Holder": "cohortKey:s workloadId:s workloadSummary:s hardware:s environmentSummary:s since:t indexedAt:t "
    "operation:Ref current:Row history:Step[]",
    "Option": "key:s label:s runs:n head:Head?",
    "Groups": "exact:Row[] compatible:Row[] supportedUnmeasured:Row[] reported:Row[]",
    "Overflow": "exact:n compatible:n supportedUnmeasured:n reported:n",
    "Match": "name:s slug:s family:s aliases:s[] runs:n lastObservedAt:t?",
    "Side": "workloadId:s label:s query:s value:n runs:n head:Head? cohortKey:s?",
    "Nearest": "axis:s requested:n below:Side? above:Side?",
    "Envelope": "query:s interpretation:s policyVersion:s generatedAt:t mode:s operation:Ref? cohort:Cohort? "
    "cohortOptions:Option[] groups:Groups overflow:Overflow bestVerified:Row? bestDeployable:Row? matches:Match[]? "
    "nearest:Nearest? sources:Source[]",
    "Batch": "results:Envelope[] generatedAt:t",
    "Model": "model:s operations:n",
    "Models": "serving:Ref[] kernel:Model[] generatedAt:t",
    "Covered": "slug:s kind:s runs:n indexed:n breadth:n hardware:n lastFetched:t?",
    "Family": "family:s runs:n[] total:n",
    "Hero": "gpus:s[] rows:Family[]",
    "Coverage": "illustrative:b sources:Covered[] hero:Hero",
    "Sources": "sources:Covered[] generatedAt:t",
    "Topics": "cohort:s? operation:s? gpu:s? projects:s[] models:s[]",
    "Entry": "at:t kind:s match:Topics",
    "Day": "date:s entries:Entry[]",
    "Feed": "illustrative:b generatedAt:t days:Day[]",
    "Previous": "implementation:Ref value:Metric",
    "record": "runId:s workloadId:s workloadSummary:s hardware:s cohortKey:s operation:Ref implementation:Ref "
    "project:Ref value:Metric previous:Previous improvementPct:n?",
    "import": "source:Ref runs:n firstRecords:n operations:n hardware:s[]",
    "correction": "runId:s action:s reason:s? operation:Ref implementation:Ref",
    "claim": "project:Ref by:s",
    "Field": "field:s material:b differs:b values:s[]",
    "Compared": "rank:n? implementation:Ref primary:Metric? evidence:s hardware:s",
    "Comparison": "comparable:b illustrative:b explanation:s policyVersion:s profile:s? comparisonKey:s? "
    "firstMaterialMismatch:s? missingIds:s[] fields:Field[] runs:Compared[]",
    "Records": "records:Holder[] nextCursor:s? generatedAt:t",
    "Operation": "name:s slug:s tags:s[] workloads:n runs:n",
    "Operations": "operations:Operation[] nextCursor:s?",
    "Problem": "type:s title:s status:n code:s detail:s requestId:s",
}


def kept(value, kind):
    """Returns the value, if it keeps to the contract."""
    if kind.endswith("?"):
        return None if value is None else kept(value, kind[:-1])
    if kind.endswith("[]"):
        assert type(value) is list
        return [kept(item, kind[:-2]) for item in value]
    if kind in CONTRACT:
        for name, own in (field.split(":") for field in CONTRACT[kind].split()):
            kept(value[name], own)
    elif kind == "t":
        assert datetime.fromisoformat(value).tzinfo
    else:
        assert type(value) in {"s": (str,), "n": (int, float), "b": (bool,)}[kind], (value, kind)
    return value


@pytest.fixture
def ki(client):
    def ask(path, kind, body=None, **query):
        reply = client.get(KI + path, query) if body is None else cast.post_json(client, KI + path, body)
        assert (reply["Content-Type"] == "application/problem+json") == (kind == "Problem"), reply.text
        return kept(reply.json(), kind)

    return ask


def deployable(name, ns, code=b"def add(): ..."):
    one = entry(name, ns, code=digest_of_bytes(code), artifacts={digest_of_bytes(code): code})
    variant = {"name": "wheel", "install": {"kind": "pip", "command": "pip install heron"}}
    revision = _with_spec_fields(one.implementation.revision, buildVariants=[variant], licensing={"concluded": "MIT"})
    return replace(
        one,
        run=_with_spec_fields(one.run, implementationDigest=revision.digest),
        implementation=replace(one.implementation, revision=revision),
        facts=one.facts.model_copy(update={"has_code": True}),
    )


def names(rows):
    return [row["implementation"]["name"] for row in rows]


def test_a_request_is_the_search_that_its_parts_spell(sweep, ki, client):
    request = {
        "query": "op:liger--rms-norm",
        "operation": {"axes": {"H": 8192}},
        "environment": {"hardwareProduct": "H100"},
    }
    found = ki("/resolve/kernel", "Envelope", request | {"policy": {"minimumTrust": "reported"}})
    assert (found["query"], found["mode"]) == ("op:liger--rms-norm H=8192 H100 trust:reported", "exact")
    ours = client.get("/api/v1/search", {"q": found["query"]}).json()["groups"]
    assert [(row["runId"], row["rank"], row["primary"]["value"]) for row in found["groups"]["exact"]] == [
        (run["id"], run["rank"], run["value"]) for run in ours[0]["leaders"]
    ]
    assert [option["key"] for option in found["cohortOptions"]] == [group["comparisonKey"] for group in ours]
    other = ki("/search", "Envelope", q=found["query"], cohort=ours[1]["comparisonKey"])
    assert "backward" in other["cohort"]["description"]


def test_each_mode_in_one_batch(sweep, ki):
    batch = ki(
        "/resolve/kernel/batch", "Batch", {"requests": [{}, {"operation": {"name": "rmsnorm"}}, {"query": "zebra"}]}
    )
    assert [one["mode"] for one in batch["results"]] == ["browse", "chooser", "none"]
    assert ki("/search", "Envelope", q=batch["results"][1]["matches"][0]["slug"])["mode"] == "exact"


def test_a_suggested_query_changes_only_the_size_that_was_not_measured():
    assert _with_size("gemm n=4096 m=4096", "m", 4096, 2048) == "gemm n=4096 m=2048"
    assert _with_size("gemm 4096 k=4096", "m", 4096, 2048) == "gemm 2048 k=4096"


def test_a_tie_and_the_sizes_around_an_unmeasured_one(sweep, ki):
    tied = ki("/search", "Envelope", q="liger--rms-norm forward H=2048")["groups"]["exact"]
    near = ki("/search", "Envelope", q="liger--rms-norm forward H=5000")["nearest"]
    assert [row["tiedWithPrevious"] for row in tied] == [False, True]
    assert [near["axis"], near["requested"], near["below"]["value"], near["above"]["value"]] == ["H", 5000, 2048, 8192]
    assert names(ki("/search", "Envelope", q=near["above"]["query"])["groups"]["exact"]) == ["liger", "torch"]


def test_a_surveys_point_is_a_cohort_too(surveys, ki):
    assert ki("/search", "Envelope", q="gemm bf16 m=64 n=6144 k=4096")["groups"]["exact"][0]["rank"] == 1


@pytest.mark.parametrize(
    ("policy", "left"),
    [
        ({}, ["alpha", "beta"]),
        ({"sourceRequired": True}, ["beta"]),
        ({"installableRequired": True}, ["beta"]),
        ({"license": "permissive"}, ["beta"]),
        ({"license": "unknown"}, ["alpha"]),
        ({"minimumTrust": "verified"}, []),
    ],
)
def test_a_policy_leaves_only_the_rows_that_meet_it(db, ki, policy, left):
    publish([entry("alpha", 1000), deployable("beta", 2000)])
    found = ki("/resolve/kernel", "Envelope", {"query": "add", "policy": policy})
    assert (names(found["groups"]["exact"]), found["bestVerified"]) == (left, None)
    assert (found["bestDeployable"] or {}).get("install") == (
        {"kind": "pip", "command": "pip install heron"} if "beta" in left else None
    )


def test_rows_past_200_are_counted(db, ki):
    publish([entry(f"k{number}", 1000 + number) for number in range(203)])
    found = ki("/search", "Envelope", q="add")
    assert (len(found["groups"]["exact"]), found["overflow"]["exact"]) == (200, 3)


def test_what_is_not_known_is_null_and_a_dispute_is_said(run, runner_up, member, moderator, ki):
    cast.decide(moderator, cast.attest(member, run), "approve")
    row = ki("/search", "Envelope", q="level:2 #31")["groups"]["exact"][0]
    assert (row["solScore"], row["install"], row["attestations"], row["disputed"]) == (None, None, 1, False)
    corrections.dispute_run(run.pk, "It skips the bias.")
    assert str(run.uuid) not in str(ki("/search", "Envelope", q="level:2 #31")["groups"]["exact"])
    assert "Disputed: It skips the bias." in str(ki("/compare", "Comparison", {"runs": [run.digest, runner_up.digest]}))


def test_records_and_runs_page_from_the_newest(db, ki, client):
    days = {"Add": "2026-01-02", "Mul": "2026-01-03", "Sub": "2026-01-01", "Div": "2026-01-02"}
    for title, day in days.items():
        publish(
            [
                entry(name, ns, title=title, external_id=title + name, observed=f"{day}T00:00:00.000Z")
                for name, ns in (("a", 10), ("b", 20))
            ]
        )

    def every(path, name):
        page = {"nextCursor": ""}
        while page["nextCursor"] is not None:
            page = client.get(KI + path, {"limit": 1, "cursor": page["nextCursor"]}).json()
            yield from page[name]

    assert [kept(one, "Holder")["operation"]["name"] for one in every("/records", "records")] == [
        "Mul",
        "Div",
        "Add",
        "Sub",
    ]
    assert [run["operation"] for run in every("/runs", "runs")] == [
        slug for slug in ("mul", "div", "add", "sub") for _ in "ab"
    ]
    assert [kept(one, "Operation")["runs"] for one in every("/operations", "operations")] == [2] * 4


def test_the_feed_has_each_kind_of_change_for_30_days(member, moderator, ki, time_machine):
    publish([entry("alpha", 1000), slow := entry("beta", 2000)])
    time_machine.move_to(timezone.now() + timedelta(days=1), tick=True)
    since = timezone.now()
    publish([entry("gamma", 750, observed="2026-02-01T00:00:00.000Z")])
    corrections.retract_run(stored(slow).pk, "A slip.")
    corrections.undo_retraction(stored(slow).pk)
    corrections.retract_run(stored(publish_one("delta", 3000)).pk, "A slip.")
    Job(member, moderator)
    days = ki("/feed", "Feed")["days"]
    entries = {one["kind"]: kept(one, one["kind"]) for day in days for one in day["entries"]}
    assert [[one["kind"] for one in day["entries"]] for day in days] == [["claim", "correction", "record"], ["import"]]
    assert (entries["record"]["improvementPct"], entries["record"]["previous"]["implementation"]["name"]) == (
        25,
        "alpha",
    )
    assert names(ki("/records", "Records")["records"][0]["history"]) == ["gamma", "alpha"]
    assert len(ki("/feed", "Feed", since=since.isoformat())["days"]) == 1
    time_machine.shift(timedelta(days=31))
    assert ki("/feed", "Feed")["days"] == []


def feed_records(ki):
    entries = (one for day in ki("/feed", "Feed")["days"] for one in day["entries"])
    return [one["implementation"]["name"] for one in entries if one["kind"] == "record"]


def test_the_feed_follows_which_record_is_the_first(db, ki):
    publish([first := entry("alpha", 1000), entry("beta", 1001), entry("slow", 5000)])
    publish_one("gamma", 750)
    assert feed_records(ki) == []
    corrections.retract_run(stored(first).pk, "A slip.")  # beta led clearly, then, before gamma came
    assert feed_records(ki) == ["gamma"]
    corrections.undo_retraction(stored(first).pk)
    assert feed_records(ki) == []


def test_a_full_feed_keeps_the_newest_of_every_kind(db, ki, time_machine, monkeypatch):
    monkeypatch.setattr("runs.site.ki.changes.FEED_ENTRIES", 2)
    publish([entry("alpha", 1000), entry("beta", 2000), *(slow := [entry("x", 3000), entry("y", 4000)])])
    publish_one("gamma", 750)
    time_machine.move_to(timezone.now() + timedelta(hours=1), tick=True)
    for one in slow:
        corrections.retract_run(stored(one).pk, "A slip.")
    assert feed_records(ki) == []
    time_machine.shift(timedelta(hours=1))
    publish([entry("delta", 500, observed="2026-03-01T00:00:00.000Z")])
    assert feed_records(ki) == ["delta"]


def publish_one(name, ns):
    publish([one := entry(name, ns, observed="2026-02-01T00:00:00.000Z")])
    return one


def test_a_comparison_names_what_is_missing_and_what_differs(run, runner_up, ki):
    found = ki("/compare", "Comparison", {"runs": [str(runner_up.uuid), run.digest, "nonsense"]})
    assert (found["comparable"], found["missingIds"], [one["rank"] for one in found["runs"]]) == (
        True,
        ["nonsense"],
        [1, 2],
    )
    apart = ki("/compare", "Comparison", {"runs": [str(run.uuid), str(Run.objects.exclude(group=run.group)[0].uuid)]})
    assert (apart["comparisonKey"], apart["firstMaterialMismatch"], {one["rank"] for one in apart["runs"]}) == (
        None,
        "operation",
        {None},
    )


def test_models_and_tags_come_from_the_operations(db, ki):
    tagged = entry()
    publish([replace(tagged, subject=replace(tagged.subject, definition_facts=DefinitionFacts(models=("heron-8b",))))])
    publish([entry(title="Mul", external_id="other")])
    assert ki("/models", "Models")["kernel"] == [{"model": "heron-8b", "operations": 1}]
    assert [one["slug"] for one in ki("/operations", "Operations", tag="model:heron-8b")["operations"]] == ["add"]
    assert [len(ki("/operations", "Operations", family=family)["operations"]) for family in ("other", "norm")] == [2, 0]


def test_coverage_adds_up(run, ki):
    corrections.retract_run(run.pk, "A slip.")
    found = ki("/coverage", "Coverage")
    assert found["sources"] == ki("/sources", "Sources")["sources"]
    assert (
        found["sources"][0]["runs"],
        found["sources"][0]["indexed"],
        sum(row["total"] for row in found["hero"]["rows"]),
    ) == (9, 10, 9)


def test_an_implementation_brings_its_code_when_asked(db, client):
    publish([one := deployable("beta", 2000), entry("alpha")])
    codes = [
        client.get(f"{KI}/implementations/{name}").json()["sourceCode"]
        for name in ("beta", f"{one.implementation.revision.digest}?include=source", "alpha?include=source")
    ]
    assert [code and code["content"] for code in codes] == [None, "def add(): ...", None]


def test_the_routes_that_already_matched_give_the_same(run, member, client):
    program = cast.program_of(member)
    for path in (f"/runs/{run.uuid}", "/hardware", "/me"):
        theirs, ours = (program.get(base + path).json() | {"generatedAt": ""} for base in (KI, "/api/v1"))
        assert theirs == ours
    moved = client.get(f"{KI}/exports/catalog.jsonl.zst")
    assert (moved.status_code, client.get(moved["Location"]).status_code) == (302, 200)


def test_an_attestation_may_have_a_fraction_of_a_nanosecond(run, member):
    body = {"type": "reproduced", "body": "Same.", "observedNs": 3_500_000.6}
    reply = cast.post_json(cast.program_of(member), f"{KI}/runs/{run.uuid}/attestations", body)
    assert (reply.status_code, reply.json()["filed"], reply.json()["runId"]) == (201, True, str(run.uuid))
    assert ContributionText.objects.get().observed_ns == 3_500_001


@pytest.mark.parametrize(
    ("path", "body", "status", "code"),
    [
        ("/runs/sha256:" + "0" * 64, None, 404, "NOT_FOUND"),
        ("/nothing", None, 404, "NOT_FOUND"),
        ("/implementations/nobody", None, 404, "NOT_FOUND"),
        ("/me", None, 401, "NOT_AUTHENTICATED"),
        ("/records?cursor=x", None, 400, "INVALID_REQUEST"),
        ("/feed?since=2026-01-01T00:00:00", None, 400, "INVALID_REQUEST"),
        ("/feed?since=0.5", None, 400, "INVALID_REQUEST"),
        ("/resolve/kernel", {"policy": {"sourceRequired": 0}}, 400, "INVALID_REQUEST"),
        ("/resolve/kernel", {"query": "x" * 501}, 400, "INVALID_REQUEST"),
        ("/resolve/kernel", {"policy": {"minimumTrust": "certain"}}, 400, "INVALID_REQUEST"),
        ("/resolve/kernel/batch", {"requests": [{}] * 21}, 400, "INVALID_REQUEST"),
        ("/compare", {"runs": ["one"]}, 400, "INVALID_REQUEST"),
    ],
)
def test_an_error_has_its_code_in_upper_case(db, ki, path, body, status, code):
    problem = ki(path, "Problem", body)
    assert (problem["status"], problem["code"]) == (status, code)


def test_any_site_may_post_to_it(db, client):
    asking = {"Origin": "https://example.org", "Access-Control-Request-Method": "POST"}
    allowed = client.options(f"{KI}/resolve/kernel", headers=asking)
    assert "POST" in allowed["Access-Control-Allow-Methods"]
    assert "Content-Type" in allowed["Access-Control-Allow-Headers"]
