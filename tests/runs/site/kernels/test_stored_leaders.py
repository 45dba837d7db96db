"""The state of the art is read from stored leaders, which every write has to keep right."""

from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.jobs.tasks import sweep_jobs
from runs.site.catalog import corrections, upgrades
from runs.site.catalog.advisories import save_advisory
from runs.site.catalog.overviews import queue_first_overview
from runs.site.catalog.publish import publish
from runs.site.catalog.queries import public_run
from runs.site.catalog.verify import catalogue_faults
from runs.site.kernels.overview import state_of_the_art, stored_overview
from runs.site.models import Advisory, Run, Source, StoredOverview, Survey
from runs.site.sources.editing import save_source
from runs.site.surveys.stored_runs import stored_run
from tests.support import wheels
from tests.support.catalogue import Read
from tests.support.samples import LIGER_HEADER, liger_row

pytestmark = pytest.mark.django_db

timings = st.tuples(
    st.sampled_from(["lab", "shop"]),
    st.sampled_from(["liger", "torch"]),
    st.sampled_from([0.1, 0.2, 0.4]),
    st.sampled_from([8192, 16384]),
    st.integers(1, 3),
)
changes = st.tuples(st.sampled_from(["retract", "dispute", "switch"]), st.integers(0, 20))


@pytest.fixture(autouse=True)
def _stored():
    queue_first_overview()
    sweep_jobs()


def time_rms_norm(source, provider, ms, size, day=1):
    table = LIGER_HEADER + liger_row(provider, ms, size=size, day=day)
    publish(Read(("liger.csv", table), source=source, machine=source).entries)


def change(action, run):
    if action == "switch":
        source = Source.objects.get(pk=run.source_id)
        source.may_redistribute = not source.may_redistribute
        save_source(source)
    elif action == "dispute":
        corrections.set_dispute(run.pk, "" if run.dispute_reason else "Wrong.")
    elif run.retracted_at:
        corrections.undo_retraction(run.pk)
    else:
        corrections.retract_run(run.pk, "Wrong.")


def best_shares():
    sweep_jobs()
    assert stored_overview()
    return [best.efficiency.share_of_limit for family in state_of_the_art().families for best in family.best]


def test_the_next_best_of_another_group_leads_until_a_retraction_is_undone():
    time_rms_norm("lab", "liger", 0.4, 8192)
    time_rms_norm("lab", "liger", 0.2, 16384)
    [share], leader = best_shares(), Run.objects.get(value=200_000)
    corrections.retract_run(leader.pk, "Wrong.")
    assert best_shares() == [pytest.approx(share / 4, rel=0.001)]
    corrections.undo_retraction(leader.pk)
    assert best_shares() == [share]


@settings(max_examples=25)
@given(st.lists(timings | changes, min_size=4, max_size=10))
def test_the_best_known_is_the_best_ranked_public_run_after_any_changes(steps):
    with transaction.atomic():
        for step in steps:
            if len(step) > 2:
                time_rms_norm(*step)
            elif every := list(Run.objects.order_by("pk")):
                change(step[0], every[step[1] % len(every)])
            sweep_jobs()
        shares = [run.group.limit_ns / run.value for run in Run.objects.public().exclude(rank=None)]
        assert best_shares() == pytest.approx(sorted(shares)[-1:], rel=0.001)
        assert list(catalogue_faults(lambda count: None)) == []
        transaction.set_rollback(True)


def test_a_write_is_shown_before_the_job_has_run(client):
    time_rms_norm("lab", "liger", 0.2, 16384)
    assert stored_overview() is None
    at_once = client.get("/api/v1/kernels").json()
    assert at_once["gpus"] != []
    sweep_jobs()
    assert stored_overview().model_dump(mode="json")["families"] == at_once["families"]


def test_what_other_code_stored_is_not_shown():
    StoredOverview.objects.update(release="0.0.1", content="[]")
    assert state_of_the_art().lines == []
    queue_first_overview()
    assert best_shares() == []


@pytest.mark.parametrize("write", ["survey", "earlier survey", "correction", "advisory", "withdrawal"])
def test_the_stored_table_follows_the_surveys(write, tmp_path, client):
    first, second = (
        wheels.wheel(tmp_path, {"gemm": [wheels.row("SGLang", us, wheels.GEMM | {"m": 8192})]}, version)
        for us, version in ((900, "1.0"), (600, "2.0"))
    )
    call_command("import", first)
    if write == "earlier survey":
        call_command("import", second)
    before = best_shares(), state_of_the_art()
    leader = public_run(next(best for family in before[1].families for best in family.best).digest)
    if write == "survey":
        call_command("import", second)
    elif write == "earlier survey":
        call_command("import", first)
    elif write == "correction":
        corrections.dispute_run(stored_run(leader.digest).pk, "Wrong.")
    elif write == "advisory":
        save_advisory(Advisory(definition_digest=leader.group.copy.definition_digest, text="Odd.", evidence="Seen."))
    else:
        change("switch", stored_run(leader.digest))
    assert best_shares() != before[0]
    assert list(catalogue_faults(lambda count: None)) == []


def test_verify_names_a_missing_file_that_the_stored_table_was_made_from(tmp_path, client):
    wheels.take_in(tmp_path)
    corrections.dispute_run(stored_run(wheels.timings_at(client)["TRTLLM"]["digest"]).pk, "Wrong.")
    sweep_jobs()
    Path(Survey.objects.get(table_name="gemm").file.path).unlink()
    [fault] = catalogue_faults(lambda count: None)
    assert "its file is missing" in fault


def test_a_rebuild_retires_the_stored_table():
    upgrades.rebuild()
    assert stored_overview() is None
