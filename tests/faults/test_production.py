"""Faults under writes. Afterwards all that was acknowledged is there exactly once, and every job has finished."""

import json
import signal
import time

import pytest
import redis

from runs.site.catalog.publish import BATCH_SIZE
from tests.faults.imports import importing, table, wait_for_runs
from tests.support.live import wait_until


@pytest.fixture
def site(production):
    with production.writers.writing():
        production.writers.wait_for_more()
        yield production
    production.writers.audit(production.smtp.inbox)


def interrupt(service, site, rng, meanwhile=lambda: None):
    time.sleep(rng.uniform(0, 2))
    service.stop()
    try:
        meanwhile()
        time.sleep(rng.uniform(0, 2))
    finally:
        service.start()
    site.writers.wait_for_more()


def test_a_decision_through_one_process_shows_through_the_other_at_once(production):
    writers, run = production.writers, production.runs[0]
    key, text = writers.next_author()
    reader = production.visitor(1)
    filed = production.visitor(0, key).post(
        f"/api/v1/runs/{run}/attestations", json={"type": "reproduced", "body": text}
    )
    case, paths = filed.json()["case"]["id"], [f"/runs/{run}", f"/api/v1/runs/{run}"]
    assert [text in reader.get(path).text for path in paths * 2] == [False] * 4  # and now both are cached
    moderator = production.visitor(0, production.moderator)
    assert moderator.post(f"/api/v1/cases/{case}/decisions", json={"action": "approve", "version": 1}).ok
    assert [text in reader.get(path).text for path in paths] == [True, True]
    writers.texts.append(text)
    writers.decisions.append([case, "approve"])


def test_killing_a_web_process(site, rounds, rng):
    for _ in rounds:
        interrupt(rng.choice(site.webs), site, rng)
    assert site.writers.failures["no reply"]


def test_killing_a_worker(site, rounds, rng):
    for number in rounds:
        interrupt(site.workers[number % 2], site, rng)  # the first one has the scheduler


def test_killing_an_import(site, rounds, rng):
    # Six transactions, of which the kill follows the first, so that a fast import still has most of its work left.
    sizes = range(1, 2 * BATCH_SIZE + 1)
    for number in rounds:
        source, path = f"killed-{number}", table(site, "killed", sizes)
        with importing(site, source, path) as command:
            wait_for_runs(site, source)
            time.sleep(rng.uniform(0, 0.3))
        assert command.process.returncode == -signal.SIGKILL
        assert site.command("verify").startswith("All ")
        report = json.loads(site.command("import", str(path), "--source", source, "--machine", "box", "--json"))
        assert report["created"] > 0
        assert report["unchanged"] > 0
        assert site.source_size(source) == report["created"] + report["unchanged"] == 6 * BATCH_SIZE


def test_stopping_redis(site, rounds, rng):
    def still_serves():
        for web in (0, 1):
            visitor = site.visitor(web)
            paths = [f"/runs/{site.runs[0]}", f"/api/v1/search?q={rng.randrange(10**6)}"]
            assert [visitor.get(path).status_code for path in paths] == [200, 200]
            assert visitor.get("/readyz").json()["redis"] == "away"

    for _ in rounds:
        interrupt(site.redis, site, rng, still_serves)


def test_emptying_redis(site, rounds, rng):
    for _ in rounds:
        time.sleep(rng.uniform(0, 2))
        with redis.Redis.from_url(site.redis.url) as client:
            client.flushall()
        site.writers.wait_for_more()


def test_sign_in_is_limited_across_processes_without_redis(production):
    production.redis.stop()
    try:
        tries = [
            production.visitor(number % 2).submit("/accounts/login/", login="m0@example.org", password="wrong").text
            for number in range(6)
        ]
    finally:
        production.redis.start()
    assert ["Too many failed login attempts" in page for page in tries] == [False] * 5 + [True]


def test_restarting_postgresql(site, rounds, rng):
    def answers_503():
        visitor, start = site.visitor(), time.monotonic()
        replies = [visitor.get(path) for path in (f"/runs/{site.runs[0]}", "/readyz", "/api/v1/runs")]
        assert [reply.status_code for reply in replies] == [503] * 3
        assert (replies[-1].json()["code"], visitor.get("/healthz").status_code) == ("database_unavailable", 200)
        print(f"503 in {(time.monotonic() - start) / 3:.1f} s")

    for _ in rounds:
        interrupt(site.postgres, site, rng, answers_503)
        wait_until(lambda: all(site.visitor(web).get("/readyz").ok for web in (0, 1)))


def test_taking_the_mail_server_away(site, rounds, rng):
    for _ in rounds:
        interrupt(site.smtp, site, rng, site.writers.wait_for_more)


def test_two_overlapping_imports_and_a_retraction(site, rounds, rng):
    for number in rounds:
        source = f"overlap-{number}"
        first = importing(site, source, table(site, "first", range(1, 401)))
        second = importing(site, source, table(site, "second", range(500, 0, -1)))
        with first, second:
            wait_for_runs(site, source)
            run = rng.choice(site.visitor().get("/api/v1/runs", params={"source": source}).json()["runs"])["id"]
            case = site.writers.report(*site.writers.next_author(), run)
            site.writers.decide(case, "retract", reason="Timed with a cold cache.")
            assert (first.process.wait(300), second.process.wait(300)) == (0, 0)
        record = site.visitor().get(f"/api/v1/runs/{run}").json()
        assert (site.source_size(source), record["cohort"]["rank"], record["cohort"]["size"]) == (1500, None, 2)
