from functools import partial

import pytest

from runs.manifests.licences import normalise_spdx
from runs.site.models import Licence
from tests.support import cast
from tests.support.cast import browser_of
from tests.support.pages import text_of


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("mit", "MIT"),
        ("apache-2.0 with llvm-exception", "Apache-2.0 WITH LLVM-exception"),
        ("MIT or BSD-2-Clause", "MIT OR BSD-2-Clause"),
    ],
)
def test_an_spdx_expression_gets_its_standard_spelling(typed, stored):
    assert normalise_spdx(typed) == stored


@pytest.mark.parametrize(
    "typed", ["MIT AND", "AND", "(MIT", "()", " ", "MIT WITH MIT", "Mine-1.0", "LicenseRef-x", "MIT, GPL", "(MIT OR)"]
)
def test_anything_else_is_refused(typed):
    with pytest.raises(ValueError, match="SPDX"):
        normalise_spdx(typed)


def test_a_custom_licence_needs_a_name_and_a_notice(curator):
    client = browser_of(curator)
    assert "name and notice" in text_of(client.post("/admin/runs/licence/add/", {"name": "Ours"}))
    assert "well-formed" in text_of(client.post("/admin/runs/licence/add/", {"spdx": "MIT AND"}))
    client.post("/admin/runs/licence/add/", {"name": "Ours", "notice": "Credit us."})
    assert str(Licence.objects.get()) == "Ours"
    assert "here already" in text_of(client.post("/admin/runs/licence/add/", {"name": "ours", "notice": "Again."}))


def test_a_curators_changes_show_on_the_next_request(run, curator, client):
    def save(**changes):
        fields = {"name": "KB", "licence": run.source.licence_id, "pinned_version": run.source.pinned_version} | changes
        address = f"/admin/runs/source/{run.source_id}/change/"
        return browser_of(curator).post(address, {name: value for name, value in fields.items() if value})

    def page():
        return client.get(run.get_absolute_url())

    assert "KernelBench baseline timings · MIT" in text_of(page())
    save()
    assert "KB · MIT" in text_of(page())
    browser_of(curator).post(f"/admin/runs/licence/{run.source.licence_id}/change/", {"spdx": "mit or 0bsd"})
    assert "KB · MIT OR 0BSD" in text_of(page())
    assert "valid URL" in text_of(save(url="javascript:alert(1)"))
    switch = partial(browser_of(curator).post, f"/admin/runs/source/{run.source_id}/switch/")
    assert (switch({"withdraws": "True"}).status_code, page().status_code) == (400, 200)
    switch({"withdraws": "True", "reason": "Under review."})
    assert page().status_code == 451
    assert "Under review." in page().text
    save(may_redistribute="on")
    assert (switch({}).status_code, page().status_code) == (400, 451)
    assert "Someone withdrew it" in text_of(switch({"withdraws": "True", "reason": "Another."}))
    switch({"reason": "Reviewed."})
    assert page().status_code == 200


def test_a_licence_complaint_reaches_the_curator_and_the_withdrawal_the_log(
    run, member, moderator, curator, client, mailoutbox
):
    case = cast.report(member, run, reason="license_issue", detail="SECRET")
    browser_of(moderator).post(
        f"/moderation/cases/{case.pk}/notes", {"text": "Their terms changed.", "to_curators": "on"}
    )
    [mail], address = cast.deliver(mailoutbox), f"/admin/runs/source/{run.source_id}/change/"
    assert mail.to == [curator.email]
    assert "Their terms changed." in mail.body
    assert address in mail.body
    assert [word for word in ("SECRET", member.name) if word in mail.body] == []
    browser = browser_of(curator)
    switch = address.replace("change", "switch")
    assert switch in browser.get(address).text
    assert "10 runs" in text_of(browser.get(switch))
    withdrawn = {"withdraws": "True", "reason": "Asked to."}
    assert "Its 10 runs are hidden" in text_of(browser.post(switch, withdrawn, follow=True))
    browser.post(switch, withdrawn)  # a double click
    assert "Asked to." not in browser.get(switch).text.partition("<textarea")[2]
    browser.post(switch, {"reason": "They agreed."})
    logged = client.get("/api/v1/moderation/log").json()["decisions"]
    assert [(line["action"], line["source"], line["reason"]) for line in logged] == [
        ("restore_source", "kernelbench", "They agreed."),
        ("withdraw_source", "kernelbench", "Asked to."),
    ]


def test_a_licence_is_understood_as_people_write_it():
    assert [normalise_spdx(typed) for typed in ("CC BY 4.0", "apache 2.0")] == ["CC-BY-4.0", "Apache-2.0"]
