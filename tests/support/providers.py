"""Stand-ins for GitHub's and ORCID's sign-in, written from their documentation."""

import json
import os
from urllib.parse import parse_qs, urlencode, urlsplit

from django.apps import AppConfig

from tests.support.servers import QuietHandler

ORCID_ID = "0000-0002-1825-0097"


class Provider(QuietHandler):
    """A subclass sets these for the person who signs in."""

    consents, address, is_verified = True, None, False

    def do_GET(self):
        address = urlsplit(self.path)
        if not address.path.endswith("/oauth/authorize"):
            self.describe(address.path)
            return
        query = parse_qs(address.query)
        answer = {"code": "the-code"} if self.consents else {"error": "access_denied", "error_description": "Denied"}
        self.answer(302, Location=f"{query['redirect_uri'][0]}?{urlencode(answer | {'state': query['state'][0]})}")

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        is_ours = (form["code"], form["client_secret"]) == (["the-code"], ["the-secret"])
        token = {"access_token": "the-token", "token_type": "bearer", "orcid": ORCID_ID}
        self.answer_json(token if is_ours else {"error": "bad_verification_code"})

    def describe(self, path):
        email = [{"email": self.address, "primary": True, "verified": self.is_verified}] if self.address else []
        if path == f"/v3.0/{ORCID_ID}/record":
            person = {"name": {"given-names": {"value": "Octo"}, "family-name": None}, "emails": {"email": email}}
            self.answer_json({"orcid-identifier": {"path": ORCID_ID}, "person": person})
        elif self.headers["Authorization"] != "token the-token":
            self.answer(401)
        elif path == "/api/v3/user":  # the addresses are those of GitHub Enterprise
            self.answer_json({"id": 7, "login": "octo", "name": "Octo Cat", "email": None})
        else:
            self.answer_json(email)

    def answer_json(self, value):
        self.answer(200, json.dumps(value).encode(), **{"Content-Type": "application/json"})


class OrcidOnLoopback(AppConfig):
    """allauth has no setting for an address without TLS."""

    name, label = "tests.support", "orcid_on_loopback"

    def ready(self):
        from allauth.socialaccount.providers.orcid.views import OrcidOAuth2Adapter as adapter  # noqa: PLC0415, N813

        for name in ("authorize_url", "access_token_url", "profile_url"):
            setattr(adapter, name, os.environ["GITHUB_URL"] + urlsplit(getattr(adapter, name)).path)
