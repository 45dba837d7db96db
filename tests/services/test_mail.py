"""Mail to a real SMTP server: through Redis and a Celery worker, and over TLS."""

import sqlite3
import ssl
import sys
import time
from contextlib import closing
from urllib.parse import quote

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from tests.support.live import LiveSite, wait_until
from tests.support.services import Process, Redis, Smtp
from tests.support.throwaway import SiteFailed, ThrowawaySite


def about_cases(smtp):
    """A new account's first password is announced too."""
    return [mail for mail in smtp.inbox if ", case " in mail["Subject"]]


def test_mail_goes_through_the_worker_and_outlasts_the_mail_server_and_the_broker(tmp_path):
    redis, smtp = Redis(tmp_path), Smtp()
    settings = {"REDIS_URL": redis.url, "EMAIL_URL": smtp.url}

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
                assert smtp.inbox == []  # `serve` leaves jobs to the workers
                decide("Filed with everything up.", action="reject", reason="Which GPU was it?")
                with worker():  # with no scheduler, only a message in Redis can start a job
                    [mail] = wait_until(lambda: about_cases(smtp))
                assert (mail["To"], mail["Subject"]) == (
                    "ada@example.org",
                    "[KernelIndex] Your attestation, case 2: rejected",
                )
                assert "Which GPU was it?" in mail.get_content()

            with worker("--beat"):
                decide("Filed while the mail server is away.", action="approve")
                wait_until(lambda: last_job() == ("waiting", 1))
                with smtp:
                    wait_until(lambda: len(about_cases(smtp)) == 3, seconds=120)
                later = about_cases(smtp)[1:]
                assert sorted(mail["Subject"][-16:] for mail in later) == ["case 1: approved", "case 3: approved"]


def test_mail_and_pages_go_on_while_a_costly_upload_is_read(tmp_path):
    redis, smtp = Redis(tmp_path), Smtp()
    with redis, smtp, LiveSite(tmp_path, REDIS_URL=redis.url, EMAIL_URL=smtp.url) as site:
        member, moderator = site.account("Ada"), site.account("Mo", "moderator")
        slow = "apiVersion: kernelindex.dev/v1alpha1\na: [" + "1," * 5_000_000 + "]"

        def worker(queue):
            celery = [sys.executable, "-m", "celery", "--app", "kernelindex", "worker", "--concurrency", "1"]
            return Process([*celery, "--queues", queue], tmp_path / f"{queue}.log", env=site.environment)

        def reading():
            with closing(sqlite3.connect(tmp_path / "home/kernelindex.sqlite3")) as database:
                return database.execute("SELECT state FROM kernelindex_job WHERE kind = 'read_submission'").fetchall()

        with worker("celery"), worker("files"):
            for machine in "abcdef":
                details = {"license": "MIT", "machine": machine}
                member.post("/api/v1/submissions", data=details, files={"files": ("r.yaml", slow)}).raise_for_status()
            wait_until(lambda: ("running",) in reading())
            run = member.get("/api/v1/runs").json()["runs"][0]["id"]
            filed = member.post(f"/api/v1/runs/{run}/attestations", json={"type": "reproduced", "body": "Same here."})
            decision = {"action": "approve", "version": 1}
            moderator.post(f"/api/v1/cases/{filed.json()['case']['id']}/decisions", json=decision).raise_for_status()
            wait_until(lambda: about_cases(smtp))
            assert ("waiting",) in reading()


@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
def test_mail_goes_over_tls_with_a_password_and_only_to_a_trusted_server(tmp_path, scheme):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login == (b"site@example.org", b"p@ss/w:rd%"), handled=False)

    # aiosmtpd counts only STARTTLS as TLS.
    tls = (
        {"tls_context": context, "require_starttls": True}
        if scheme == "smtp+tls"
        else {"ssl_context": context, "auth_require_tls": False}
    )
    with Smtp(authenticator=check, auth_required=True, **tls) as smtp:

        def send(password="p@ss/w:rd%", trusted=tmp_path / "ca.pem"):
            url = f"{scheme}://site%40example.org:{quote(password, safe='')}@127.0.0.1:{smtp.port}"
            site = ThrowawaySite(tmp_path / "home", {"EMAIL_URL": url, "SSL_CERT_FILE": str(trusted)})
            site.command("sendtestemail", "ada@example.org")

        with pytest.raises(SiteFailed, match="Authentication credentials invalid"):
            send(password="wrong")
        with pytest.raises(SiteFailed, match="CERTIFICATE_VERIFY_FAILED"):
            send(trusted=tmp_path / "none.pem")
        assert smtp.inbox == []
        send()
        assert [mail["To"] for mail in smtp.inbox] == ["ada@example.org"]
