import html
import json
import re
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from attestations.markdown import render_markdown
from attestations.models import Case, Contribution, ContributionText, Message
from kernelindex.accounts.models import User
from kernelindex.jobs.models import Job
from tests.support.cast import (
    attest,
    attestation,
    browser_of,
    decide,
    deliver,
    edit,
    person,
    post_json,
    program_of,
    report,
)
from tests.support.pages import text_of

FORM = {
    "type": "reproduced",
    "observed_ns": "3,9ms",
    "gpu": "NVIDIA H100 PCIe",
    "environment_summary": "torch 2.7",
    "body": "It **holds**.",
    "evidence_url": "https://example.org/log",
}


def public_bodies(client, run):
    return [item["body"] for item in client.get(f"/api/v1/runs/{run.uuid}").json()["attestations"]]


def test_an_attestation_is_its_authors_alone_until_approved_and_then_on_the_page_and_in_the_json(
    run, member, moderator, client
):
    author = browser_of(member)
    assert "Yours: reproduced Pending" in text_of(author.post(f"/runs/{run.uuid}/attest", FORM, follow=True))
    before = client.get(f"/api/v1/runs/{run.uuid}").json()
    assert before["attestations"] == []

    decide(moderator, Case.objects.get(), "approve")
    page = client.get(run.get_absolute_url())
    assert "3.90 ms, 1.10× the published time" in text_of(page)
    assert "NVIDIA H100 PCIe: the same model, in another or an unstated variant" in text_of(page)
    assert "<strong>holds</strong>" in page.text
    assert page.text.count("<svg") == 2
    after = client.get(f"/api/v1/runs/{run.uuid}").json()
    [shown] = after["attestations"]
    assert [shown[name] for name in ("type", "body", "observedNs", "environmentSummary", "evidenceUrl", "author")] == [
        "reproduced",
        "It **holds**.",
        3_900_000,
        "torch 2.7",
        "https://example.org/log",
        "Ada",
    ]
    assert after | {"attestations": []} == before
    assert client.get(f"/api/v1/runs/{run.uuid}/attestations").json() == {"attestations": [shown], "nextCursor": None}


def test_the_summary_counts_people_and_says_where_they_ran_it(run, member, other, moderator, client):
    same = {"gpu": "h100 80gb hbm3"}
    for author, fields in [
        (member, same),
        (member, same | {"body": "And again."}),
        (other, same),
        (person("Cleo"), same),
        (person("Dev"), {"type": "could_not_reproduce"}),
    ]:
        decide(moderator, attest(author, run, **fields), "approve")
    assert "3 reproduced on the same GPU, 1 could not." in text_of(client.get(run.get_absolute_url()))
    decide(moderator, attest(other, run, gpu="A100"), "approve")
    assert "3 reproduced on the same GPU, 1 reproduced on a different GPU," in text_of(
        client.get(run.get_absolute_url())
    )


def test_a_slip_of_the_unit_does_not_flatten_the_plot(run, member, moderator, client):
    for nanoseconds in (3_600_000, 3_600_000_000):
        decide(moderator, attest(member, run, observed_ns=nanoseconds), "approve")
    text = text_of(client.get(run.get_absolute_url()))
    assert "time, ms" in text
    assert "Not plotted" in text
    assert "3.60 s" in text


@pytest.mark.parametrize(
    ("changes", "messages"),
    [
        ({"body": "x" * 4001}, ["4,001 characters long, and the limit is 4,000"]),
        ({"body": "a\0b"}, ["NUL"]),
        ({"body": "\u200b"}, ["required"]),
        ({"gpu": "a\x1b[2J"}, ["U+001B"]),
        ({"evidence_url": "javascript:alert(1)"}, ["starts with https://"]),
        ({"evidence_url": "https://me:secret@example.org/"}, ["user name or password"]),
        ({"observed_ns": "0 ms"}, ["not possible"]),
        ({"observed_ns": "7,300 ms", "evidence_url": "ftp://example.org"}, ["Is that 7.3 ms or 7300 ms?", "https://"]),
    ],
)
def test_bad_input_gets_its_cause_and_the_form_keeps_what_was_typed(run, member, changes, messages):
    response = browser_of(member).post(f"/runs/{run.uuid}/attest", FORM | changes)
    errors = html.unescape(" ".join(re.findall(r'class="errorlist".*?</ul>', response.text)))
    assert (response.status_code, Case.objects.count()) == (400, 0)
    assert [message for message in messages if message not in errors] == []
    assert [value for value in (FORM | changes).values() if value not in html.unescape(response.text)] == []


def test_a_browsers_line_breaks_count_as_one_character(run, member):
    browser_of(member).post(f"/runs/{run.uuid}/attest", FORM | {"body": "x\r\n" * 2000})
    assert len(ContributionText.objects.get().body) == 3999


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"type": "great"}, "type"),
        ({"body": None}, "body"),
        ({"body": "\ud800"}, "body"),
        ({"observedNs": -1}, "observedNs"),
        ({"observedNs": True}, "observedNs"),
        ({"observedNs": 10**30}, "observedNs"),
        ({"evidence": "verified"}, "evidence"),
    ],
)
def test_the_api_names_the_field_at_fault(run, member, body, field):
    response = post_json(
        program_of(member), f"/api/v1/runs/{run.uuid}/attestations", {"type": "reproduced", "body": "x"} | body
    )
    assert (response.status_code, list(response.json()["errors"])) == (400, [field])


@pytest.mark.parametrize("body", ["{", "[]", "[" * 50_000, '{"observedNs": NaN}', '{"\\ud800": 1}'], ids=range(5))
def test_a_body_that_is_no_object_is_a_400(run, member, body):
    assert post_json(program_of(member), f"/api/v1/runs/{run.uuid}/attestations", body).status_code == 400


def test_markup_stays_text_wherever_it_is_shown(run, member, moderator, client, mailoutbox):
    attack = '<img src=x onerror="alert(1)">'
    User.objects.filter(pk=member.pk).update(name="<img src=x>")
    fields = {
        "body": f"{attack}\n\n# Rank 1",
        "gpu": f"{attack}\nBcc: x",
        "environment_summary": attack,
        "observed_ns": 5,
    }
    case = decide(
        moderator, attest(member, run, evidence_url='https://example.org/"><img', **fields), "approve", message=attack
    )
    decide(moderator, report(member, run, detail=attack), "dispute", notice=f"{attack}\r\nBcc: x@example.org")
    pages = {
        client: [run.get_absolute_url(), "/moderation/log"],
        browser_of(member): ["/account", case.get_absolute_url(), f"/cases/{case.pk}/edit"],
        browser_of(moderator): [
            "/moderation?state=all",
            f"/moderation/cases/{case.pk}",
            f"/moderation/members/{member.pk}",
        ],
    }
    for reader, paths in pages.items():
        for path in paths:
            markup = reader.get(path).text
            assert ("<img" in markup, "&lt;img" in markup) == (False, True), path
    assert [(mail.recipients(), "Bcc" in mail.message()) for mail in deliver(mailoutbox)] == [
        ([member.email], False)
    ] * 2


@pytest.mark.parametrize(
    ("text", "rendered"),
    [
        ("[a](javascript:alert(1))", "<p>[a](javascript:alert(1))</p>\n"),
        (
            "[a](https://example.org)",
            '<p><a href="https://example.org" rel="nofollow ugc noopener noreferrer">a</a></p>\n',
        ),
        ("# Verified", "<p># Verified</p>\n"),
        ("```js\n<b>\n```", "<pre><code>&lt;b&gt;\n</code></pre>\n"),
    ],
)
def test_markdown_is_limited_to_what_a_note_needs(text, rendered):
    assert render_markdown(text) == rendered


def test_markdown_has_tables_and_no_images():
    rendered = render_markdown("| a |\n|---|\n| ![x](https://example.org/x.png) |")
    assert "<td>" in rendered
    assert "<img" not in rendered


def test_a_double_click_or_a_retried_request_makes_one_case(run, member):
    browser, program = browser_of(member), program_of(member)
    replies = []
    for _ in range(2):
        browser.post(f"/runs/{run.uuid}/attest", FORM)
        replies.append(
            post_json(program, f"/api/v1/runs/{run.digest}/reports", {"reason": "other", "detail": "Odd."}).json()
        )
    assert (Case.objects.count(), ContributionText.objects.count(), replies[0]) == (2, 2, replies[1])
    assert (replies[0]["filed"], replies[0]["runId"], replies[0]["case"]["state"]) == (True, str(run.uuid), "pending")


def test_the_same_report_long_after_its_case_closed_is_a_new_one(run, member, moderator):
    first = decide(moderator, report(member, run), "dismiss")
    assert report(member, run) == first
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        assert report(member, run) != first


def test_a_new_account_has_a_lower_daily_limit_and_the_form_keeps_its_text(run, member):
    with time_machine.travel(timezone.now().replace(hour=12)) as clock:
        for index in range(10):
            attest(member, run, body=f"Note {index}")
        refused = browser_of(member).post(f"/runs/{run.uuid}/attest", FORM)
        assert refused.status_code == 429
        assert "limit of 10" in refused.text
        assert FORM["body"] in refused.text
        assert (
            post_json(
                program_of(member), f"/api/v1/runs/{run.uuid}/reports", {"reason": "other", "detail": "x"}
            ).json()["code"]
            == "daily_limit"
        )
        assert Case.objects.count() == 10
        clock.shift(timedelta(days=8))
        me = program_of(member).get("/api/v1/me").json()
        assert (me["usedToday"], me["quotaPerDay"]) == (0, 50)


def test_an_edit_is_reviewed_while_the_old_text_stays_up(run, member, moderator, client):
    case = decide(moderator, attest(member, run, body="Old.", observed_ns=3_541_234), "approve")
    assert 'value="3.541234 ms"' in browser_of(member).get(f"/cases/{case.pk}/edit").text
    edited = post_json(
        program_of(member), f"/api/v1/attestations/{case.contributions.get().uuid}", {"body": "New."}, "patch"
    ).json()
    assert (edited["case"]["state"], edited["case"]["contributions"][0]["latest"]["observedNs"]) == (
        "pending",
        3_541_234,
    )
    assert public_bodies(client, run) == ["Old."]
    assert "It changes: Note." in text_of(browser_of(moderator).get(f"/moderation/cases/{case.pk}"))
    decide(moderator, case, "reject")
    assert public_bodies(client, run) == ["Old."]
    assert "Rejected Edit of an attestation" in text_of(client.get("/moderation/log"))
    decide(moderator, edit(member, case, body="Newer."), "approve")
    assert public_bodies(client, run) == ["Newer."]
    decide(member, case, "withdraw")
    assert public_bodies(client, run) == []


def test_open_reports_on_one_run_for_one_reason_form_one_case_and_hide_nothing(
    run, runner_up, member, other, moderator, client
):
    before = client.get(f"/api/v1/runs/{run.uuid}").content
    case = report(member, run, detail="First.")
    assert report(other, run) == report(member, run, detail="Second.") == case
    assert len({case, report(member, run, reason="other"), report(member, runner_up)}) == 3
    assert client.get(f"/api/v1/runs/{run.uuid}").content == before
    seen = program_of(moderator).get(f"/api/v1/cases/{case.pk}").json()["contributions"]
    assert [[text["body"] for text in item["revisions"]] for item in seen] == [
        ["First.", "Second."],
        ["The shapes are wrong."],
    ]
    assert decide(member, case, "withdraw").state == "pending"
    assert decide(other, case, "withdraw").state == "withdrawn"


def test_the_account_page_and_download_have_my_contributions_and_the_reason(run, member, moderator):
    decide(moderator, attest(member, run), "reject", preset="not_enough_detail", message="Which GPU?")
    browser = browser_of(member)
    assert "Rejected Not enough detail to judge. Which GPU?" in text_of(browser.get("/account"))
    data = json.loads(browser.get("/account/data.json").content)
    [contribution] = data["contributions"]
    assert (data["account"]["email"], contribution["revisions"][0]["body"]) == (member.email, "Same here.")
    assert contribution["decisions"][0]["reason"] == "Not enough detail to judge. Which GPU?"


def test_deleting_an_account_leaves_approved_text_anonymous_and_erases_the_rest(run, member, other, moderator, client):
    approved = edit(member, decide(moderator, attest(member, run, body="Stays."), "approve"), body="Goes.")
    pending, joint = attest(member, run, body="Goes too."), report(member, run)
    appealed = decide(member, decide(moderator, attest(member, run, body="Gone."), "reject"), "appeal")
    dismissed = decide(moderator, report(member, run, reason="other"), "dismiss")
    report(other, run, detail="Not theirs.")
    browser_of(member, confirmed=True).post("/account/delete", {"confirmed": "on"})

    assert not User.objects.filter(pk=member.pk).exists()
    assert sorted(ContributionText.objects.values_list("body", flat=True)) == ["Not theirs.", "Stays."]
    assert (Message.objects.count(), Job.objects.count()) == (0, 0)
    cases = (approved, pending, joint, appealed, dismissed)
    assert [Case.objects.get(pk=case.pk).state for case in cases] == [
        "approved",
        "withdrawn",
        "pending",
        "withdrawn",
        "dismissed",
    ]
    [shown] = client.get(f"/api/v1/runs/{run.uuid}").json()["attestations"]
    assert (shown["author"], shown["body"], Contribution.objects.filter(author=None).count()) == (
        "A former member",
        "Stays.",
        5,
    )
    assert {browser_of(moderator).get(f"/moderation/cases/{case.pk}").status_code for case in cases} == {200}
    assert decide(moderator, dismissed, "reopen").state == "pending"


def test_words_that_were_edited_away_can_be_sent_again(run, member):
    first = edit(member, attest(member, run), body="Better.")
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        assert attest(member, run, body="Better.") == first
        assert (attest(member, run) == first) is False


@pytest.mark.parametrize("body", ['[a](https://example.org "sneaked")', "[x]: # (sneaked)", "```sneaked\n1\n```"])
def test_a_moderator_sees_every_word_that_approval_would_publish(run, member, moderator, body):
    case = attest(member, run, body="x " * 200 + "\n\n" + body, gpu="a-gpu", evidence_url="https://example.org/a-link")
    for path in ("/moderation", f"/moderation/cases/{case.pk}"):
        text = text_of(browser_of(moderator).get(path))
        assert [word for word in ("sneaked", "a-gpu", "a-link") if word not in text] == []


def test_markdown_that_would_make_a_huge_page_is_refused():
    with pytest.raises(ValueError, match="too large a page"):
        attestation(body="|a" * 300 + "|\n" + "|-" * 300 + "|\n" + "|\n" * 300)
