"""Undo restores exactly what was there, and each adverse decision can be appealed."""

from importlib import import_module

import pytest
from django.apps import apps

from attestations.models import Case, Decision
from attestations.texts.filing import file_system_report
from runs.refusals import Conflict
from runs.site.catalog.corrections import set_hold
from tests.support.cast import attest, browser_of, decide, edit, report


def shown(client, run):
    return client.get(f"/api/v1/runs/{run.uuid}").json()


def test_an_upheld_appeal_against_hiding_brings_back_the_approved_text(run, member, moderator, client):
    case = decide(moderator, attest(member, run, body="Approved."), "approve")
    decide(moderator, edit(member, case, body="Rejected."), "reject")
    decide(moderator, case, "hide")
    decide(member, case, "appeal")
    assert "Rejected." not in browser_of(moderator).get(f"/moderation/cases/{case.pk}").text
    decide(moderator, case, "approve")
    assert [item["body"] for item in shown(client, run)["attestations"]] == ["Approved."]


def test_and_so_it_does_in_a_case_that_the_first_release_hid(monkeypatch, run, member, moderator, client):
    case = edit(member, decide(moderator, attest(member, run, body="Approved."), "approve"), body="Rejected.")
    rejected = case.lead.latest
    decide(moderator, decide(moderator, case, "reject"), "hide")
    case.contributions.update(latest=rejected)
    monkeypatch.setattr(Decision, "revision_id", property(lambda row: row.wording_id), raising=False)  # its name then
    import_module("attestations.migrations.0004_fill_corrections").fill(apps, None)
    decide(moderator, decide(member, case, "appeal"), "approve")
    assert [item["body"] for item in shown(client, run)["attestations"]] == ["Approved."]


@pytest.mark.parametrize("action", ["retract", "supersede"])
@pytest.mark.parametrize("in_one_case", [True, False])
def test_a_disputed_run_is_disputed_still_after_an_undo(run, runner_up, member, moderator, client, action, in_one_case):
    case = decide(moderator, report(member, run), "dispute", notice="Contested.")
    before = shown(client, run)
    case = case if in_one_case else report(member, run, reason="other")
    decide(moderator, case, action, successor=runner_up.digest)
    decide(moderator, case, "undo")
    assert shown(client, run) == before
    assert "Contested." in client.get(run.get_absolute_url()).text


def test_a_held_run_is_held_again_after_an_undo(run, moderator, client):
    set_hold(run.pk, "Too fast to be true.")
    file_system_report(run.pk, "Held.")
    before = shown(client, run)
    decide(moderator, decide(moderator, Case.objects.get(), "retract"), "undo")
    assert (shown(client, run), before["cohort"]["rank"], Case.objects.get().is_open) == (before, None, True)


def test_each_adverse_decision_has_its_own_appeal(run, member, moderator):
    case = decide(member, decide(moderator, attest(member, run), "reject"), "appeal", message="First.")
    decide(moderator, decide(moderator, case, "approve"), "hide")
    assert "Send the appeal" in browser_of(member).get(case.get_absolute_url()).text
    decide(member, case, "appeal", message="Second.")
    assert "<b>Appeal:</b> <p>Second." in browser_of(moderator).get(f"/moderation/cases/{case.pk}").text
    with pytest.raises(Conflict, match="only once"):
        decide(member, decide(moderator, case, "reject"), "appeal")


def test_an_undone_approval_of_an_edit_brings_back_the_earlier_text_and_the_place_in_the_queue(
    run, member, moderator, client
):
    case = edit(member, decide(moderator, attest(member, run, body="First."), "approve"), body="Second.")
    undone = decide(moderator, decide(moderator, case, "approve"), "undo")
    assert (undone.state, undone.waiting_since, undone.lead.latest.body) == ("pending", case.waiting_since, "Second.")
    assert [item["body"] for item in shown(client, run)["attestations"]] == ["First."]
    assert client.get("/api/v1/moderation/log").json()["decisions"][0]["undoes"] == "approve"


def test_an_edit_that_hiding_set_aside_is_offered_again(run, member, moderator):
    case = edit(member, decide(moderator, attest(member, run), "approve"), body="A long edit.")
    decide(moderator, decide(member, decide(moderator, case, "hide"), "appeal"), "approve")
    assert "A long edit.</textarea>" in browser_of(member).get(f"/cases/{case.pk}/edit").text
