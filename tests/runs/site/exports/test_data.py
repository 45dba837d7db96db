"""The flat exports, and each table as CSV."""

import csv
import html
import io
import re

import duckdb
import pytest
from django.core.management import call_command

from runs.manifests import digest_of_bytes
from runs.site.catalog import corrections
from runs.site.catalog.publish import publish
from runs.site.models import Source
from runs.site.sources.editing import save_source
from tests.support import wheels
from tests.support.catalogue import entry, stored
from tests.support.projects import Job, suite
from tests.support.run_folders import published_set

PARQUET = "/api/v1/exports/runs.parquet"


def rows_in(response):
    return list(csv.DictReader(io.StringIO(response.getvalue().decode(), newline="")))


def test_both_files_have_the_apis_figures_ranks_and_cautions(run, client, tmp_path):
    publish([entry("=SUM(A1)"), entry("failed", None, status="timeout", observed="1970-01-01T00:00:00.000Z")])
    corrections.dispute_run(run.pk, "It skips\u00a0the bias.")
    for name in ("runs.parquet", "runs.csv"):
        call_command("export", str(tmp_path / name), stdout=io.StringIO())
    frame = duckdb.read_parquet(str(tmp_path / "runs.parquet"))
    listed = client.get("/api/v1/runs").json()["runs"]
    said = [
        "\n".join(f"{one['kind'].replace('_', ' ').capitalize()}: {one['text']}" for one in run["cautions"])
        for run in listed
    ]
    assert frame.project("digest", "time_ns", "rank", "verdict", "cautions").fetchall() == [
        (run["digest"], run["value"], run["rank"], run["verdict"], cautions or None)
        for run, cautions in zip(listed, said, strict=True)
    ]
    types = dict(zip(frame.columns, map(str, frame.types), strict=True))
    assert [types[name] for name in ("time_ns", "rank", "observed_at")] == [
        "DOUBLE",
        "BIGINT",
        "TIMESTAMP WITH TIME ZONE",
    ]
    with (tmp_path / "runs.csv").open(newline="", encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    assert ([row["cautions"] for row in rows], rows[-2]["implementation"], rows[-1]["observed_at"]) == (
        said,
        "'=SUM(A1)",
        "",
    )


def test_an_empty_catalogue_has_its_columns(db, tmp_path):
    call_command("export", str(tmp_path / "runs.parquet"), stdout=io.StringIO())
    frame = duckdb.read_parquet(str(tmp_path / "runs.parquet"))
    assert frame.fetchall() == []
    assert "comparison_key" in frame.columns


def test_the_list_gives_each_files_own_size_and_digest_and_none_outlives_a_retraction(run, surveys, client):
    listed = client.get("/api/v1/exports").json()
    for file in [*listed["exports"], listed["surveys"][0]]:
        content = client.get(file["url"]).getvalue()
        assert (len(content), digest_of_bytes(content)) == (file["sizeBytes"], file["digest"])
        assert file["digest"] in client.get("/data").text
    corrections.retract_run(run.pk, "A slip.")
    assert "Retracted: A slip." in [row["cautions"] for row in rows_in(client.get("/api/v1/exports/runs.csv"))]
    source = Source.objects.get(slug="aiconfigurator")
    source.may_redistribute, source.withdrawal_reason = False, "Asked to."
    save_source(source)
    assert (client.get(listed["surveys"][0]["url"]).status_code, client.get("/api/v1/exports").json()["surveys"]) == (
        451,
        [],
    )


@pytest.mark.parametrize(
    ("asked", "part"),
    [
        ("0-0", slice(1)),
        ("4-9", slice(4, 10)),
        ("-8", slice(-8, None)),
        ("9-", slice(9, None)),
        ("9-9999999", slice(9, None)),
    ],
)
def test_a_range_gives_those_bytes(starter, client, asked, part):
    whole, reply = client.get(PARQUET).getvalue(), client.get(PARQUET, headers={"Range": f"bytes={asked}"})
    assert (reply.status_code, reply.getvalue(), int(reply["Content-Length"])) == (206, whole[part], len(whole[part]))


def test_a_range_past_the_end_is_refused_and_one_of_an_older_file_gets_the_whole(starter, client):
    assert client.get(PARQUET, headers={"Range": "bytes=9999999-"}).status_code == 416
    assert client.get(PARQUET, headers={"Range": "bytes=0-3", "If-Range": '"older"'}).status_code == 200


def test_every_public_table_has_a_csv_with_rows(sweep, run, surveys, member, moderator, client):
    version, job = published_set(member, moderator, {19: [50.0, 60.0]}), Job(member, moderator)
    job.send("a")
    job.send("b", suite(2, n3=2))
    entries = "&".join(f"entry={key}" for key in version.entries.values_list("key", flat=True))
    paths = f"""/search?q=rmsnorm /records /operations /operations/liger--rms-norm /implementations /gpus /sources
        /implementations/liger--liger /gpus/{run.group.gpu.slug} /sources/kernelbench /moderation/log /runs/{run.uuid}
        /surveys /surveys/gemm /surveys/gemm?view=map /surveys/gemm?view=versus /models/acme-heron-8b /sets /data
        /surveys/{{table}}/{{snapshot}}/{{system}}/{{workload}} {version.get_absolute_url()} /leaderboard
        /leaderboard/compare?{entries} /projects /projects/heron /projects/heron/revisions /projects/heron/compare
        /projects/heron/series/{job.run_at("a").series_id}"""
    for path in paths.format(**wheels.point_parameters()).split():
        links = re.findall(r'href="(\?[^"]*csv=[^"]*)"', client.get(path).text)
        assert links, path
        for link in links:
            assert rows_in(client.get(path.partition("?")[0] + html.unescape(link))), (path, link)


def test_a_table_keeps_its_filters_and_cautions_and_goes_past_the_page(db, client, monkeypatch):
    publish([entry(f"=k{number}", title=f"Add {number}", external_id=str(number)) for number in range(14)])
    publish([disputed := entry("mul", title="Mul")])
    corrections.dispute_run(stored(disputed).pk, "Too good.")
    rows = rows_in(client.get("/search?q=add&csv=groups.leaders"))
    assert (len(rows), rows[0]["implementation"], rows[0]["groups.operation.name"]) == (14, "'=k0", "Add 0")
    assert [row["cautions"] for row in rows_in(client.get("/search?q=mul&csv=groups.inDoubt"))] == [
        "disputed: Too good."
    ]
    monkeypatch.setattr("kernelindex.web.csv_tables.MAX_ROWS", 5)
    *first, last = rows_in(client.get("/search?q=add&limit=6&csv=groups.leaders"))
    assert first + rows_in(client.get(last["id"].split()[-1].replace("limit=6", "limit=8"))) == rows
    assert client.get("/search?csv=nothing").status_code == 400
