"""Every link that a visitor can follow."""

import html
import re
from collections import Counter
from urllib.parse import parse_qs, urljoin, urlsplit

from django.urls import resolve

from runs.site.catalog.publish import publish
from tests.support import cast
from tests.support.catalogue import entry

NO_DATA = {"about", "methodology", "api_docs", "account_login", "account_signup", "account_reset_password"}


def test_a_crawl_finds_no_broken_link_and_a_twin_for_every_page(sweep, run, member, moderator, client):
    cast.decide(moderator, cast.attest(member, run), "approve")
    publish([entry(ns=None, status="timeout"), entry("b", native=False)])
    waiting, seen, kinds, without_twin = ["/", "/robots.txt", "/llms.txt"], set(), set(), set()
    while waiting:
        if (path := waiting.pop()) in seen or path.startswith(("/static/", "/api/v1/exports/")):
            continue
        seen.add(path)
        words = parse_qs(urlsplit(path).query).get("q", [""])[0].split()
        assert max(Counter(words).values(), default=0) < 3, f"{path} would lead a crawler on for ever"
        response = client.get(path)
        assert response.status_code in (200, 302), path
        name = resolve(urlsplit(path).path).url_name
        kinds.add(name)
        if response.status_code == 200 and "json" not in response["Content-Type"]:
            links = re.findall(r'(?:href="|<loc>|\]\(|Sitemap: )([^"<)\s]+)', response.text)
            addresses = [urlsplit(urljoin(f"http://testserver{path}", html.unescape(link))) for link in links]
            waiting += [
                f"{a.path}?{a.query}".removesuffix("?")
                for a in addresses
                if a.netloc == "testserver" and "next=" not in a.query
            ]
            if "html" in response["Content-Type"] and 'type="application/json"' not in response.text:
                without_twin.add(name)
    assert kinds >= {
        "run",
        "operation",
        "implementation",
        "gpu",
        "source",
        "search",
        "records",
        "sitemap",
        "operation_feed",
    }
    assert without_twin <= NO_DATA
