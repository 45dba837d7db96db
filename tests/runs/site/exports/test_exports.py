import io
import json
from datetime import timedelta

import pytest
import time_machine
import zstandard
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.utils import timezone

from kernelindex.jobs.tasks import sweep_jobs
from runs.cli.errors import CommandFailed
from runs.importers.inputs import UnreadableFile
from runs.importers.kernelbench.starter import starter_entries
from runs.site.catalog import corrections
from runs.site.catalog.publish import publish
from runs.site.exports.catalogue import write_export
from runs.site.exports.files import build_export, servable_export
from runs.site.models import Run
from runs.site.sources.editing import save_source
from tests.support import cast
from tests.support.catalogue import Read, entry, stored
from tests.support.commands import call_toolkit
from tests.support.samples import OPTIONS, SAMPLES

ADDRESS = "/api/v1/exports/catalog.jsonl.zst"


def exported():
    write_export(stream := io.BytesIO())
    return stream.getvalue()


def rows_in(content, table=None):
    lines = map(json.loads, zstandard.open(io.BytesIO(content)).read().splitlines())
    return [line["row"] for line in lines if (line["table"] == table if table else line["table"] != "export")]


def records(client):
    found = [client.get(f"/api/v1/runs/{run.uuid}").json() for run in Run.objects.order_by("digest")]
    for record in found:
        del record["workload"]["id"]  # a site's own
    return found


def download(client):
    if (response := client.get(ADDRESS)).status_code == 503:
        sweep_jobs()
        response = client.get(ADDRESS)
    return response.getvalue()


def test_export_import_export_changes_nothing(db, client):
    with transaction.atomic():
        publish(starter_entries())
        for name in ("long", "liger", "cutlass", "traces", "nvbench", "evaluations"):
            publish(Read(*SAMPLES[name], **OPTIONS).entries)
        wrong, better, doubted = entry("wrong", 10), entry("better", 20), entry("doubted", 30)
        publish([wrong, better, doubted, entry(ns=500), entry(ns=600), entry("replaced", 40)])
        corrections.retract_run(stored(wrong).pk, "It timed nothing.")
        corrections.dispute_run(stored(doubted).pk, "Open question.")
        corrections.supersede_run(stored(entry("replaced", 40)).pk, stored(better).pk, "Mislabelled.")
        first, before = exported(), records(client)
        transaction.set_rollback(True)
    assert not Run.objects.exists()
    report = publish(Read(("catalog.jsonl.zst", first)).entries)
    assert (report.created, report.skipped) == (len(before), [])
    assert rows_in(exported()) == rows_in(first)
    assert records(client) == before
    assert any(record["workload"]["arguments"] for record in before)


def test_an_export_has_licences_and_nothing_private_or_withdrawn(run, member):
    cast.attest(member, run, body="SECRET")
    publish([gone := entry("SECRET")])
    source = stored(gone).source
    source.may_redistribute = False
    save_source(source)
    content = exported()
    assert "SECRET" not in str(rows_in(content))
    [policy] = [row["policy"] for row in rows_in(content, "sources")]
    assert policy["license"] == "MIT"
    assert "Stanford" in policy["attribution"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [(b'"mean":1000', b'"mean":10', "is stated as sha256"), (b'"n":8', b'"n":9', "WorkloadCase is stated as")],
)
def test_a_row_with_the_wrong_digest_is_refused(db, old, new, reason):
    publish([entry()])
    read = Read(("catalog.jsonl", zstandard.open(io.BytesIO(exported())).read().replace(old, new)))
    assert read.entries == []
    assert reason in read.skipped[0]


def test_an_export_from_a_newer_release_is_refused():
    with pytest.raises(UnreadableFile, match="newer release"):
        Read(("catalog.jsonl", '{"table": "export", "row": {"formatVersion": 2}}'))


def test_an_export_from_before_a_retraction_or_withdrawal_is_never_served(run, client, monkeypatch):
    assert client.get(ADDRESS).status_code == 200  # a small one is built at once
    monkeypatch.setattr("runs.site.exports.jobs.BUILT_AT_ONCE_RUNS", 0)
    assert len(rows_in(download(client), "benchmark_runs")) == 10
    corrections.retract_run(run.pk, "Wrong.")
    assert client.get(ADDRESS).json()["code"] == "not_ready"
    assert sum(row["retractionReason"] == "Wrong." for row in rows_in(download(client), "benchmark_runs")) == 1
    run.source.may_redistribute = False
    save_source(run.source)
    assert rows_in(download(client)) == []


def test_a_retraction_during_the_build_retires_it(run, monkeypatch):
    monkeypatch.setattr("runs.site.exports.catalogue.ROWS_PER_QUERY", 20)
    corrections.retract_run(run.pk, "Wrong.")
    build_export(lambda count: corrections.undo_retraction(run.pk))
    assert servable_export() is None


def test_new_runs_reach_the_export_within_the_hour(run, client):
    download(client)
    publish([entry()])
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        download(client)
        sweep_jobs()
        assert len(rows_in(download(client), "benchmark_runs")) == 11


def test_the_command_writes_a_file_or_says_why_not(starter, tmp_path):
    call_command("export", tmp_path / "catalog.jsonl.zst")
    assert len(Read(tmp_path / "catalog.jsonl.zst").entries) == 10
    with pytest.raises(CommandError, match="cannot be written"):
        call_command("export", tmp_path / "missing/catalog.jsonl.zst")


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ("runs_run SET canonical = replace(canonical, 'passed', 'timeout')", "does not have this digest"),
        ("runs_workload SET canonical = replace(canonical, 'fp32', 'fp16')", "does not have this digest"),
        ("runs_run SET value = value + 1", "its value is not its manifest's"),
        ("runs_run SET rank = 1", "its rank or verdict"),
        ("runs_comparisongroup SET size = 9", "its size"),
    ],
)
def test_verify_finds_what_was_changed_behind_its_back(starter, damage, fault):
    call_command("verify")
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {damage}")
    with pytest.raises(CommandError, match=fault):
        call_command("verify")


@pytest.mark.parametrize("address", ["/runs/{}/manifest.json", "/api/v1/runs/{}"])
def test_verify_checks_a_saved_record_with_no_database(run, client, tmp_path, django_assert_num_queries, address):
    saved, content = tmp_path / "saved.json", client.get(address.format(run.uuid)).content
    saved.write_bytes(content)
    with django_assert_num_queries(0):
        call_toolkit("verify", saved, digest=run.digest)
    for old, new, fault in ((b"3540000", b"3530000", "has the digest"), (b"sm_90", b"sm_80", "its environment is not")):
        saved.write_bytes(content.replace(old, new))
        with pytest.raises(CommandFailed, match=fault):
            call_toolkit("verify", saved, digest=run.digest)
