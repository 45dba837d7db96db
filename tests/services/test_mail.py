"""Decision mail through Redis and a real Celery worker to an SMTP server."""

import sqlite3
import sys
import time
from contextlib import closing

from tests.support.live import LiveSite, wait_until
from tests.support.services import Process, Redis, Smtp


def test_mail_goes_through_the_worker_and_outlasts_the_mail_server_and_the_broker(tmp_path):
    redis, smtp = Redis(tmp_path), Smtp()
    inbox, settings = smtp.inbox, {"REDIS_URL": redis.url, "EMAIL_URL": smtp.url}

    def last_job():
        with closing(sqlite3.connect(tmp_path / "home/kernelindex.sqlite3")) as database:
            return database.execute("SELECT state, attempts FROM kernelindex_job ORDER BY id DESC").fetchone()

    with LiveSite(tmp_path, **settings) as site:
        member, moderator = site.account("Ada"), site.account("Mo", "moderator")
        run = member.get("/api/v1/runs").json()["runs"][0]["id"]

        def decide(body, **decision):
            case = member.post(f"/api/v1/runs/{run}/attestations", json={"type": "reproduced", "body": body}).json()[
                "case"
            ]
            assert (
                moderator.post(f"/api/v1/cases/{case['id']}/decisions", json=decision | {"version": 1}).status_code
                == 201
            )

        def worker(*options):
            celery = [sys.executable, "-m", "celery", "--app", "kernelindex", "worker", "--concurrency", "1"]
            return Process([*celery, *options], tmp_path / "worker.log", env=site.environment)

        decide("Filed while Redis is away.", action="approve")
        with redis:
            with smtp:
                time.sleep(2)
                assert inbox == []  # `serve` leaves jobs to the workers
                decide("Filed with everything up.", action="reject", reason="Which GPU was it?")
                with worker():  # with no scheduler, only a message in Redis can start a job
                    [mail] = wait_until(lambda: inbox)
                assert (mail["To"], mail["Subject"]) == (
                    "ada@example.org",
                    "[KernelIndex] Your attestation, case 2: rejected",
                )
                assert "Which GPU was it?" in mail.get_content()

            with worker("--beat"):
                decide("Filed while the mail server is away.", action="approve")
                wait_until(lambda: last_job() == ("waiting", 1))
                with smtp:
                    wait_until(lambda: len(inbox) == 3, seconds=120)
                assert sorted(mail["Subject"][-16:] for mail in inbox[1:]) == ["case 1: approved", "case 3: approved"]
