import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from attestations.follows.following import follow
from runs.site.catalog import corrections
from runs.site.catalog.publish import publish
from runs.site.surveys.stored_runs import stored_run
from tests.support import cast, wheels
from tests.support.catalogue import entry, stored
from tests.support.projects import Job, run_jobs, suite


@pytest.fixture
def digests(mailoutbox):
    def since_last_asked(member):
        run_jobs()
        found = [mail for mail in mailoutbox if mail.to == [member.email] and "List-Unsubscribe" in mail.extra_headers]
        mailoutbox[:] = [mail for mail in mailoutbox if mail not in found]
        return found

    return since_last_asked


def test_a_maintainer_gets_one_mail_for_a_slowdown_and_one_for_a_dispute(member, moderator, other, digests):
    job = Job(member, moderator)
    follow(member, "project", "heron", "")
    for revision in "abc":
        job.send(revision)
    follow(member, "operation", job.run_at("a").group.operation.slug, "http://testserver")
    assert digests(member) == []
    for revision in "de":
        job.send(revision, suite(revision, n3=2))
    [mail] = digests(member)
    assert mail.subject == "[KernelIndex] Heron kernels is slower at d on CI: 1 of 12 workloads"
    assert re.search(
        r"scan · heron · n = 3: \+\d+.\d% in time, over 99% sure.\n  http://testserver/projects/heron/compare\?new=d&",
        mail.body,
    )
    cast.decide(moderator, cast.report(other, job.run_at("a")), "dispute", notice="A shared GPU.")
    [mail] = digests(member)
    assert "Disputed: A shared GPU." in mail.body


def test_a_slowdown_is_not_mailed_again_when_its_retraction_is_undone(member, moderator, other, digests):
    job = Job(member, moderator)
    job.send("a")
    job.send("b", suite(2, n3=2))
    assert len(digests(member)) == 1
    case = cast.decide(moderator, cast.report(other, job.run_at("b", 3)), "retract", notice="A slip.")
    cast.decide(moderator, case, "undo")
    assert (job.outcomes(), digests(member)) == ([("a", 0, 0), ("b", 1, 0)], [])


def test_other_news_is_gathered_for_a_day_and_told_as_it_then_stands(member, digests, time_machine):
    publish([entry("alpha", 1000), entry("beta", 2000)])
    assert cast.browser_of(member).post("/follow/operation/add").url == "/operations/add"
    assert digests(member) == []  # that record is from before
    publish([entry("gamma", 500, observed="2026-01-02T00:00:00.000Z")])
    assert [mail.subject.endswith("gamma at 500 ns") for mail in digests(member)] == [True]
    publish([delta := entry("delta", 100, observed="2026-01-03T00:00:00.000Z")])
    corrections.dispute_run(stored(delta).pk, "It skips half.")
    assert digests(member) == []
    time_machine.move_to(timezone.now() + timedelta(days=1, seconds=1))
    [mail] = digests(member)
    assert mail.body.count("[Disputed]") == 1
    assert "ecord" not in mail.body
    assert digests(member) == []


def test_one_click_stops_every_mail_and_looking_at_the_link_does_not(member, other, run, digests):
    for reader in (member, other):
        follow(reader, "run", str(run.uuid), "http://testserver")
    corrections.retract_run(run.pk, "A slip.")
    [mail] = digests(member)
    link, program = mail.extra_headers["List-Unsubscribe"].strip("<>"), Client(enforce_csrf_checks=True)
    assert link in mail.body
    assert program.get(link).status_code == 200
    assert member.follows.count() == 1
    assert program.post(link.replace(f"/{member.pk}:", f"/{other.pk}:")).status_code == 404
    assert program.post(link, {"List-Unsubscribe": "One-Click"}).status_code == 200
    assert (member.follows.count(), other.follows.count()) == (0, 1)


def test_a_models_feed_has_the_corrections_of_its_own_shapes(surveys, client):
    def titles():
        return re.findall(r"<entry><title>([^<]*)", client.get("/models/acme-heron-8b/news.atom").text)

    timing = stored_run(wheels.timings_at(client)["TRTLLM"]["digest"])
    corrections.dispute_run(timing.pk, "Throttled.")
    assert [title.startswith("[Disputed] GEMM") for title in titles()] == [True]
    corrections.set_dispute(timing.pk, "")
    assert [title.startswith("[Correction undone]") for title in titles()] == [True]


def test_a_projects_lead_is_not_a_new_record_at_every_commit(member, moderator, client):
    Job(member, moderator).send("a", suite() + suite(every=2).partition("\n")[2].replace("heron", "torch"))
    assert client.get("/api/v1/records").json()["records"][0]["history"][0]["stands"] is True
    assert "<entry>" not in client.get("/records.atom").text


def test_a_run_is_followed_by_its_id_however_it_was_named(member, run):
    browser = cast.browser_of(member)
    for name in (f"{run.uuid}-x", run.uuid):
        browser.post(f"/follow/run/{name}")
    assert ([one.name for one in member.follows.all()], browser.get("/account").status_code) == ([str(run.uuid)], 200)
