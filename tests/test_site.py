"""The site as a whole: query counts and the API's conventions."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.site.catalog.publish import publish
from runs.site.models import Run
from tests.support import cast
from tests.support.catalogue import Read, entry
from tests.support.samples import LIGER_HEADER, liger_row


def test_every_page_takes_as_many_queries_with_more_data(starter, client, member, moderator):
    def grow(kernels, providers):
        rows = [
            liger_row(f"p{number}", 1 + number, kernel=f"rms_norm{kernel or ''}", size=size)
            for kernel in range(kernels)
            for number in range(providers)
            for size in range(1, 1 + providers)
        ]
        publish(Read(("l.csv", LIGER_HEADER + "".join(rows)), machine="box").entries)
        cast.decide(moderator, cast.attest(member, Run.objects.last()), "approve")
        picked = "&".join(f"run={run.uuid}" for run in Run.objects.all()[:providers])
        paths = (
            "/ /search /search?q=rmsnorm+h100 /search?q=rmsnorm+H=99 /operations /operations/liger--rms-norm /records"
        )
        paths += (
            " /implementations /implementations/liger--p0 /gpus /gpus/nvidia-h100-80gb-hbm3 /sources /sources/local"
        )
        counts = []
        for path in [*paths.split(), "/records.atom", "/moderation/log", "/sitemap-runs.xml", f"/compare?{picked}"]:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            counts.append(len(queries))
        return counts

    counts = grow(1, 2)
    assert grow(3, 4) == counts
    assert max(counts) <= 13


def test_following_the_cursor_gives_every_run_once_while_more_are_imported(starter, client):
    seen, cursor = [], ""
    while cursor is not None:
        if len(seen) < 12:
            publish([entry(ns=1000 + len(seen), observed=f"20{20 - len(seen):02}-01-01T00:00:00.000Z")])
        page = client.get("/api/v1/runs", {"limit": 3, "cursor": cursor}).json()
        seen, cursor = seen + [run["digest"] for run in page["runs"]], page["nextCursor"]
    assert sorted(seen) == sorted(Run.objects.values_list("digest", flat=True))
    assert len(seen) == 14


def test_any_site_may_read_the_api_but_not_write_or_read_pages(starter, client):
    origin = {"Origin": "https://example.org"}
    for _ in ("first", "cached"):
        assert client.get("/api/v1/hardware", headers=origin)["Access-Control-Allow-Origin"] == "*"
    preflight = client.options("/api/v1/runs", headers=origin | {"Access-Control-Request-Method": "POST"})
    assert preflight["Access-Control-Allow-Methods"] == "GET, HEAD"
    assert "Access-Control-Allow-Origin" not in client.get("/", headers=origin)
    etag = client.get("/api/v1/search")["ETag"]
    assert client.get("/api/v1/search", headers={"If-None-Match": etag}).status_code == 304


@pytest.mark.usefixtures("db")
def test_the_api_is_throttled_by_address_and_by_member(client, settings, member, time_machine):
    time_machine.move_to("2026-06-01 12:00:20 +0000", tick=False)
    settings.RATES = settings.RATES | {"visitor": (2, 60), "key": (1, 60)}
    spoofed = [client.get("/api/v1/runs", {"limit": n}, headers={"X-Forwarded-For": f"10.0.0.{n}"}) for n in (1, 2, 3)]
    assert [response.status_code for response in spoofed] == [200, 200, 429]
    assert (spoofed[-1].json()["code"], spoofed[-1]["Retry-After"]) == ("throttled", "60")
    assert [cast.program_of(member).get("/api/v1/me").status_code for _ in range(2)] == [200, 429]
    time_machine.shift(59)
    assert client.get("/api/v1/runs").status_code == 429
    time_machine.shift(1)
    assert client.get("/api/v1/runs").status_code == 200
