"""An upload and its correction, from the form to the run's page, through Redis, a Celery worker and PostgreSQL."""

import sys

from playwright.sync_api import expect

from tests.support.browsing import approve_next, send_files, sign_in
from tests.support.cast import TABLE
from tests.support.live import LiveSite
from tests.support.services import Postgres, Process, Redis
from tests.support.throwaway import ThrowawaySite


def test_an_upload_is_read_published_and_corrected_by_a_worker(tmp_path, open_page):
    with Postgres() as postgres, Redis(tmp_path) as redis:
        settings = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url}
        ThrowawaySite(tmp_path / "home", settings).command("migrate")
        with LiveSite(tmp_path, **settings) as site:
            site.account("Ada")
            site.account("Mo", "moderator")
            member, moderator = sign_in(open_page(site), "Ada"), sign_in(open_page(site), "Mo")
            member.goto("/submit")
            send_files(member, TABLE, Licence="MIT", Machine="box")
            expect(member.get_by_text("Reading the files: 0 entries")).to_be_visible()  # there is no worker yet

            celery = [sys.executable, "-m", "celery", "--app", "kernelindex", "worker", "--concurrency", "2"]
            with Process(celery, tmp_path / "worker.log", env=site.environment):
                expect(member.get_by_text("2 new runs in 1 group.")).to_be_visible(timeout=60_000)
                approve_next(moderator, member)
                member.get_by_role("link", name="Send a correction").click()
                send_files(member, TABLE.replace("1.5", "2.75"))
                expect(member.get_by_text("1 superseded")).to_be_visible()
                approve_next(moderator, member)
            member.get_by_role("link", name="mine", exact=True).click()
            expect(member.get_by_text("Rank 2 in its comparison group")).to_be_visible()
