from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from kernelindex.writes import current_generation
from runs.importers.base import UnusableEntry
from runs.manifests import digest_of_bytes
from runs.manifests.specs.run import UNSTATED_DATE
from runs.refusals import Conflict
from runs.site.catalog import corrections
from runs.site.catalog import publish as publishing
from runs.site.catalog.publish import Report, publish
from runs.site.models import ComparisonGroup, Run, Source
from runs.site.models.runs import ImmutableRun
from runs.site.sources.editing import save_source
from tests.support.catalogue import COMPILED_FILE, RELU, Read, entry, read_timings, stats, stored

pytestmark = pytest.mark.django_db

JANUARY, JUNE = "2026-01-01T00:00:00.000Z", "2026-06-01T00:00:00.000Z"


def ranks(*entries):
    return [stored(item).rank for item in entries]


def set_permission(slug, permitted):
    source = Source.objects.get(slug=slug)
    source.may_redistribute, source.withdrawal_reason = permitted, "Asked to."
    save_source(source)


def test_publishing_stores_the_hashed_bytes_and_ranks_the_group():
    slow, fast = entry("slow", 2000), entry("fast", 1000)
    assert publish([slow]) == Report(created=1)
    assert (stored(slow).rank, stored(slow).verdict) == (1, "alone")
    publish([fast])
    assert [(stored(item).rank, stored(item).verdict) for item in (fast, slow)] == [(1, "ahead"), (2, "behind")]
    assert digest_of_bytes(stored(slow).canonical.encode()) == slow.run.digest
    assert ComparisonGroup.objects.get().size == 2


def test_runs_that_are_published_together_have_short_ids_of_their_own():
    publish([entry(f"kernel{number}") for number in range(50)])
    assert len({str(run.uuid)[:13] for run in Run.objects.all()}) == 50


@pytest.mark.parametrize("again", [{}, {"observed": JUNE}, {"commit": "b"}])
def test_the_same_figures_change_nothing_whatever_the_date_or_commit(again):
    publish([entry()])
    revision = current_generation()
    assert publish([entry(**again)]) == Report(unchanged=1)
    assert (Run.objects.count(), current_generation()) == (1, revision)


def test_a_run_given_twice_is_stored_once():
    assert publish([entry(external_id=None)] * 2) == Report(created=1, unchanged=1)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("dates", "survivor"),
    [
        ((JANUARY, JUNE), 1),
        ((JUNE, JANUARY), 0),
        ((JUNE, JUNE), 1),
        ((JUNE, UNSTATED_DATE), 1),
        ((UNSTATED_DATE, JUNE), 1),
    ],
)
def test_the_later_observation_supersedes_else_the_later_import(dates, survivor, together):
    pair = [entry(ns=1000 + index, observed=observed) for index, observed in enumerate(dates)]
    reports = [publish(pair)] if together else [publish([item]) for item in pair]
    assert sum(report.superseded for report in reports) == 1
    loser, winner = stored(pair[1 - survivor]), stored(pair[survivor])
    assert (loser.superseded_by, loser.rank, loser.ineligible_reasons, winner.rank) == (winner, None, ["SUPERSEDED"], 1)


def test_an_undated_run_does_not_let_an_older_observation_back_in():
    entries = [
        entry(ns=1000 + index, observed=observed) for index, observed in enumerate([JUNE, UNSTATED_DATE, JANUARY])
    ]
    for item in entries:
        publish([item])
    assert ranks(*entries) == [None, 1, None]


def test_superseding_reranks_the_group_that_the_old_run_leaves():
    old, rival, new = entry("a", 1000), entry("b", 2000), entry("a", 900, commit="b", observed=JUNE)
    publish([old, rival])
    publish([new])
    assert ranks(old, rival, new) == [None, 1, 1]


@pytest.mark.parametrize(
    ("first", "second"),
    [({"machine": None},) * 2, ({"external_id": None},) * 2, ({}, {"machine": "other"})],
)
def test_nothing_is_superseded_without_one_external_id_and_named_machine(first, second):
    assert publish([entry(ns=1000, **first), entry(ns=2000, **second)]) == Report(created=2)


def test_a_retracted_run_stays_retracted_and_does_not_revive_its_predecessor():
    old, new = entry(ns=1000), entry(ns=2000, observed=JUNE)
    publish([old, new])
    corrections.retract_run(stored(new).pk, "Wrong.")
    assert publish([old, new, entry(ns=2000, observed="2026-07-01T00:00:00.000Z")]) == Report(unchanged=3)
    assert ranks(old, new) == [None, None]


def test_importing_does_not_revive_a_withdrawn_source():
    publish([entry("a")])
    set_permission("lab", False)
    publish([entry("b", 2000)])
    assert not Run.objects.public().exists()
    set_permission("lab", True)
    assert sorted(Run.objects.public().values_list("rank", flat=True)) == [1, 2]


def test_withdrawing_a_source_reranks_the_groups_it_shares():
    theirs, ours = entry("a", 1000, native=False, source="theirs"), entry("b", 2000, native=False)
    publish([theirs, ours])
    set_permission("theirs", False)
    assert (ranks(theirs, ours), ComparisonGroup.objects.get().size) == ([None, 1], 1)
    set_permission("theirs", True)
    assert ranks(theirs, ours) == [1, 2]


@pytest.mark.parametrize("intruder", [{"source": "other"}, {"native": False}])
def test_a_source_native_group_takes_no_other_run(intruder):
    publish([entry("a")])
    report = publish([entry("b", **intruder)])
    assert (report.created, Run.objects.count()) == (0, 1)
    assert "belongs to the source lab" in report.skipped[0].reason


def test_a_failed_run_has_its_own_group_and_says_why_it_is_unranked():
    timed, crashed, wrong = entry("a"), entry("b", None, status="timeout"), entry("c", 1, status="incorrect_shape")
    publish([timed, crashed, wrong])
    assert ranks(timed, crashed, wrong) == [1, None, None]
    assert stored(crashed).group != stored(timed).group
    assert stored(crashed).ineligible_reasons == ["STATUS_TIMEOUT", "NO_PRIMARY_MEASUREMENT"]


def test_a_dry_run_reports_the_same_and_stores_nothing(monkeypatch):
    monkeypatch.setattr(publishing, "BATCH_SIZE", 1)
    entries = [entry(ns=1000), entry(ns=2000), entry(ns=2000)]
    rehearsed = publish(entries, dry_run=True)
    assert (Run.objects.count(), Source.objects.count()) == (0, 0)
    assert rehearsed == publish(entries) == Report(created=2, unchanged=1, superseded=1)


def test_the_number_of_queries_does_not_grow_with_a_batch():
    def queries(count, title):
        with CaptureQueriesContext(connection) as captured:
            publish([entry(f"{title}{index}", title=f"{title} {index}") for index in range(count)])
        return len(captured)

    queries(2, "a")  # the source's rivals are settled
    assert queries(1, "one") == queries(20, "many")


@pytest.mark.parametrize(
    "change",
    [
        lambda run: run.save(),
        lambda run: run.delete(),
        lambda run: Run.objects.update(value=1),
        lambda run: Run.objects.all().delete(),
        lambda run: Run.objects.bulk_update([run], ["canonical"]),
    ],
)
def test_a_published_run_cannot_be_changed_or_deleted(run, change):
    with pytest.raises(ImmutableRun):
        change(run)


def test_an_entry_must_hold_what_its_digests_name():
    with pytest.raises(UnusableEntry, match="protocolDigest"):
        replace(entry(), protocol=entry(machine="other").protocol)
    with pytest.raises(UnusableEntry, match="artifact"):
        entry(artifacts={digest_of_bytes(b"one"): b"another"})


def test_a_run_is_reproducible_only_when_its_code_and_samples_are_held(client):
    code, samples = b"__global__ void add();", b"[1000]"
    fields = {
        "code": digest_of_bytes(code),
        "evidence": {"rawSamples": {"uri": "javascript:x", "digest": digest_of_bytes(samples)}},
    }
    claimed = entry("a", **fields)
    publish([claimed])
    record = client.get(f"/api/v1/runs/{claimed.run.digest}").json()
    assert (record["evidence"], record["artifacts"][0]["availability"], record["artifacts"][0]["uri"]) == (
        "reported",
        "unavailable",
        None,
    )

    held = entry("b", artifacts={digest_of_bytes(content): content for content in (code, samples)}, **fields)
    publish([held])
    record = client.get(f"/api/v1/runs/{held.run.digest}").json()
    assert record["evidence"] == "reproducible"
    assert stored(claimed).evidence == "reported"  # naming someone else's samples earns nothing
    assert [b"".join(client.get(item["uri"]).streaming_content) for item in record["artifacts"]] == [samples, code]


def test_a_moderators_supersession_and_an_imports_do_not_undo_each_other():
    old, rival, new = entry("a", 1000), entry("b", 2000), entry("a", 1500, observed=JUNE)
    publish([old, rival])
    corrections.supersede_run(stored(old).pk, stored(rival).pk, "Filed under the wrong name.")
    publish([new])
    corrections.undo_supersession(stored(old).pk)
    assert (stored(old).successor_id, ranks(old, new, rival)) == (stored(new).pk, [None, 1, 2])


def test_a_successor_shares_the_runs_implementation_or_its_gpu():
    [eager], [compiled] = (
        read_timings({RELU: stats()}),
        read_timings({RELU: stats(hardware="NVIDIA L4")}, COMPILED_FILE),
    )
    publish([eager, compiled])
    with pytest.raises(Conflict, match="neither"):
        corrections.supersede_run(stored(eager).pk, stored(compiled).pk, "No.")


def test_a_successor_must_be_another_standing_run_of_the_operation():
    a, b, elsewhere = entry("a"), entry("b"), entry("c", title="Other")
    publish([a, b, elsewhere])
    corrections.supersede_run(stored(b).pk, stored(a).pk, "Same kernel.")
    for successor in (a, b, elsewhere):
        with pytest.raises(Conflict, match="successor"):
            corrections.supersede_run(stored(a).pk, stored(successor).pk, "No.")


@pytest.mark.parametrize(
    ("held", "level"), [("", "reported"), ("c", "reported"), ("s", "reported"), ("cs", "reproducible")]
)
def test_a_run_is_reproducible_only_with_both_its_code_and_its_samples(held, level):
    digests = {name: digest_of_bytes(name.encode()) for name in "cs"}
    files = {digests[name]: name.encode() for name in held}
    publish(
        [entry(code=digests["c"], evidence={"rawSamples": {"uri": "samples", "digest": digests["s"]}}, artifacts=files)]
    )
    assert Run.objects.get().evidence == level


def test_an_implementation_timed_twice_has_no_rival_until_another_joins(client):
    def contested():
        return client.get("/api/v1/search").json()["groups"][0]["contested"]

    publish([entry(ns=ns, external_id=None) for ns in (1000, 2000)])
    assert contested() is False
    publish([entry("rival", 3000)])
    assert contested() is True


@pytest.mark.parametrize(
    ("first", "second", "standing"),
    [
        ("2026-03-05 18:00", "2026-03-05 12:00", 2.5),  # six hours may be two zones
        ("2026-03-05 18:00", "2026-03-04 12:00", 1.5),
        ("2026-03-05T18:00Z", "2026-03-05T12:00Z", 1.5),
    ],
)
def test_a_few_hours_with_no_zone_do_not_decide_what_supersedes_what(db, first, second, standing):
    for date, ms in ((first, 1.5), (second, 2.5)):
        publish(Read(("r.csv", f"impl,date,ms\na,{date},{ms}\n"), machine="box", gpu="L4", operation="add").entries)
    assert Run.objects.get(rank=1).value == standing * 1e6


def test_a_gpu_that_comes_in_one_form_has_one_page(db):
    for gpu in ("NVIDIA B200", "B200", "NVIDIA B200 SXM", "NVIDIA HGX B200 180GB"):
        publish(Read(("r.csv", "impl,ms\na,1.5\n"), gpu=gpu, operation="add").entries)
    assert set(Run.objects.values_list("group__gpu__name", flat=True)) == {"NVIDIA B200"}
