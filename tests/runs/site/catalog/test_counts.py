"""The stored counts, copies and words: what pages show from them, and that `verify` guards them."""

import pytest
from django.db import connection, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.writes import SiteState
from runs.site.catalog import corrections, upgrades
from runs.site.catalog.publish import publish
from runs.site.catalog.verify import catalogue_faults
from runs.site.models import Run, Source
from runs.site.sources.editing import save_source
from tests.support.catalogue import entry, stored
from tests.support.pages import text_of

pytestmark = pytest.mark.django_db


def faults():
    return list(catalogue_faults(lambda count: None))


def switch(slug):
    source = Source.objects.get(slug=slug)
    source.may_redistribute = not source.may_redistribute
    save_source(source)


runs = st.tuples(
    st.sampled_from("abc"),
    st.sampled_from([None, 1000, 1005, 2000]),
    st.sampled_from(["lab", "shop"]),
    st.sampled_from(["Add", "Mul"]),
    st.booleans(),
)
changes = st.tuples(st.sampled_from(["retract", "restore", "hold", "switch"]), st.integers(0, 20))


def apply(step):
    if isinstance(step, list):
        publish(
            entry(
                name,
                ns,
                source=source,
                title=title,
                native=native,
                machine=source if native else "shared",
                status="passed" if ns else "timeout",
            )
            for name, ns, source, title, native in step
        )
    elif every := list(Run.objects.order_by("pk")):
        action, run = step[0], every[step[1] % len(every)]
        if action == "switch":
            switch(run.source.slug)
        elif action == "hold":
            corrections.set_hold(run.pk, "" if run.hold_reason else "Too fast.")
        elif run.retracted_at:
            corrections.undo_retraction(run.pk)
        elif action == "retract":
            corrections.retract_run(run.pk, "Wrong.")


def coverage(some):
    return {
        "runs": len(some),
        "ranked": sum(bool(run.rank) for run in some),
        "failed": sum(run.status != "passed" for run in some),
        "retracted": sum(bool(run.retracted_at) for run in some),
        "superseded": sum(bool(run.successor_id) for run in some),
        "operations": len({run.group.operation_id for run in some}),
        "gpus": len({run.group.gpu_id for run in some}),
    }


def tally(public, slug):
    found = {"wins": 0, "ties": 0, "losses": 0, "alone": 0}
    for group in {run.group_id for run in public}:
        ranked = sorted(
            (run for run in public if run.group_id == group and run.rank), key=lambda run: (run.value, run.digest)
        )
        if own := [run for run in ranked if run.implementation.slug == slug]:
            outcome = {"ahead": "wins", "too_close_to_call": "ties", "behind": "losses"}
            found["alone" if own == ranked else outcome[own[0].verdict]] += 1
    return found


@settings(max_examples=40)
@given(st.lists(st.lists(runs, min_size=1, max_size=6) | changes, min_size=3, max_size=10))
def test_pages_give_what_counting_the_runs_gives_after_any_changes(client, steps):
    with transaction.atomic():
        for step in steps:
            apply(step)
        public = list(Run.objects.filter(source__may_redistribute=True))
        home, whole = client.get("/api/v1/overview").json(), coverage(public)
        assert [home[name] for name in ("runs", "operations", "gpus")] == [
            whole[n] for n in ("runs", "operations", "gpus")
        ]
        assert home["groups"] == len({run.group_id for run in public})
        for gpu in client.get("/api/v1/hardware").json()["hardware"]:
            assert (gpu["kernelRuns"], gpu["operations"], gpu["families"]) == (whole["runs"], whole["operations"], 1)
        for source in {run.source for run in public}:
            shown = client.get(f"/api/v1/sources/{source.slug}").json()["coverage"]
            assert shown == coverage([run for run in public if run.source == source])
        listed = {
            item["slug"]: item["tally"] for item in client.get("/api/v1/implementations").json()["implementations"]
        }
        assert listed == {run.implementation.slug: tally(public, run.implementation.slug) for run in public}
        for slug in listed:
            shown = client.get(f"/api/v1/implementations/{slug}").json()["coverage"]
            assert shown == coverage([run for run in public if run.implementation.slug == slug])
        hero = client.get("/api/ki/v1/coverage").json()["hero"]
        assert sum(row["total"] for row in hero["rows"]) == whole["ranked"]
        assert faults() == []
        transaction.set_rollback(True)


def test_the_head_to_head_follows_the_two_most_tested_and_their_corrections(client):
    def meeting():
        found = client.get("/api/v1/sources/lab").json()["headToHead"]
        [met] = found["machines"]
        counts = (met["firstFaster"], met["tooClose"], met["secondFaster"])
        return found["first"]["slug"], found["second"]["slug"], counts, round(met["geomean"], 6)

    def timed(title, **times):
        return [entry(name, ns, title=title, external_id=title + name) for name, ns in times.items()]

    publish(timed("One", a=1000, b=4000))
    assert meeting() == ("a", "b", (1, 0, 0), 4)
    publish([*timed("Two", a=1000, c=1001), *(third := timed("Three", a=4004, c=1000))])
    assert meeting() == ("a", "c", (0, 1, 1), 0.5)
    corrections.retract_run(stored(third[1]).pk, "Wrong.")
    assert meeting() == ("a", "b", (1, 0, 0), 4)
    assert faults() == []


def test_a_source_form_left_open_does_not_undo_its_rivals():
    publish([entry("a")])
    stale = Source.objects.get()
    publish([entry("b", 2000)])
    save_source(stale)
    assert faults() == []


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("UPDATE runs_runcount SET wins = wins + 1", "other figures for wins"),
        ("UPDATE runs_runcount SET log_cost = 0", "other figures for log_cost"),
        ("DELETE FROM runs_runcount", "there is no row"),
        ("UPDATE runs_operationfamilycount SET ranked = ranked + 1", "are miscounted"),
        ("UPDATE runs_wordcount SET targets = 7 WHERE text = 'conv'", "count of the operation word “conv”"),
        ("DELETE FROM runs_word WHERE text = 'conv'", "lacks the operation word “conv”"),
        ("UPDATE runs_run SET about = REPLACE(about, 'PyTorch', 'JAX')", "its copy of its parts"),
        ("UPDATE runs_run SET supersedes = uuid", "its predecessor"),
        ("UPDATE runs_comparisongroup SET is_advised = NOT is_advised", "advisories is wrong"),
    ],
)
def test_verify_finds_what_is_wrong_and_a_rebuild_mends_it(starter, statement, fault):
    with connection.cursor() as cursor:
        cursor.execute(statement)
    assert any(fault in line for line in faults())
    upgrades.rebuild()
    assert faults() == []


def test_a_rebuild_that_was_stopped_is_done_by_the_next_migrate(starter, monkeypatch):
    SiteState.objects.update(needs_rebuild=True)
    with monkeypatch.context() as patch:
        patch.setattr(upgrades, "choose_rivals", lambda ids: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            upgrades.after_migrating()
    assert SiteState.objects.get().needs_rebuild
    upgrades.after_migrating()
    assert (SiteState.objects.get().needs_rebuild, faults()) == (False, [])


@pytest.mark.parametrize("query", ["zanzibar", "zanz", "zanzibat", "quokka", "impl:quokka", "op:zanzibar", "shop"])
def test_search_knows_nothing_of_a_withdrawn_source(client, query):
    def reading():
        found = client.get("/api/v1/search", {"q": query}).json()
        return found["terms"], found["suggestion"], found["total"], text_of(client.get("/search", {"q": query}))

    publish([entry()])
    unknown = reading()
    publish([entry("quokka", title="Zanzibar", source="shop", machine="theirs")])
    known = reading()
    switch("shop")
    assert reading() == unknown != known
    switch("shop")
    assert reading() == known
