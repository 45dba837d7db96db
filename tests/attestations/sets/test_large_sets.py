"""What takes seconds is built once by a job, stored, and never served stale."""

import io
import json
import zipfile

import pytest

from attestations.models import SetProposal
from kernelindex.jobs.models import Job
from kernelindex.jobs.tasks import sweep_jobs
from runs.site.catalog import corrections
from runs.site.catalog.publish import publish
from runs.site.models import Export, Run
from tests.support import cast
from tests.support.catalogue import entry, stored
from tests.support.pages import text_of
from tests.support.run_folders import proposed, upload_run

ARCHIVE, JSON, CSV = "/sets/large/1/archive.zip", "/api/v1/sets/large", "/sets/large/1?csv=runs"


@pytest.fixture(autouse=True)
def _two_runs_are_many(monkeypatch):
    for module in ("runs.site.models.sets", "attestations.sets.previews"):
        monkeypatch.setattr(f"{module}.SMALL_SET_RUNS", 1)


@pytest.fixture
def alpha(member, moderator):
    publish(entries := [entry("alpha", 1000), entry("beta", 2000)])
    cast.decide(moderator, proposed(member, title="Large", runs=[one.run.digest for one in entries]).case, "approve")
    return stored(entries[0])


def table_in(response):
    return zipfile.ZipFile(io.BytesIO(response.getvalue())).read("runs.csv").decode()


def test_an_archive_is_built_once_by_a_job_and_again_after_a_correction(alpha, client):
    for _ in range(3):
        waiting = client.get(ARCHIVE)
        assert (waiting.status_code, waiting["Retry-After"]) == (503, "5")
    assert Job.objects.filter(kind="set_files").count() == 1
    sweep_jobs()
    assert "A stale build." not in table_in(client.get(ARCHIVE))
    assert client.get(ARCHIVE).status_code == 200
    assert Job.objects.filter(kind="set_files").count() == 1

    corrections.retract_run(alpha.pk, "A stale build.")
    assert client.get(ARCHIVE).status_code == 503
    sweep_jobs()
    assert "A stale build." in table_in(client.get(ARCHIVE))
    assert Export.objects.filter(name="archive.zip").count() == 1


def test_its_json_comes_from_the_stored_runs_and_is_never_stale(alpha, member, monkeypatch):
    program = cast.program_of(member)
    assert program.get(JSON).status_code == program.get(CSV).status_code == 503
    with monkeypatch.context() as patch:
        patch.setattr("runs.site.models.sets.SMALL_SET_RUNS", 100)
        fresh, table = program.get(JSON).json(), program.get(CSV).text
    sweep_jobs()
    assert (json.loads(program.get(JSON).getvalue()), program.get(CSV).getvalue().decode()) == (fresh, table)
    publish([entry("gamma", 10)])
    assert program.get(JSON).status_code == 503
    assert [run["rank"] for run in program.get(JSON, {"limit": 5}).json()["runs"]] == [2, 3]
    sweep_jobs()
    assert [run["rank"] for run in json.loads(program.get(JSON).getvalue())["runs"]] == [2, 3]


@pytest.mark.parametrize("address", [ARCHIVE, "/api/v1/exports/runs.csv"])
def test_a_stored_file_that_goes_missing_is_built_again(alpha, client, monkeypatch, address):
    monkeypatch.setattr("runs.site.exports.jobs.BUILT_AT_ONCE_RUNS", 0)
    client.get(address)
    sweep_jobs()
    for export in Export.objects.all():
        export.file.storage.delete(export.file.name)
    assert client.get(address).status_code == 503
    sweep_jobs()
    assert client.get(address).status_code == 200


def test_a_review_link_shows_what_a_job_worked_out_as_it_would_itself(member, client, monkeypatch):
    upload = upload_run(member, {21: 50.0, 22: 60.0})
    link = proposed(member, uploads=[upload.uuid]).review_path
    assert client.get(link).status_code == 503
    with monkeypatch.context() as patch:
        patch.setattr("attestations.sets.previews.SMALL_SET_RUNS", 100)
        fresh = text_of(client.get(link))
    sweep_jobs()
    monkeypatch.delattr("attestations.sets.previews.proposed_content")
    assert text_of(client.get(link)) == fresh
    assert "Sigmoid" in fresh


def test_a_stored_review_follows_an_edit_and_a_correction(member, client):
    publish(entries := [entry("alpha", 1000), entry("beta", 2000)])
    digests = [one.run.digest for one in entries]
    link = proposed(member, runs=digests).review_path
    sweep_jobs()
    corrections.retract_run(Run.objects.get(value=1000).pk, "A stale build.")
    client.get(link)
    sweep_jobs()
    assert "A stale build." in text_of(client.get(link))
    edit = {"title": "Renamed", "authors": ["Ada"], "runs": digests}
    cast.post_json(cast.program_of(member), f"/api/v1/cases/{SetProposal.objects.get().case_id}/set", edit, "put")
    sweep_jobs()
    assert "Renamed" in text_of(client.get(link))
