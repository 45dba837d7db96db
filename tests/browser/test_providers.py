"""Signing in with GitHub and ORCID, on a site with a mail server."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.browsing import faults_of
from tests.support.live import LiveSite, wait_until
from tests.support.providers import Provider
from tests.support.servers import http_server
from tests.support.services import Smtp

each_provider = pytest.mark.parametrize("name", ["GitHub", "Orcid"])


@pytest.fixture
def world(tmp_path, open_page):
    person = type("Person", (Provider,), {})
    settings = {f"{name}_CLIENT_ID": "id" for name in ("GITHUB", "ORCID")}
    settings |= {f"{name}_CLIENT_SECRET": "the-secret" for name in ("GITHUB", "ORCID")}
    settings |= {"DJANGO_SETTINGS_MODULE": "tests.support.provider_settings", "PYTHONPATH": str(Path.cwd())}
    with (
        http_server(person) as provider,
        Smtp() as smtp,
        LiveSite(tmp_path, GITHUB_URL=provider, EMAIL_URL=smtp.url, no_proxy="127.0.0.1", **settings) as site,
    ):
        page = open_page(site)
        form = f"{site.address}/runs/{page.request.get('/api/v1/runs').json()['runs'][0]['id']}/attest"

        def sign_in(name):
            page.goto(form)
            page.get_by_role("link", name=name).click()
            page.get_by_role("button", name="Continue").click()

        yield SimpleNamespace(person=person, site=site, inbox=smtp.inbox, page=page, form=form, sign_in=sign_in)


def sign_up(page, address):
    page.get_by_label("Email").fill(address)
    page.get_by_label("Public name").fill("Octo")
    page.get_by_role("button", name="Sign up").click()


def test_an_address_that_github_has_verified_needs_no_link(world):
    world.person.address, world.person.is_verified, page = "octo@example.org", True, world.page
    for first_time in (True, False):
        world.sign_in("GitHub")
        if first_time:
            expect(page.get_by_label("Email")).to_have_value("octo@example.org")
            sign_up(page, "octo@example.org")
        expect(page).to_have_url(world.form)
        expect(page.get_by_label("Your time")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    assert world.inbox == []


@each_provider
@pytest.mark.parametrize("address", [None, "octo@example.org"], ids=["no address", "an unverified one"])
def test_any_other_address_is_verified_by_a_link_that_returns_to_the_run(world, name, address):
    world.person.address, page = address, world.page
    world.site.account("Ada")
    world.sign_in(name)
    expect(page.get_by_label("Email")).to_have_value(address or "")
    sign_up(page, "ada@example.org")
    expect(page.get_by_text("An account already exists with this email")).to_be_visible()
    sign_up(page, "octo@example.org")
    expect(page.get_by_role("button", name="Send the link again")).to_be_visible()
    expect(page.get_by_label("Your time")).to_be_hidden()
    [mail] = wait_until(lambda: [mail for mail in world.inbox if mail["To"] == "octo@example.org"])
    page.goto(re.search(r"http://127\S+", mail.get_content())[0])
    page.get_by_role("button", name="Confirm").click()
    expect(page).to_have_url(world.form)
    expect(page.get_by_label("Your time")).to_be_visible()


@each_provider
def test_refusing_consent_signs_nobody_in_and_leads_back(world, name):
    world.person.consents = False
    world.sign_in(name)
    expect(world.page.get_by_role("heading", name="Login Cancelled")).to_be_visible()
    expect(world.page.get_by_role("button", name="Sign out")).to_be_hidden()
    assert faults_of(world.page) == []
