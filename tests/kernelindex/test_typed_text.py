"""Nothing typed is lost, and nothing is overwritten unseen."""

import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from attestations.models import Case, Submission
from runs.site.models import Advisory, Licence, Source
from tests.support.cast import PASSWORD, attest, browser_of
from tests.support.pages import text_of


def version_in(page):
    return html.unescape(re.search(r'name="version" value="(.*?)"', page.text)[1])


def test_a_curator_who_saves_a_name_does_not_put_back_an_old_licence(run, curator, admin):
    address, corrected = f"/admin/runs/source/{run.source_id}/change/", Licence.objects.create(spdx="0BSD")
    one, other = browser_of(curator), browser_of(admin)
    page = one.get(address)
    opened = {
        name: page.context["adminform"].form[name].value() or "" for name in page.context["adminform"].form.fields
    }
    assert other.post(address, opened | {"licence": corrected.pk}).status_code == 302
    refused = one.post(address, opened | {"name": "Renamed"})
    assert "Licence is now “0BSD”" in text_of(refused)
    assert 'value="Renamed"' in refused.text
    assert Source.objects.get().name != "Renamed"
    form = refused.context["adminform"].form
    one.post(address, {name: form[name].value() or "" for name in form.fields})
    assert Source.objects.values_list("name", "licence").get() == ("Renamed", corrected.pk)


def test_every_form_in_the_admin_carries_a_version(run, admin):
    rows = {"runs/source": run.source_id, "runs/licence": run.source.licence_id, "kernelindex/user": admin.pk}
    rows["runs/advisory"] = Advisory.objects.first().pk
    assert all(len(version_in(browser_of(admin).get(f"/admin/{model}/{pk}/change/"))) > 2 for model, pk in rows.items())


def test_a_shared_licence_is_not_edited_from_a_source_and_says_who_shares_it(run, curator):
    Source.objects.create(slug="another", name="Another", licence=run.source.licence)
    browser = browser_of(curator)
    assert "change-related" not in browser.get(f"/admin/runs/source/{run.source_id}/change/").text
    assert "applies to 2 sources" in text_of(browser.get(f"/admin/runs/licence/{run.source.licence_id}/change/"))


@pytest.mark.parametrize(
    ("page", "field"),
    [
        ("/runs/{run}/attest", "body"),
        ("/runs/{run}/report", "detail"),
        ("/submit", "note"),
        ("/moderation/cases/{case}", "message"),
    ],
)
def test_a_session_that_ends_does_not_lose_the_forms_text(run, member, moderator, page, field):
    page, browser = page.format(run=run.uuid, case=attest(member, run).pk), Client()
    signing_in = browser.post(page, {field: "Twenty minutes of typing."}).url
    back = browser.post(signing_in, {"login": moderator.email, "password": PASSWORD}, follow=True)
    assert back.request["PATH_INFO"] == page
    assert "Twenty minutes of typing.</textarea>" in back.text
    assert Case.objects.count() == 1


def test_a_form_from_before_signing_in_again_keeps_its_text(run, member):
    browser, page = Client(enforce_csrf_checks=True), f"/runs/{run.uuid}/attest"
    browser.force_login(member)
    stale = {"csrfmiddlewaretoken": "a" * 64, "body": "Twenty minutes of typing."}
    back = browser.post(
        page, stale, headers={"Referer": f"http://testserver{page}", "Origin": "http://testserver"}, follow=True
    )
    assert "Twenty minutes of typing." in back.text
    assert Case.objects.count() == 0


def test_a_40_mb_upload_is_refused_with_the_limit_and_the_rest_of_the_form_kept(member):
    sent = {
        "files": SimpleUploadedFile("r.csv", bytes(40 * 2**20)),
        "license": "MIT",
        "machine": "box",
        "note": "Mine.",
    }
    page = browser_of(member).post("/submit", sent)
    assert page.status_code == 413
    assert "at most 32 MB" in page.text
    assert Submission.objects.count() == 0
    assert 'value="box"' in page.text
    assert "Mine.</textarea>" in page.text
