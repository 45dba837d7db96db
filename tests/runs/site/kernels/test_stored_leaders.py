"""The state of the art is read from stored leaders, which every write has to keep right."""

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.site.catalog import corrections
from runs.site.catalog.publish import publish
from runs.site.catalog.verify import catalogue_faults
from runs.site.kernels.overview import state_of_the_art
from runs.site.models import Run, Source
from runs.site.sources.editing import save_source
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
        shares = [run.group.limit_ns / run.value for run in Run.objects.public().exclude(rank=None)]
        assert best_shares() == pytest.approx(sorted(shares)[-1:], rel=0.001)
        assert list(catalogue_faults(lambda count: None)) == []
        transaction.set_rollback(True)
