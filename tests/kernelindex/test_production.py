import json
import logging
import os
import subprocess
import sys
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from kernelindex.accounts.keys import create_key
from kernelindex.jobs.models import Job
from kernelindex.web.logs import JsonFormatter

PRODUCTION = {
    "DJANGO_SETTINGS_MODULE": "kernelindex.settings",
    "SITE_URL": "https://index.example.org",
    "SECRET_KEY": "".join(map(chr, range(48, 112))),
    "EMAIL_URL": "smtp://127.0.0.1:1",
}


@pytest.mark.parametrize(("lacking", "warning"), [(None, None), ("SITE_URL", "W008"), ("SECRET_KEY", "W001")])
def test_check_deploy_is_clean_only_with_production_settings(lacking, warning):
    environment = {name: value for name, value in (os.environ | PRODUCTION).items() if name != lacking}
    command = [sys.executable, "-m", "kernelindex", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, warning in done.stderr if warning else done.stderr) == ((1, True) if warning else (0, ""))


def test_readyz_gives_the_age_of_the_oldest_waiting_job(db, client, time_machine):
    time_machine.move_to("2026-06-01 12:00 +0000", tick=False)
    assert client.get("/readyz").json()["oldestWaitingJobSeconds"] is None
    for seconds, state in ((90, "waiting"), (20, "waiting"), (500, "done"), (700, "failed"), (-60, "waiting")):
        Job.objects.create(kind="mail", state=state, due_at=timezone.now() - timedelta(seconds=seconds))
    expected = {"database": "ok", "redis": "not_used", "oldestWaitingJobSeconds": 90, "failedJobs": 1}
    assert client.get("/readyz").json() == expected


@pytest.mark.parametrize("path", ["/", "/readyz", "/account", "/api/v1/runs"])
def test_a_database_that_is_away_is_a_503(client, member, path):
    def away(*arguments):
        raise OperationalError("connection refused")

    client.force_login(member)
    client.raise_request_exception = False
    with connection.execute_wrapper(away):
        response = client.get(path)
    assert (response.status_code, response["Retry-After"]) == (503, "5")


def test_a_log_line_is_json_with_the_request_id_and_no_secret(client, member, caplog):
    key = create_key(member, "test", ["read"])
    with caplog.at_level(logging.INFO, "kernelindex.requests"):
        caplog.handler.setFormatter(JsonFormatter())
        given = client.get("/setup/hunter2?code=hunter2", headers={"X-Request-ID": "from-the-proxy"})
        made = client.get(f"/api/v1/{key}", headers={"X-Request-ID": "no\tgood"})
        logging.getLogger("runs").error("cannot reach redis://me:hunter2@host")
    lines = [json.loads(line) for line in caplog.text.splitlines()]
    assert [line["requestId"] for line in lines[:2]] == ["from-the-proxy", made["X-Request-ID"]]
    assert (given["X-Request-ID"], len(made["X-Request-ID"]), lines[0]["status"]) == ("from-the-proxy", 16, 404)
    assert len(lines) == 3
    assert "hunter2" not in caplog.text
    assert key[-20:] not in caplog.text
