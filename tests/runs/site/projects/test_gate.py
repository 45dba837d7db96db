"""What a project's revision is held against: baselines, branches and acceptance."""

import re

import pytest
from django.core import mail
from django.db import connection
from django.test.utils import CaptureQueriesContext

from attestations.projects.uploads import comparison_of
from kernelindex.accounts.members import delete_account
from runs.site.browse.views.badges import BAD, GOOD
from runs.site.catalog import corrections, outdated
from runs.site.catalog.verify import catalogue_faults
from runs.site.models import Baseline, OutdatedCount, Run
from runs.site.projects import timeline
from tests.support import cast
from tests.support.pages import text_of
from tests.support.projects import Job, ranked_revisions, requested, run_jobs, suite


@pytest.fixture
def job(member, moderator):
    yield Job(member, moderator)
    assert list(catalogue_faults(int)) == []


def fails(submission):
    compared = comparison_of(submission)
    return compared.difference.fails_gate or bool(compared.why_not_compared)


def badge(client):
    drawn = client.get("/projects/heron/badge.svg").text
    return re.findall(r"<text[^>]*>([^<]*)", drawn)[1], next(colour for colour in (BAD, GOOD, "") if colour in drawn)


def alerts():
    return [one.subject for one in mail.outbox if "List-Unsubscribe" in one.extra_headers]


def accept(member, revision, **fields):
    return cast.post_json(cast.program_of(member), "/api/v1/projects/heron/accept", {"revision": revision} | fields)


@pytest.mark.parametrize(
    ("broken", "outcome"),
    [(re.sub(r"[0-9.]+\n", "OOM\n", suite(count=20)), "20 now failing"), (suite(count=4), "16 missing")],
    ids=["failing", "gone"],
)
def test_lost_workloads_fail_the_gate_until_they_are_back_with_one_mail_and_a_red_badge(job, client, broken, outcome):
    job.send("a", suite("a", count=20))
    sent = job.send("b", broken)
    assert (fails(sent), badge(client)) == (True, (f"{outcome} at b", BAD))
    assert "n = 20" in comparison_of(sent).difference.markdown
    assert "n = 20" in text_of(client.get("/projects/heron/compare"))
    assert (fails(job.send("c", broken)), badge(client)) == (True, (f"{outcome} at c", BAD))
    assert [subject.partition(" on ")[0] for subject in alerts()] == [
        "[KernelIndex] Heron kernels has lost workloads at b"
    ]
    assert (fails(job.send("d", suite("d", count=20))), badge(client)) == (False, ("no slowdown at d", GOOD))


@pytest.mark.parametrize("trusted", [True, False])
def test_the_same_file_passes_once_its_gaps_are_allowed_and_they_are_not_asked_for_again(member, moderator, trusted):
    job = Job(member, moderator, trusted=trusted)

    def send(*arguments, **fields):
        sent = job.send(*arguments, **fields)
        if not trusted:
            cast.approve_upload(moderator, sent)
            sent.refresh_from_db()
        return sent

    send("a")
    assert [fails(send("b", suite(count=4), **fields)) for fields in ({}, {"allowMissing": "true"})] == [True, False]
    assert not fails(send("c", suite("c", count=4)))
    assert [one.workload for one in comparison_of(send("d", suite("d", n9=2))).difference.slower] == ["n = 9"]


def test_a_maintainer_takes_back_leave_to_lack_workloads(job, member, client):
    job.send("a")
    job.send("b", suite("b", count=4), allowMissing="true")
    assert "Expect them again" in text_of(cast.browser_of(member).get("/projects/heron/accept?new=b"))
    assert accept(member, "b", accepted=False).status_code == 204
    assert (badge(client), fails(job.send("c", suite("c", count=4)))) == (("8 missing at b", BAD), True)


def test_only_the_first_of_the_uploads_that_wait_passes(member, moderator):
    job = Job(member, moderator, trusted=False)
    assert [fails(job.send(name)) for name in "ab"] == [False, True]


def test_a_new_machine_does_not_hide_a_slowdown(job, client):
    job.send("a")
    job.send("b", suite("b", n3=2))
    assert "only on CI" in comparison_of(job.send("c", machine="ci")).why_not_compared
    assert badge(client) == ("1 slower at b", BAD)


def test_a_second_step_is_slower_too(job):
    for revision, us in zip("abc", (159, 211, 268), strict=True):
        job.send(revision, f"operation,implementation,gpu,n,time (us)\nscan,heron,NVIDIA L4,1,{us}\n")
    assert job.outcomes() == [("a", 0, 0), ("b", 1, 0), ("c", 1, 0)]


@pytest.mark.parametrize("count", [1, 12])
def test_a_drift_adds_up_to_an_alarm(job, client, count):
    failed = [fails(job.send(f"r{n}", suite(n, count, every=1.01**n))) for n in range(16)]
    assert (any(failed[:3]), any(failed), badge(client)[1]) == (False, True, BAD)


def test_a_slowdown_stands_until_it_is_mended_and_is_blamed_and_mailed_once(job, client):
    job.send("a")
    assert [fails(job.send(name, suite(name, n3=1.25))) for name in "bcdefgh"] == [True, *[False] * 6]
    assert (badge(client), len(alerts())) == (("1 still slower at h", BAD), 1)
    [standing] = job.page("/compare")["difference"]["stillSlower"]
    assert (standing["workload"], standing["since"], round(standing["ratio"], 1)) == (
        "n = 3",
        "b",
        pytest.approx(1.25, abs=0.06),
    )
    job.send("i")
    assert badge(client) == ("1 faster at i", GOOD)
    assert fails(job.send("j", suite("j", n3=1.25)))


def test_a_slowdown_that_is_half_mended_still_stands(job, client):
    for name, factor in zip("abc", (1, 3, 1.4), strict=True):
        job.send(name, suite(name, n3=factor))
    assert badge(client) == ("1 still slower, 1 faster at c", BAD)


def test_a_projects_page_opens_on_what_is_still_slower(job):
    job.send("a")
    job.send("b", suite("b", n3=1.5, n5=0.1))
    assert [one["workload"] for one in job.page()["series"][:2]] == ["n = 3", "n = 5"]


def test_a_speedup_is_the_new_baseline_and_one_that_did_not_last_leaves_nothing_standing(job, client):
    sent = [job.send(name, suite(name, n3=factor)) for name, factor in zip("abcd", (1, 0.7, 1, 1), strict=True)]
    assert (list(map(fails, sent)), badge(client)[1]) == ([False, False, True, False], GOOD)
    sent = [job.send(name, suite(name, n3=factor)) for name, factor in zip("efgh", (0.7, 0.7, 1, 1), strict=True)]
    assert (list(map(fails, sent)), badge(client)[1]) == ([False, False, True, False], BAD)


def test_a_maintainer_accepts_a_revision_and_takes_that_back(job, member, other, client):
    job.send("a")
    slow = job.send("b", suite("b", count=11, n3=2))
    job.send("c", suite("c", count=11, n3=2))
    before = badge(client), job.page("/revisions")
    refused = [accept(other, "b"), accept(member, "a"), accept(member, "z"), accept(member, "b", machine="none")]
    refused.append(cast.post_json(job.client, "/api/v1/projects/heron/accept", {"revision": "b"}))
    assert [reply.status_code for reply in refused] == [403, 409, 404, 400, 403]

    page, address = cast.browser_of(member), "/projects/heron/accept?new=b&machine=CI"
    assert address.replace("&", "&amp;") in client.get("/projects/heron/compare?new=b").text
    assert "Accept this revision" in text_of(page.get(address))
    assert "1 missing, accepted" in text_of(page.post(address, {"revision": "b", "machine": "CI"}, follow=True))
    assert (fails(slow), badge(client), list(catalogue_faults(int))) == (False, ("no slowdown at c", GOOD), [])

    assert accept(member, "b", accepted=False).status_code == 204
    assert (fails(slow), (badge(client), job.page("/revisions"))) == (True, before)


@pytest.mark.parametrize(
    ("rerun", "fields"),
    [
        (suite("again", every=3), {}),
        (suite("again", n3=2, n5=2), {}),
        (re.sub(r"[0-9.]+\n$", "OOM\n", suite("again", n3=2)), {}),
        (suite("again", n3=2), {"driver": "999"}),
        (suite("again", every=3), {"dryRun": "true"}),
    ],
    ids=["all slower", "another slower", "failing", "another driver", "a dry run"],
)
def test_an_acceptance_covers_no_rerun_that_is_worse(job, member, rerun, fields):
    job.send("a")
    job.send("b", suite("b", n3=2))
    accept(member, "b")
    assert not fails(job.send("b", suite("alike", n3=2)))
    worse = job.send("b", rerun, **fields)
    assert fails(worse)
    assert "It was accepted with other figures" in comparison_of(worse).remarks[0]
    assert list(catalogue_faults(int)) == []


def test_a_worse_rerun_is_no_baseline_until_it_is_accepted_too(job, member, client):
    job.send("a")
    job.send("b", suite("b", n3=2))
    accept(member, "b")
    job.send("b", suite("again", every=3))
    job.send("c", suite("c", every=3))
    assert badge(client) == ("12 still slower at c", BAD)
    assert "Accept this revision" in text_of(cast.browser_of(member).get("/projects/heron/accept?new=b"))
    accept(member, "b")
    assert badge(client) == ("no slowdown at c", GOOD)


def test_an_acceptance_holds_again_after_a_rerun_like_what_was_accepted(job, member, client):
    job.send("a")
    job.send("b", suite("b", n3=2))
    accept(member, "b")
    assert fails(job.send("b", suite("unlucky", every=3)))
    assert not fails(job.send("b", suite("alike", n3=2)))
    assert badge(client)[1] != BAD


def test_a_faster_branch_does_not_fail_main_and_is_not_ranked_mailed_or_badged(job, client):
    job.send("a", branch="main")
    quick = job.send("b", suite("b", every=0.7), branch="feature/tiles")
    assert (len(comparison_of(quick).difference.faster), ranked_revisions()) == (12, {"a"})
    assert not fails(job.send("c", branch="main"))
    assert fails(job.send("d", suite("d", every=1.5), branch="feature/slow"))
    assert (badge(client), alerts(), ranked_revisions()) == (("no slowdown at c", GOOD), [], {"c"})
    assert [run["revision"] for run in job.page()["series"][0]["runs"]] == ["a", "c"]
    assert "on feature/slow" in text_of(client.get("/projects/heron"))


@pytest.mark.parametrize(
    ("merged", "seed"), [("m", "m"), ("b", "again"), ("b", "b")], ids=["merge", "rerun", "as it is"]
)
def test_a_slow_branch_fails_again_once_it_is_merged(job, merged, seed):
    job.send("a")
    assert fails(job.send("b", suite("b", n3=2), branch="slow"))
    assert fails(job.send(merged, suite(seed, n3=2), branch="master"))
    assert (ranked_revisions(), len(alerts())) == ({merged}, 1)


def test_a_branch_is_held_against_main_where_it_left_it(job):
    job.send("a", revisionDate="2026-01-01")
    first = job.send("x1", branch="x", revisionDate="2026-01-02")
    job.send("b", suite("b", every=0.5), revisionDate="2026-01-03")
    later = [
        job.send("x2", branch="x", revisionDate="2026-01-04"),
        job.send("y", branch="y", revisionDate="2026-01-04", branchedAt="2026-01-01"),
        job.send("x3", branch="x", revisionDate="2026-01-05", branchedAt="2026-01-03"),
    ]
    assert list(map(fails, [first, *later])) == [False, False, False, True]


def test_a_branch_is_not_blamed_for_what_main_left_slower(job):
    job.send("a")
    job.send("b", suite("b", n3=2))
    assert not fails(job.send("c", suite("c", n3=2), branch="typo", dryRun="true"))


def test_a_correction_on_main_reaches_its_branches_and_revisions_past_its_history(job, monkeypatch):
    for module in ("timeline", "change_points"):
        monkeypatch.setattr(f"runs.site.projects.{module}.HISTORY", 1)
    job.send("a", suite("a", n3=0.5))
    job.send("x", branch="x")
    for name in "bcdef":
        job.send(name)
    assert [job.page("/compare", new=name)["new"]["isWorse"] for name in "xf"] == [True, True]
    corrections.retract_run(job.run_at("a", 3).pk, "A slip.")
    assert [job.page("/compare", new=name)["new"]["isWorse"] for name in "xf"] == [False, False]


def test_a_project_names_its_main_branch(job, member):
    sent = [job.send(name, branch="trunk") for name in "ab"]
    assert comparison_of(sent[0]).why_not_compared is None
    assert "No revision of main or master" in comparison_of(sent[1]).why_not_compared
    page = cast.browser_of(member)
    page.post("/projects/heron/settings", {"branch": "", "main_branches": "trunk"})
    assert (ranked_revisions(), fails(sent[1]), list(catalogue_faults(int))) == ({"b"}, False, [])
    assert page.post("/projects/heron/settings", {"branch": "", "main_branches": " "}).status_code == 400
    page.post("/projects/heron/settings", {"branch": "", "main_branches": "main"})
    assert ranked_revisions() == set()


def test_a_dry_run_is_of_new_code_whatever_its_files_dates(job):
    job.send("a", revisionDate="2026-02-01")
    dated = suite(n3=2).replace("operation,", "date,operation,").replace("scan,", "2025-01-01,scan,")
    assert len(comparison_of(job.send("pr", dated, dryRun="true")).difference.slower) == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"machine": "new box"}, "no other revision on the machine new box"),
        ({"driver": "560.35"}, "driver or method"),
        ({"revisionDate": "2025-01-01"}, "from before 2025-01-01"),
    ],
)
def test_only_a_first_revision_passes_with_nothing_compared(job, fields, cause):
    first = job.send("a")
    assert cause in comparison_of(job.send("b", **fields)).why_not_compared
    assert comparison_of(first).why_not_compared is None


def test_a_revision_is_judged_once_however_many_batches_it_takes(job, monkeypatch):
    job.send("a")
    judged, judge = [], timeline.Timeline.judge
    monkeypatch.setattr("runs.site.catalog.publish.BATCH_SIZE", 3)
    monkeypatch.setattr(timeline.Timeline, "judge", lambda *given: judged.append(given[1].name) or judge(*given))
    job.send("b")
    assert (judged, alerts()) == (["b"], [])


def test_publishing_reads_no_more_of_a_long_history_than_of_a_short_one(job, monkeypatch):
    counted, totals_of = [], outdated.totals_of
    monkeypatch.setattr(outdated, "totals_of", lambda runs: counted.append(runs.count()) or totals_of(runs))
    monkeypatch.setattr(timeline, "HISTORY", 2)
    queries = []
    for n in range(9):
        job.post(f"r{n}", suite(n, count=3))
        with CaptureQueriesContext(connection) as made:
            run_jobs()
        queries.append(len(made))
    assert (max(counted), max(queries[6:])) == (3, max(queries[3:6]))


def test_verify_sees_a_wrong_baseline_or_count(member, moderator):
    job = Job(member, moderator)
    for name in "ab":
        job.send(name)
    Baseline.objects.filter(revision__name="b").update(levels={})
    OutdatedCount.objects.filter(pk=OutdatedCount.objects.first().pk).update(failed=1)
    faults = " ".join(catalogue_faults(int))
    assert ("revision b: its baselines" in faults, "count of outdated runs" in faults) == (True, True)


def test_names_are_whole_hashes_are_short_and_compare_takes_those(job, client):
    hashes = ["0123456789ab" + digit * 28 for digit in "cd"] + ["f" * 40]
    for name in ("release/2026.01.15", *hashes):
        job.send(name)
    shown = text_of(client.get("/projects/heron"))
    assert ("release/2026.01.15" in shown, "f" * 12 in shown, "f" * 13 in shown) == (True, True, False)
    assert job.page("/compare", old="release/2026.01.15", new="f" * 12)["new"]["name"] == "f" * 40
    assert "Several" in job.page("/compare", new="0123456789ab")["detail"]


def test_charts_have_dates_and_titles_that_differ(job, client):
    job.send("a", revisionDate="2026-01-01")
    job.send("b", revisionDate="2026-03-05")
    page = client.get("/projects/heron").text
    assert len(set(re.findall(r"<h3>\s*<a[^>]*>(.*?)</a>", page, re.DOTALL))) == 6
    assert re.findall(r'class="tick (?:start|end)"[^>]*>([^<]*)', page).count("2026-03-05") == 6


@pytest.mark.parametrize("how", ["button", "account"])
def test_maintainers_hear_who_joins_and_leaves(job, member, other, moderator, how):
    cast.decide(moderator, requested(other), "approve")
    if how == "button":
        cast.browser_of(other).post("/projects/heron/settings", {"leave": ""})
    else:
        delete_account(other)
    run_jobs()
    told = [one.subject for one in mail.outbox if one.to == [member.email] and " maintains " in one.subject]
    assert told == [f"[KernelIndex] {other.name} {how} maintains Heron kernels" for how in ("now", "no longer")]
    assert job.page()["maintainers"] == ["Ada"]


@pytest.mark.parametrize(("column", "index"), [("revision", "runs_by_revision"), ("series", "runs_by_series")])
def test_a_revisions_or_series_runs_are_found_by_their_index(db, column, index):
    if connection.vendor == "postgresql":
        connection.cursor().execute("SET LOCAL enable_seqscan = off")
    assert index in Run.objects.filter(**{column: 1}).explain()
