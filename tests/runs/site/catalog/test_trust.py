"""Checks, advisories and holds on the running site."""

import json
from dataclasses import replace
from datetime import date

import pytest

from attestations.models import Case
from runs.site.catalog.advisories import add_shipped_advisories
from runs.site.catalog.publish import publish
from runs.site.models import Advisory, Run
from tests.support import cast
from tests.support.catalogue import EAGER_FILE, RELU, read_timings, stats
from tests.support.pages import text_of

TOO_FAST = {RELU: stats(0.5, hardware="NVIDIA H100 80GB HBM3")}


def test_an_advisory_reaches_every_run_comparison_score_and_citation(run, runner_up, curator, client):
    picked = f"?run={run.uuid}&run={runner_up.uuid}"
    paths = [f"{prefix}/runs/{item.uuid}" for prefix in ("", "/api/v1") for item in (run, runner_up)]
    paths += [f"/runs/{run.uuid}/cite.{extension}" for extension in ("txt", "bib", "ris", "json")]
    paths += [
        f"{path}{picked}"
        for path in ("/compare", "/compare.md", "/compare.csv", "/compare/cite.txt", "/api/v1/compare")
    ]
    paths += [run.group.operation.get_absolute_url(), "/search?q=conv2d+min", "/records"]

    def reached():
        scored = client.post(
            "/api/v1/score", {"level": 2, "problem": 31, "time": "1 ms", "published": "kernelbench/Modal"}
        )
        return [b"Zeros pass" in response.content for response in (*map(client.get, paths), scored)]

    assert not any(reached())
    browser, note = cast.browser_of(curator), {"text": "Zeros pass <here>.", "evidence": "I ran it."}
    assert (
        "No run, operation or version"
        in browser.post("/admin/runs/advisory/add/", note | {"definition_digest": "x"}).text
    )
    note["definition_digest"] = f"http://testserver{run.get_absolute_url()}"
    note["reach"] = f"one:{run.group.workload.definition.digest}"
    browser.post("/admin/runs/advisory/add/", note | {"is_shown": "on"})
    assert all(reached())
    assert "<here>" not in client.get(paths[0]).text
    browser.post(f"/admin/runs/advisory/{Advisory.objects.latest('pk').pk}/change/", note)
    assert not any(reached())


def test_a_site_starts_with_eleven_advisories_and_keeps_a_curators_changes(db, client):
    publish(read_timings({RELU: stats()}))
    assert "Returning the input passes" in client.get(Run.objects.get().get_absolute_url()).text
    Advisory.objects.update(is_shown=False)
    add_shipped_advisories()
    assert list(Advisory.objects.values_list("is_shown", flat=True)) == [False] * 11


def test_an_operators_impossible_run_is_unranked_and_warned_of_but_not_held(db, client):
    publish(read_timings(TOO_FAST))
    run = Run.objects.get()
    assert (run.rank, run.ineligible_reasons, Case.objects.count()) == (None, ["BEATS_HARDWARE"], 0)
    assert '<p class="banner warning"><b>Memory floor.</b>' in client.get(run.get_absolute_url()).text


@pytest.fixture
def held(member, moderator):
    submission = cast.upload(member, json.dumps({"level1": TOO_FAST}), EAGER_FILE, dtype="fp32")
    assert len(submission.preview["held"]) == 1
    cast.approve_upload(moderator, submission)
    return Run.objects.get()


def test_a_submitted_relu_at_half_a_millisecond_is_held_with_the_arithmetic(held, client, moderator):
    arithmetic = "Reading 6.44 GB of inputs at the GPU's peak of 3,350 GB/s takes 1.92 ms, so 500 µs is not possible"
    assert f"Held for a moderator. {arithmetic}" in text_of(client.get(held.get_absolute_url()))
    assert client.get(f"/api/v1/runs/{held.uuid}").json()["cohort"]["ineligibleReasons"] == ["HELD", "BEATS_HARDWARE"]
    review = text_of(cast.browser_of(moderator).get(f"/moderation/cases/{held.cases.get().pk}"))
    assert arithmetic in review
    assert "former member" not in review


def test_the_hold_lasts_while_its_case_is_open(held, moderator, other):
    def reasons():
        return Run.objects.get().ineligible_reasons

    case = cast.decide(other, cast.report(other, held), "withdraw")
    assert (case, reasons()) == (held.cases.get(), ["HELD", "BEATS_HARDWARE"])
    for action, expected in (("dismiss", []), ("reopen", ["HELD"]), ("retract", ["RETRACTED"])):
        cast.decide(moderator, case, action)
        assert reasons() == [*expected, "BEATS_HARDWARE"]
        assert Run.objects.get().rank is None


def test_the_review_of_a_held_run_says_what_dismissing_does(held, moderator):
    review = text_of(cast.browser_of(moderator).get(f"/moderation/cases/{held.cases.get().pk}"))
    assert "Lift the hold" in review
    assert "Dismiss" not in review


def test_a_baseline_older_than_its_problem_is_flagged_wherever_its_group_is_shown(db, client):
    [old] = read_timings({"12_Matmul_with_diagonal_matrices_.py": stats()})
    publish([replace(old, facts=old.facts.model_copy(update={"figures_changed_on": date(2020, 1, 1)}))])
    for path in (Run.objects.get().group.operation.get_absolute_url(), "/search?q=diagonal", "/api/v1/search"):
        assert "after the figures last did on 2020-01-01" in client.get(path).text
    [baseline] = client.get("/api/v1/score").json()["baselines"]
    scored = client.post("/api/v1/score", {"level": 1, "problem": 12, "time": "1 ms", "published": baseline["id"]})
    assert "may be over other code: #12." in scored.json()["warnings"][-1]


def test_an_advisory_counts_its_runs_first_and_can_reach_every_version(member, moderator, curator, client):
    for table in (cast.TABLE, cast.TABLE.replace(",n,", ",rows,")):
        cast.approve_upload(moderator, cast.upload(member, table))
    runs, note = Run.objects.all(), {"text": "Zeros pass.", "evidence": "I ran it."}
    digest = runs[0].group.workload.definition.digest
    of_one = runs.filter(group__workload__definition__digest=digest).count()
    assert of_one < runs.count()

    def reached():
        return sum("Zeros pass." in client.get(f"/api/v1/runs/{run.uuid}").text for run in runs)

    browser, note = cast.browser_of(curator), note | {"definition_digest": str(runs[0].uuid), "is_shown": "on"}
    counted = browser.post("/admin/runs/advisory/add/", note).text
    assert f"…): {of_one} run" in counted
    assert f"later ones: {runs.count()} runs" in counted
    assert reached() == 0
    browser.post("/admin/runs/advisory/add/", note | {"reach": f"one:{digest}"})
    assert reached() == of_one
    browser.post(f"/admin/runs/advisory/{Advisory.objects.latest('pk').pk}/change/", note | {"reach": f"all:{digest}"})
    assert reached() == runs.count()
