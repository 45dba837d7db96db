"""However many costly requests come, a few run, some wait, and the rest are turned away at once."""

import threading

import pytest

from kernelindex.web import admission
from kernelindex.web.admission import Lane
from runs.refusals import Busy
from tests.support import cast
from tests.support.live import wait_until


@pytest.fixture
def fill(monkeypatch):
    """Gives one of the lanes a single place, and takes it."""

    def take(name):
        monkeypatch.setattr(admission, name, lane := Lane(1, 0, 0))
        lane.enter("someone else")
        return lane

    return take


def test_with_every_place_taken_health_and_cached_pages_answer_and_the_rest_are_told_when_to_return(run, client, fill):
    client.get(run.get_absolute_url())
    lane = fill("READS")
    for path in ("/healthz", "/readyz", run.get_absolute_url(), "/static/kernelindex/site.css"):
        assert client.get(path).status_code == 200
    for path in ("/operations", "/api/v1/runs", "/accounts/login/"):
        refused = client.get(path)
        assert (refused.status_code, refused["Retry-After"]) == (503, "2")
    lane.leave("someone else")
    assert [client.get(path).status_code for path in ("/operations", "/runs/none", "/gpus")] == [200, 404, 200]


def test_a_flood_of_refusals_does_not_fill_the_log_with_errors(db, client, fill, caplog):
    fill("READS")
    assert client.get("/operations").status_code == 503
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_writers_who_wait_keep_no_reader_waiting(run, member, client, fill):
    fill("MEMBERS_WRITES")
    note = {"type": "reproduced", "body": "Same."}
    assert (
        cast.post_json(cast.program_of(member), f"/api/v1/runs/{run.uuid}/attestations", note).json()["code"] == "busy"
    )
    assert cast.browser_of(member).get("/operations").status_code == 200
    assert client.post("/score").status_code == 400


def test_a_download_keeps_a_place_until_it_has_been_read(run, client, monkeypatch):
    monkeypatch.setattr(admission, "DOWNLOADS", lane := Lane(1, 0, 0))
    monkeypatch.setattr(admission, "BUFFERED_BYTES", 10)
    slow = client.get("/api/v1/exports/runs.csv")
    with pytest.raises(Busy):
        lane.enter("someone else")
    assert run.digest.encode() in slow.getvalue()
    lane.enter("someone else")
    part = client.get("/api/v1/exports/runs.csv", headers={"Range": "bytes=0-3"})
    assert (part.status_code, len(part.getvalue())) == (206, 4)
    monkeypatch.setattr("django.http.response.signals.request_finished.send", lambda sender: None)
    assert client.get("/api/v1/exports/runs.csv").json()["code"] == "busy"


def test_a_request_that_fails_gives_its_place_back(db, client, monkeypatch):
    monkeypatch.setattr(admission, "READS", Lane(1, 0, 0))
    monkeypatch.setattr("runs.site.browse.views.about.render", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        client.get("/about")
    assert client.get("/gpus").status_code == 200


def test_one_address_cannot_take_every_place(db):
    lane, entered = Lane(1, 8, 60), []

    def ask(address):
        lane.enter(address)
        entered.append(address)
        lane.leave(address)

    lane.enter("greedy")
    waiting = [threading.Thread(target=ask, args=[address]) for address in ["greedy"] * 5 + ["other"]]
    for count, thread in enumerate(waiting, 2):
        thread.start()
        wait_until(lambda count=count: lane._by_address.total() == count)
    with pytest.raises(Busy):
        lane.enter("greedy")
    lane.leave("greedy")
    for thread in waiting:
        thread.join()
    assert sorted(entered) == ["greedy"] * 5 + ["other"]


def test_a_request_does_not_wait_for_ever(db):
    (lane := Lane(1, 1, 0.01)).enter("first")
    with pytest.raises(Busy):
        lane.enter("second")
    lane.leave("first")
    lane.enter("second")


def test_uncached_pages_have_a_rate_and_cached_ones_do_not(db, client, settings):
    settings.RATES = settings.RATES | {"page": (2, 60)}
    assert [client.get(f"/gpus?q={text}").status_code for text in "aaabca"] == [200, 200, 200, 200, 429, 200]
    assert int(client.get("/gpus?q=d")["Retry-After"]) > 0
    assert client.get("/api/v1/runs").status_code == 200


def test_crawlers_are_kept_from_every_filter_link(db, client):
    assert "Disallow: /*?\n" in client.get("/robots.txt").text
