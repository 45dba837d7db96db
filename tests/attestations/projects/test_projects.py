"""Who maintains a project, and what trusting it lets through."""

import json
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from attestations.models import Case, Submission
from attestations.projects import trust
from attestations.projects.uploads import comparison_of
from kernelindex.accounts.keys import revoke_key
from kernelindex.accounts.members import delete_account
from kernelindex.accounts.models import User
from kernelindex.jobs.tasks import sweep_jobs
from runs.refusals import Forbidden, InvalidFields
from runs.site.catalog.corrections import dispute_run, set_dispute
from runs.site.catalog.publish import publish
from runs.site.catalog.verify import catalogue_faults
from runs.site.models import Project, Run, Source
from runs.site.sources.editing import save_source
from tests.support import cast
from tests.support.catalogue import SIGMOID, Read, stats
from tests.support.pages import text_of
from tests.support.projects import DETAILS, Job, ranked_revisions, requested, run_jobs, suite


@pytest.fixture
def job(member, moderator):
    return Job(member, moderator)


def logged(client):
    return [entry["action"] for entry in reversed(client.get("/api/v1/moderation/log").json()["decisions"])]


def test_a_project_is_private_until_approved_and_again_once_that_is_undone(member, moderator, client):
    page = cast.browser_of(member).post("/projects/new", {"slug": "heron"} | DETAILS, follow=True)
    assert "Heron kernels" in text_of(page)
    assert client.get("/projects/heron").status_code == 404
    case = cast.decide(moderator, Case.objects.get(), "approve")
    assert "maintained by Ada" in text_of(client.get("/projects/heron"))
    cast.decide(moderator, case, "undo")
    assert (client.get("/projects/heron").status_code, client.get("/api/v1/projects").json()["projects"]) == (404, [])
    assert "Heron kernels" not in text_of(client.get("/sources/heron"))


def test_sending_the_form_again_edits_the_waiting_request(member):
    assert requested(member).pk == requested(member).pk == (edited := requested(member, name="Egret")).pk
    assert (edited.project_request.name, edited.version) == ("Egret", 2)


@pytest.mark.parametrize("slug", ["new", "local", "liger", "member-0a1b", "controlled-reruns", "x-project"])
def test_the_sites_own_names_are_refused(member, slug):
    with pytest.raises(InvalidFields, match="kept for the site"):
        requested(member, slug)


def test_a_change_of_details_waits_and_can_be_undone(job, member, moderator):
    job.send("a")
    change = requested(member, name="Egret")
    assert job.page()["name"] == "Heron kernels"
    cast.decide(moderator, change, "approve")
    assert job.page()["name"] == "Egret"
    cast.decide(moderator, change, "undo")
    assert (job.page()["name"], job.page()["maintainers"]) == ("Heron kernels", ["Ada"])
    with pytest.raises(InvalidFields, match="under MIT"):
        requested(member, license="CC0-1.0")


def test_a_claim_has_no_power_over_the_sources_runs(member, moderator, client):
    publish(Read(("old.csv", suite(9)), source="heron", machine="CI").entries)
    before = list(Run.objects.order_by("pk").values())
    job = Job(member, moderator, name="Mine now")
    job.send("a")
    assert list(Run.objects.filter(source__slug="heron").order_by("pk").values()) == before
    assert (job.page()["claimed"], job.page()["source"]) == ({"name": "heron", "slug": "heron"}, "heron-project")
    assert client.get("/api/v1/sources/heron").json()["project"] == "heron"


def test_a_trusted_projects_upload_is_published_and_logged_with_no_moderator(job, client):
    sent = job.send("a")
    assert (sent.stage, Case.objects.open().count(), ranked_revisions()) == ("published", 0, {"a"})
    assert logged(client) == ["approve", "trust", "publish_trusted"]


def test_its_uploads_do_not_use_up_its_maintainers_day(job, member, monkeypatch):
    monkeypatch.setattr("attestations.moderation.limits.TRUSTED_DAILY_LIMIT", 11)
    statuses = [job.post(f"r{n}", suite(n, count=1)).status_code for n in range(12)]
    assert statuses == [202] * 11 + [429]
    assert cast.upload(member).stage == "filed"


def test_an_untrusted_project_publishes_nothing_until_a_moderator_approves(member, moderator):
    job = Job(member, moderator, trusted=False)
    sent = job.send("a")
    assert (sent.case.state, Run.objects.count(), job.page()["revisions"]) == ("pending", 0, [])
    cast.approve_upload(moderator, sent)
    waiting = job.send("b", suite(2, n3=2))
    assert ([one["workload"] for one in job.difference(waiting)["slower"]], ranked_revisions()) == (["n = 3"], {"a"})


def test_trust_taken_back_stops_an_upload_on_its_way(job, moderator):
    job.post("a", suite())
    sweep_jobs()
    trust.distrust(moderator, "heron", trust.Distrust())
    run_jobs()
    assert (Submission.objects.get().case.state, Run.objects.count()) == ("pending", 0)


def test_a_revoked_key_another_projects_key_and_a_strangers_publish_nothing(job, member, other, moderator):
    egret, revoked = Job(member, moderator, "egret"), Job(member, moderator, "crane")
    revoke_key(member, revoked.key.rpartition("_")[0])
    refused = [egret.post("a", suite(), project="heron"), revoked.post("a", suite())]
    job.client = cast.program_of(other)
    refused += [job.post("a", suite())]
    run_jobs()
    assert [(reply.status_code, reply.json()["code"]) for reply in refused[::2]] == [
        (403, "project_key"),
        (403, "not_maintainer"),
    ]
    assert (refused[1].status_code, Submission.objects.count(), Run.objects.count()) == (401, 0, 0)


def test_a_projects_key_does_nothing_else(job, member, run):
    own = cast.upload(member)
    asked = [
        cast.post_json(job.client, f"/api/v1/runs/{run.uuid}/attestations", {"type": "reproduced", "body": "Yes."}),
        job.client.get("/api/v1/cases"),
        job.client.get(f"/api/v1/submissions/{own.uuid}"),
        cast.post_json(job.client, f"/api/v1/submissions/{job.send('a').uuid}/retraction", {"reason": "No."}),
    ]
    assert [reply.json()["code"] for reply in asked] == ["project_key"] * 4
    assert job.post("", suite(), project="").json()["errors"] == {"revision": "This is required."}


@pytest.mark.parametrize("step", ["hide", "withdraw"])
def test_a_former_maintainers_key_is_refused(job, member, moderator, step):
    job.send("a")
    cast.decide(moderator if step == "hide" else member, job.case, step)
    assert (job.post("b", suite()).json()["code"], job.page()["maintainers"]) == ("not_maintainer", [])


def test_a_project_outlives_its_maintainers_account(job, member):
    job.send("a")
    delete_account(member)
    assert (job.page()["name"], job.page()["maintainers"], ranked_revisions()) == ("Heron kernels", [], {"a"})


def test_a_moderator_does_not_trust_their_own_project(moderator, admin):
    Job(moderator, admin, trusted=False)
    with pytest.raises(Forbidden, match="another moderator"):
        trust.trust(moderator, "heron")


def test_an_impossible_time_is_held_and_the_revision_before_stays_ranked(job):
    for revision, ms in (("a", 8.0), ("b", 0.01)):
        job.send(revision, json.dumps({"level1": {SIGMOID: stats(ms)}}), name="heron", dtype="fp32")
    held = Run.objects.get(revision__name="b")
    assert (bool(held.hold_reason), ranked_revisions(), Case.objects.open().get().run) == (True, {"a"}, held)


def test_a_correction_waits_for_a_moderator_and_keeps_its_revision(job, moderator):
    job.send("a")
    correction = cast.correct(job.send("b", suite(2, n3=2)), suite(2))
    run_jobs()
    assert (correction.case.state, job.outcomes()[-1]) == ("pending", ("b", 1, 0))
    cast.approve_upload(moderator, correction)
    assert (job.outcomes()[-1], ranked_revisions(), list(catalogue_faults(int))) == (("b", 0, 0), {"b"}, [])


def test_everything_since_a_day_is_retracted_in_one_step_and_can_be_restored(job, moderator, client, time_machine):
    job.send("a")
    time_machine.move_to(timezone.now() + timedelta(days=2))
    job.send("b", suite(2, every=2))
    job.send("c", suite(3, every=2))
    columns = ("pk", "rank", "verdict", "is_outdated", "retracted_at", "retraction_reason")
    before, page = (list(Run.objects.order_by("pk").values(*columns)), job.outcomes()), cast.browser_of(moderator)
    page.post(
        "/moderation/projects/heron",
        {"action": "distrust", "since": timezone.now().date(), "notice": "Its key leaked."},
    )
    assert (ranked_revisions(), Project.objects.get().is_trusted) == ({"a"}, False)
    assert "Its key leaked." in text_of(client.get(job.run_at("c").get_absolute_url()))
    assert (logged(client)[-2:], list(catalogue_faults(int))) == (["distrust", "retract_since"], [])
    page.post("/moderation/projects/heron", {"undo": trust.decisions_on(Project.objects.get())[0].pk})
    assert (list(Run.objects.order_by("pk").values(*columns)), job.outcomes()) == before
    assert list(catalogue_faults(int)) == []


def test_a_withdrawn_project_shows_nothing_and_takes_nothing(job, client):
    job.send("a")
    source = Source.objects.get(slug="heron")
    source.may_redistribute, source.withdrawal_reason = False, "Asked to."
    save_source(source)
    paths = ["", "/badge.svg", "/news.atom", "/revisions", "/compare", f"/series/{job.run_at('a').series_id}"]
    assert {client.get(f"/projects/heron{path}").status_code for path in paths} == {451}
    assert (job.send("b").case.state, client.get("/api/v1/projects").json()["projects"]) == ("pending", [])


@pytest.mark.parametrize("step", ["hide", "withdraw"])
def test_ending_an_earlier_request_removes_its_maintainer_too(job, member, moderator, step):
    cast.decide(moderator, requested(member, name="Egret"), "approve")
    cast.decide(member, requested(member, name="Stork"), "withdraw")
    assert job.page()["maintainers"] == ["Ada"]
    cast.decide(moderator if step == "hide" else member, job.case, step)
    assert job.post("a", suite()).status_code == 403


@pytest.mark.parametrize(("step", "name"), [("hide", "heron"), ("withdraw", "Heron kernels")])
def test_a_project_with_no_maintainer_shows_nothing_that_is_hidden_or_undone(job, member, other, moderator, step, name):
    job.send("a")
    cast.decide(moderator if step == "hide" else member, job.case, step)
    before = job.page()
    taken_over = cast.decide(moderator, requested(other, name="Egret", repository="https://example.org/e"), "approve")
    cast.decide(moderator, taken_over, "undo")
    assert (before["name"], job.page()) == (name, before)


def test_another_date_for_a_revision_waits_for_a_moderator_who_sees_both(job, moderator):
    job.send("a", revisionDate="2026-01-01")
    job.send("b", revisionDate="2026-01-02")
    assert job.send("a", suite("again"), revisionDate="2026-01-01").stage == "published"
    moved = job.send("a", suite("moved"), revisionDate="2026-01-03")
    assert (moved.stage, ranked_revisions()) == ("filed", {"b"})
    page = cast.browser_of(moderator).get(f"/moderation/cases/{moved.case_id}")
    assert "moves the revision from 2026-01-01 00:00 to 2026-01-03 00:00 UTC" in page.text


def test_a_retraction_reaches_an_upload_that_has_begun_to_be_published(job, moderator, monkeypatch):
    def overtaken(*arguments, **options):
        trust.distrust(moderator, "heron", trust.Distrust(notice="A stolen key.", since=timezone.now().date()))
        return publish(*arguments, **options)

    monkeypatch.setattr("attestations.submissions.publishing.publish", overtaken)
    job.send("a")
    assert (Project.objects.get().is_trusted, ranked_revisions()) == (False, set())
    trust.undo_retraction(moderator, "heron", trust.decisions_on(Project.objects.get()).first().pk)
    assert (ranked_revisions(), list(catalogue_faults(int))) == ({"a"}, [])


def test_a_retraction_has_its_page(job, member):
    assert cast.browser_of(member).get(cast.retract(job.send("a")).get_absolute_url()).status_code == 200


def test_a_waiting_upload_never_takes_a_later_licence(member, moderator):
    job = Job(member, moderator, trusted=False)
    waiting = job.send("a")
    cast.decide(moderator, requested(member, license="CC0-1.0"), "approve")
    assert "earlier licence" in job.post("b", suite()).json()["detail"]
    cast.decide(member, waiting.case, "withdraw")
    assert job.send("b").source.licence == "CC0-1.0"


def test_a_deleted_maintainers_file_names_go_and_the_others_stay(job, member, other, moderator):
    job.send("a")
    Job(other, moderator).send("b")
    delete_account(member)
    assert [job.run_at(name).snapshot.file[:6] for name in "ab"] == ["upload", "times."]


def test_a_suspended_maintainer_revokes_no_key(job, other, moderator):
    cast.decide(moderator, requested(other), "approve")
    User.objects.filter(pk=other.pk).update(suspended_at=timezone.now())
    reply = cast.browser_of(other).post("/projects/heron/settings", {"revoke": job.key.rpartition("_")[0]})
    assert (reply.status_code, job.send("a").stage) == (403, "published")


def test_a_dry_run_goes_after_30_days_with_its_files(job, time_machine, django_capture_on_commit_callbacks):
    published, old = job.send("a"), job.send("b", dryRun="true")
    files = [old.spool.name, old.uploads.get().file.name]
    time_machine.move_to(timezone.now() + timedelta(days=31))
    with django_capture_on_commit_callbacks(execute=True):
        new = job.send("c", dryRun="true")
    assert (set(Submission.objects.all()), any(map(default_storage.exists, files))) == ({published, new}, False)


def test_a_disputed_figure_makes_no_slowdown_until_the_dispute_is_undone(job, client):
    job.send("a")
    job.send("b", suite("b", n3=3))
    dispute_run(job.run_at("a", 3).pk, "It ran alone.")
    assert (job.outcomes()[-1], list(catalogue_faults(int))) == (("b", 0, 0), [])
    compared = client.get("/api/v1/projects/heron/compare", {"old": "a", "new": "b"}).json()["difference"]
    assert (compared["slower"], compared["inDoubt"]) == ([], 1)
    set_dispute(job.run_at("a", 3).pk, "")
    assert job.outcomes()[-1] == ("b", 1, 0)


def test_an_impossible_figure_is_no_speedup_and_the_next_revision_no_slowdown(job):
    for revision, ms in (("a", 8.0), ("b", 2.5), ("c", 8.0)):  # its floor is 3.2 ms
        job.send(revision, json.dumps({"level1": {SIGMOID: stats(ms)}}), name="heron", dtype="fp32")
    assert Run.objects.get(revision__name="b").ineligible_reasons == ["OLDER_REVISION", "BEATS_HARDWARE"]
    assert job.outcomes() == [("a", 0, 0), ("b", 0, 0), ("c", 0, 0)]
    dry = job.send("d", json.dumps({"level1": {SIGMOID: stats(2.5)}}), name="heron", dtype="fp32", dryRun="true")
    assert (comparison_of(dry).difference.faster, comparison_of(dry).difference.in_doubt) == ([], 1)
