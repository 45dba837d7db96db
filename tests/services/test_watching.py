"""A library's CI job, with the real command, site and mail server."""

import os
import re
import subprocess
import time

from tests.support.cast import PASSWORD
from tests.support.live import LiveSite, wait_until
from tests.support.projects import DETAILS, suite
from tests.support.readme import run_lines
from tests.support.services import Smtp


def test_twenty_revisions_go_in_unmoderated_and_a_slowdown_fails_its_job_and_sends_one_mail(tmp_path):
    (checkout := tmp_path / "heron").mkdir()

    def git(*arguments, **more):
        command = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.org", *arguments]
        return subprocess.check_output(command, cwd=checkout, env=os.environ | more, text=True).strip()

    git("init", "--quiet")
    for day in range(1, 21):
        git("commit", "--allow-empty", "--message", "A change", GIT_COMMITTER_DATE=f"2026-01-{day:02}T12:00:00Z")
    commits = git("rev-list", "--reverse", "HEAD").split()

    with Smtp() as smtp, LiveSite(tmp_path, EMAIL_URL=smtp.url) as site:
        member, moderator, browser = site.account("Ada"), site.account("Mo", "moderator"), site.visitor()
        case = member.post("/api/v1/projects", json={"slug": "heron"} | DETAILS).json()["case"]
        moderator.post(f"/api/v1/cases/{case['id']}/decisions", json={"action": "approve", "version": 1})
        assert moderator.put("/api/v1/projects/heron/trust").status_code == 204
        browser.submit("/accounts/login/", login="ada@example.org", password=PASSWORD)
        browser.submit("/accounts/reauthenticate/", password=PASSWORD)
        key = re.search(r"ki_\w+", browser.submit("/projects/heron/keys/new", label="CI").text)[0]
        environment = site.environment | {
            "KERNELINDEX_SITE": site.address,
            "KERNELINDEX_API_KEY": key,
            "no_proxy": "127.0.0.1",
        }

        def job(number, *options):
            table = suite(number, count=40, noise=0.01, n7=1.6 if number >= 14 else 1).replace("time (us)", "t")
            (checkout / "times.csv").write_text(table)
            return run_lines(
                "Watch a library from CI", checkout, environment | {"GITHUB_SHA": commits[number]}, *options
            )

        order = [0, 1, 3, 2, *range(4, 20)]  # two jobs finish out of turn
        done = {number: job(number, *(["--column", "t=result:us"] if number == 0 else [])) for number in order}
        assert {number: one.returncode for number, one in done.items() if one.returncode} == {14: 3}, done[0].stderr
        assert re.search(
            r"\*\*Slower\.\*\* 1 slower, 0 faster, 39 unchanged(?s:.*)\| scan \| heron \| n = 7 ", done[14].stdout
        )
        assert {browser.get(link).status_code for link in re.findall(r"\]\((.*?)\)", done[14].stdout)} == {200}
        retried = job(14)
        assert (retried.returncode, retried.stdout) == (3, done[14].stdout)

        runs = browser.get("/api/v1/projects/heron").json()["series"][0]["runs"]
        assert [(run["revision"], bool(run["change"])) for run in runs] == [
            (one, one == commits[14]) for one in commits
        ]
        assert moderator.get("/api/v1/cases").json()["cases"] == []
        wait_until(lambda: [mail for mail in smtp.inbox if mail["List-Unsubscribe"]])
        time.sleep(3)  # for a second one, if there were to be one
        [mail] = [mail for mail in smtp.inbox if mail["List-Unsubscribe"]]
        assert mail["To"] == "ada@example.org"
        assert f"slower at {commits[14][:12]}" in mail["Subject"]
        assert "You follow nothing" in site.visitor().post(mail["List-Unsubscribe"].strip("<> ")).text
