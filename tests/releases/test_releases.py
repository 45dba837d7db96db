"""What worked with a release, and what was stored with one, works in every later one."""

import copy
import io
import json
from collections import Counter
from enum import StrEnum

import pytest
import zstandard
from django.core.management import call_command

from runs.replies.base import ApiModel
from runs.site.exports.catalogue import write_export
from runs.site.models import Run
from tests.releases import surface
from tests.releases.recorded import FIRST, answers_now, as_far_as, recorded

each_release = pytest.mark.parametrize("release", sorted(FIRST.parent.glob("[0-9]*")), ids=lambda folder: folder.name)


@each_release
def test_no_command_option_setting_or_address_is_gone(release):
    gone = set(recorded(release, "names")) - set(surface.names())
    removed_since = {"benchmark"} if release.name < "0.3.0" else set()  # the changelog's one removal
    assert {name.split()[1] for name in gone} == removed_since
    assert "`make benchmark" in (surface.ROOT / "CHANGELOG.md").read_text()


@each_release
def test_the_api_has_no_breaking_change(release):
    assert surface.breaking_changes(recorded(release, "openapi"), surface.openapi()) == []


def schema(document, name):
    return document["components"]["schemas"][name]


def parameter(document, name):
    return next(item for item in document["paths"]["/api/v1/runs"]["get"]["parameters"] if item["name"] == name)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda d: d["paths"].pop("/api/v1/me"), "GET /api/v1/me is gone"),
        (lambda d: schema(d, "ListedRun")["properties"].pop("rank"), "runs.*.rank is gone"),
        (lambda d: schema(d, "ListedRun")["properties"]["digest"].update(type=["string", "null"]), "something else"),
        (lambda d: schema(d, "ListedRun")["required"].remove("digest"), "digest holds something else"),
        (lambda d: schema(d, "ReportDraft")["required"].append("evidenceUrl"), "evidenceUrl is now required"),
        (lambda d: schema(d, "ReportReason")["enum"].pop(), "reason accepts less"),
        (lambda d: parameter(d, "source").update(required=True), "?source is now required"),
        (lambda d: parameter(d, "limit")["schema"]["anyOf"][0].update(maximum=100), "?limit accepts less"),
        (lambda d: schema(d, "ListedRun")["properties"].update(more={"type": "string"}), None),
        (lambda d: schema(d, "ReportReason")["enum"].append("another"), None),
    ],
)
def test_a_breaking_change_is_told_from_a_harmless_one(change, fault):
    released = recorded(FIRST, "openapi")
    change(changed := copy.deepcopy(released))
    found = surface.breaking_changes(released, changed)
    assert any(fault in line for line in found) if fault else found == []


def rows_of(content):
    """Another site's reruns are filed under a source of their own, since they verify nothing here."""
    text = zstandard.open(io.BytesIO(content)).read().replace(b"imported-reruns", b"controlled-reruns")
    lines = [line for line in map(json.loads, text.splitlines()) if line["table"] != "export"]
    return {
        (line["table"], line["row"]["id"]): line["row"] for line in lines if line["row"]["id"] != "controlled-reruns"
    }


@each_release
def test_an_export_opens_whole(release, db, capsys):
    call_command("import", release / "catalog.jsonl.zst", json=True)
    assert json.loads(capsys.readouterr().out)["skipped"] == []
    public = [record for record in answers_now(release).values() if "cohort" in record]
    expected = {(record["run"]["id"], record["run"]["digest"], record["cohort"]["rank"]) for record in public}
    assert {(str(run.uuid), run.digest, run.rank) for run in Run.objects.all()} == expected != set()
    write_export(again := io.BytesIO())
    rows = rows_of((release / "catalog.jsonl.zst").read_bytes())
    ranks = {run_id: rank for run_id, _, rank in expected}
    for (table, row_id), row in rows.items():
        if table == "benchmark_runs" and row.get("rank") != ranks[row_id]:
            row["rank"] = ranks[row_id]
            row.pop("verdict", None)
    assert as_far_as(rows, rows_of(again.getvalue())) == rows


def test_no_two_shapes_share_a_name_in_the_api():
    """One would silently describe the other."""

    def descendants(kind):
        return {kind}.union(*map(descendants, kind.__subclasses__()))

    described = surface.openapi()["components"]["schemas"]
    ours = [
        kind
        for kind in descendants(ApiModel) | descendants(StrEnum)
        if kind.__module__.startswith(("runs", "kernelindex", "attest"))
    ]
    assert [
        name for name, count in Counter(kind.__name__ for kind in ours).items() if count > 1 and name in described
    ] == []
