import json
from contextlib import contextmanager

import pytest

from runs.client import Site, SiteAway, SiteError, SiteRefused
from runs.client import connection as site_module
from tests.support.servers import QuietHandler, http_server


def problem(status, code, detail, **more):
    return {"title": "Refused", "status": status, "code": code, "detail": detail, **more}


@contextmanager
def answering(*replies):
    """Each is a status, a body and headers."""
    waiting, asked = list(replies), []

    class Handler(QuietHandler):
        def do_GET(self):
            status, body, headers = waiting.pop(0)
            asked.append(self.path)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with http_server(Handler) as address:
        yield Site(address, "key"), asked


@pytest.fixture(autouse=True)
def slept(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(site_module.time, "sleep", (waits := []).append)
    return waits


def test_it_pages_and_waits_as_long_as_it_is_told(slept):
    busy = 429, {"code": "throttled", "detail": "Slow down."}, {"Retry-After": "7"}
    pages = (200, {"runs": [1, 2], "nextCursor": "2"}, {}), (200, {"runs": [3], "nextCursor": None}, {})
    with answering(pages[0], busy, pages[1]) as (site, asked):
        assert list(site.pages("runs", "runs", source="a b")) == [1, 2, 3]
    assert (slept, asked[-1]) == ([7], "/api/v1/runs?source=a+b&cursor=2")


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        ((400, problem(400, "x", "No.", errors={"gpu": "Too\x1b long."}), {}), SiteRefused, r"gpu: Too\\x1b"),
        ((429, problem(429, "throttled", "Tomorrow."), {"Retry-After": "9000"}), SiteAway, "Tomorrow"),
        ((200, "<html>", {}), SiteAway, "not as a working KernelIndex site"),
        ((301, {}, {"Location": "https://example.org/"}), SiteError, "redirects to https://example.org/"),
    ],
)
def test_a_refusal_names_its_cause(reply, kind, message, slept):
    with answering(reply) as (site, _), pytest.raises(kind, match=message):
        site.ask("runs")
    assert not slept


def test_the_apis_address_is_not_taken_for_the_sites():
    with pytest.raises(SiteError, match="without /api/v1"):
        Site("http://127.0.0.1:1/api/v1/")
