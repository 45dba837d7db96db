import json
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import expect

from tests.support.live import LiveSite
from tests.support.servers import QuietHandler, http_server


class GitHub(QuietHandler):
    """Stands in for GitHub's OAuth flow, at the addresses that GitHub Enterprise uses."""

    def do_GET(self):
        address = urlsplit(self.path)
        if address.path == "/login/oauth/authorize":
            query = parse_qs(address.query)
            back = f"{query['redirect_uri'][0]}?{urlencode({'code': 'the-code', 'state': query['state'][0]})}"
            self.answer(302, Location=back)
        elif self.headers["Authorization"] != "token the-token":
            self.answer(401)
        elif address.path == "/api/v3/user":
            self.answer_json({"id": 7, "login": "octo", "name": "Octo Cat", "email": None})
        else:
            self.answer_json([{"email": "octo@example.org", "primary": True, "verified": True}])

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        is_ours = (form["code"], form["client_secret"]) == (["the-code"], ["the-secret"])
        self.answer_json({"access_token": "the-token"} if is_ours else {"error": "bad_verification_code"})

    def answer_json(self, value):
        self.answer(200, json.dumps(value).encode(), **{"Content-Type": "application/json"})


def test_signing_in_with_github_returns_to_the_runs_form(tmp_path, open_page):
    keys = {
        "GITHUB_CLIENT_ID": "id",
        "GITHUB_CLIENT_SECRET": "the-secret",
        "ORCID_CLIENT_ID": "id",
        "ORCID_CLIENT_SECRET": "x",
    }
    with http_server(GitHub) as github, LiveSite(tmp_path, GITHUB_URL=github, no_proxy="127.0.0.1", **keys) as site:
        page = open_page(site)
        form = f"/runs/{page.request.get('/api/v1/runs').json()['runs'][0]['id']}/attest"
        for first_time in (True, False):
            page.goto(form)
            expect(page.get_by_role("link", name="Orcid")).to_be_visible()
            page.get_by_role("link", name="GitHub").click()
            page.get_by_role("button", name="Continue").click()
            if first_time:
                expect(page.get_by_label("Email")).to_have_value("octo@example.org")
                page.get_by_label("Public name").fill("Octo")
                page.get_by_role("button", name="Sign up").click()
            expect(page).to_have_url(site.address + form)
            expect(page.get_by_text("public under your name, Octo")).to_be_visible()
            page.get_by_role("button", name="Sign out").click()
            expect(page.get_by_role("link", name="Sign in")).to_be_visible()
