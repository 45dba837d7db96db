import json
import os
import pty
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress

import pytest
from django.core.management import CommandError, call_command

from runs.site.catalog.publish import BATCH_SIZE
from runs.site.models import ComparisonGroup, Run
from tests.benchmark.synthetic import write_timing_files
from tests.support.catalogue import COMPILED_FILE, EAGER_FILE, RELU, SIGMOID, stats, timing_file
from tests.support.live import migrated_home
from tests.support.samples import LIGER_HEADER, liger_row
from tests.support.throwaway import ThrowawaySite


@pytest.fixture
def run_import(db, capsys):
    def call(*arguments):
        call_command("import", *map(str, arguments), "--json", "--dtype", "fp32")
        return json.loads(capsys.readouterr().out)

    return call


def test_the_pinned_files_make_1000_runs_in_500_groups_once(shared, run_import):
    folder = shared / "data/kernelbench/results/timing"
    assert run_import(folder) == {"created": 1000, "unchanged": 0, "superseded": 0, "skipped": []}
    assert Counter(ComparisonGroup.objects.values_list("size", flat=True)) == {2: 495, 0: 5}  # older than their problem
    assert Counter(Run.objects.values_list("rank", flat=True)) == {1: 495 + 14, 2: 495 - 14, None: 10}
    assert Run.objects.filter(verdict="too_close_to_call").values("group").distinct().count() == 108
    assert run_import(folder) == {"created": 0, "unchanged": 1000, "superseded": 0, "skipped": []}


def test_every_entry_and_file_is_accounted_for(run_import, tmp_path):
    file = timing_file(tmp_path, {RELU: stats(), SIGMOID: stats(0)})
    (tmp_path / "config.json").write_text("{}")
    report = run_import(tmp_path)
    assert report["created"] == 1
    assert [item["where"] for item in report["skipped"]] == [f"{file}: level1/{SIGMOID}", str(tmp_path / "config.json")]


def test_new_figures_from_a_named_machine_supersede(run_import, tmp_path):
    folder = tmp_path / "results/timing/box"
    run_import(timing_file(folder, {RELU: stats(5), SIGMOID: stats(5)}))
    report = run_import(timing_file(folder, {RELU: stats(6), SIGMOID: stats(5)}))
    assert report == {"created": 1, "unchanged": 1, "superseded": 1, "skipped": []}


def test_the_report_warns_of_an_unnamed_machine_and_an_unknown_licence(db, tmp_path, capsys):
    call_command("import", timing_file(tmp_path, {RELU: stats()}), dtype="fp32")
    printed = capsys.readouterr()
    assert "1 created, 0 unchanged" in printed.out
    assert "machine is unnamed" in printed.err
    assert "licence is unknown" in printed.err


def test_no_path_of_the_importing_machine_is_stored(run_import, tmp_path, client):
    run_import(timing_file(tmp_path, {RELU: stats()}))
    assert tmp_path.name not in client.get(f"/api/v1/runs/{Run.objects.get().uuid}").text


def test_large_tables_are_read_by_other_processes_to_the_same_result(run_import, tmp_path, monkeypatch):
    for day, name in enumerate(("a.csv", "c.csv", "d.csv"), 1):
        (tmp_path / name).write_text(LIGER_HEADER + liger_row(ms=day, day=day) + liger_row("broken", 0))
    timing_file(tmp_path / "b", {RELU: stats()})
    alone = run_import(tmp_path, "--machine", "box", "--dry-run")
    monkeypatch.setattr("runs.importers.paths.LARGE_TABLE_BYTES", 0)
    assert run_import(tmp_path, "--machine", "box") == alone
    assert (alone["created"], alone["superseded"], len(alone["skipped"])) == (4, 2, 3)
    (tmp_path / "e.csv").write_text(LIGER_HEADER + liger_row() + '"open' + "x\n" * 30)
    with pytest.raises(CommandError, match=r"e\.csv: .*quotation mark"):
        run_import(tmp_path, "--machine", "box")


def test_a_dry_run_stores_nothing(run_import, tmp_path):
    assert run_import(timing_file(tmp_path, {RELU: stats()}), "--dry-run")["created"] == 1
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"level1": {"19_ReLU.py": {"mean": 5', "line 1, column 37; the file looks truncated"),
        (b'{"lev', "truncated"),
        (
            b'{"level1": {"19_ReLU.py": {"mean": 5, "mean": 6}}}',
            "level1.19_ReLU.py.mean: this key is given more than once",
        ),
        (b'{"level1": {}}', "holds no problems"),
        (b"kernel,time\n", "a header with rows below it"),
        (b"[1, 2]", "not a format that can be imported"),
        (b"\x89PNG\r\n", "not a format that can be imported"),
        (b'```json\n{"level1": {}}\n```', "a comment or a code fence"),
        (b"", "the file is empty"),
    ],
)
def test_a_file_that_cannot_be_read_stores_nothing(run_import, tmp_path, content, message):
    good, bad = timing_file(tmp_path, {RELU: stats()}, COMPILED_FILE), tmp_path / EAGER_FILE
    bad.write_bytes(content)
    with pytest.raises(CommandError) as refused:
        run_import(good, bad)
    assert f"{bad}: " in str(refused.value)
    assert message in str(refused.value)
    assert not Run.objects.exists()


def test_the_command_exits_1_with_the_cause_and_no_traceback(tmp_path):
    site = ThrowawaySite(migrated_home(tmp_path / "home"))
    done = subprocess.run(
        [*site.program, "import", "missing.json"], env=site.environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (
        1,
        "CommandError: Nothing was imported.\nmissing.json: no such file or folder\n",
    )


def test_a_terminal_gets_a_progress_bar(tmp_path):
    site, (ours, theirs) = ThrowawaySite(migrated_home(tmp_path / "home"), {"TERM": "xterm"}), pty.openpty()
    command = [*site.program, "import", str(timing_file(tmp_path, {RELU: stats()})), "--json", "--dtype", "fp32"]
    done = subprocess.run(command, env=site.environment, stdout=subprocess.PIPE, stderr=theirs)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        assert b"Publishing" in terminal.read(65536)
    assert json.loads(done.stdout)["created"] == 1


def test_a_killed_import_leaves_ranked_groups_and_is_completed_by_running_it_again(tmp_path):
    site, files, total = ThrowawaySite(tmp_path / "home"), tmp_path / "files", 3 * BATCH_SIZE
    write_timing_files(files, total)

    def rows(query):
        with closing(sqlite3.connect(f"file:{tmp_path}/home/kernelindex.sqlite3?mode=ro", uri=True)) as database:
            return database.execute(query).fetchall()

    def check_ranks():
        ranked = rows("SELECT rank, DENSE_RANK() OVER (PARTITION BY group_id ORDER BY value) FROM runs_run")
        assert all(stored == expected for stored, expected in ranked)
        assert rows("SELECT SUM(size) FROM runs_comparisongroup") == [(len(ranked),)]
        assert rows("PRAGMA foreign_key_check") == []
        return len(ranked)

    with subprocess.Popen([*site.program, "import", str(files), "--dtype", "fp32"], env=site.environment) as importing:
        while importing.poll() is None:
            with suppress(sqlite3.OperationalError):  # until the tables exist
                if rows("SELECT COUNT(*) FROM runs_run")[0][0]:
                    importing.kill()
            time.sleep(0.01)
    kept = check_ranks()
    assert 0 < kept < total
    assert json.loads(site.command("import", str(files), "--json", "--dtype", "fp32"))["created"] == total - kept
    assert check_ranks() == total


def test_a_report_prints_on_a_terminal_that_has_only_ascii(tmp_path):
    (tmp_path / "t.csv").write_text("n,a (ms)\n8,1.5\n9,é\n", encoding="utf-8")
    site = ThrowawaySite(migrated_home(tmp_path / "home"), {"PYTHONIOENCODING": "ascii"})
    assert "1 created" in site.command("import", str(tmp_path / "t.csv"), "--gpu", "L4", "--operation", "add", "--yes")
