"""The same promises on SQLite, and the way from there to PostgreSQL."""

import time

from tests.faults.deployment import Deployment
from tests.faults.imports import importing, table, wait_for_runs
from tests.support.cast import PASSWORD
from tests.support.services import Postgres


def test_sixteen_writers_and_an_import_are_all_served_at_the_first_try(embedded, rounds):
    with embedded.writers.writing(threads=16):
        for number in rounds:
            with importing(embedded, f"bulk-{number}", table(embedded, "bulk", range(1, 201))) as command:
                assert command.process.wait(300) == 0
            wait_for_runs(embedded, f"bulk-{number}", 600)
    embedded.writers.audit()
    assert not embedded.writers.failures


def test_killing_the_site_with_its_jobs(embedded, rounds, rng):
    with embedded.writers.writing():
        for _ in rounds:
            embedded.writers.wait_for_more()
            time.sleep(rng.uniform(0, 2))
            embedded.webs[0].stop()
            embedded.webs[0].start()
    embedded.writers.audit()


def test_a_backup_taken_under_writes_restores_into_postgresql(embedded, tmp_path):
    writers, busy, quiet = embedded.writers, tmp_path / "busy.zst", tmp_path / "quiet.zst"
    with writers.writing():
        while not writers.uploads or len(writers.texts) < 10:
            writers.wait_for_more()
        texts, uploads, decisions = list(writers.texts), list(writers.uploads), list(writers.decisions)
        embedded.command("backup", str(busy))
    writers.audit()
    embedded.command("backup", str(quiet))
    original = embedded.ask("everything()")

    for name, backup in (("busy", busy), ("quiet", quiet)):
        (tmp_path / name).mkdir()
        with Postgres() as postgres:
            restored = Deployment(tmp_path / name, DATABASE_URL=postgres.url)
            restored.command("restore", str(backup))
            copy = restored.ask("everything()")
            assert restored.command("verify").startswith("All ")
            if backup == quiet:
                del copy["rows"]["kernelindex.SiteState"], original["rows"]["kernelindex.SiteState"]
                assert copy == original
                continue
            assert copy["files"].items() <= original["files"].items()
            with restored:
                state = restored.settled()  # the jobs that the backup caught are finished here
                assert set(texts) <= set(state["texts"]) <= set(writers.texts)
                assert set(uploads) <= {machine for machine, *_ in state["uploads"]}
                assert all(decision in state["decisions"] for decision in decisions)
                body = {"type": "reproduced", "body": "After the move."}
                member = restored.visitor(key=embedded.members[0])
                assert member.post(f"/api/v1/runs/{embedded.runs[0]}/attestations", json=body).status_code == 201
                signed_in = restored.visitor().submit("/accounts/login/", login="mo@example.org", password=PASSWORD)
                assert "Sign out" in signed_in.text
