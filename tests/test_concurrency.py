"""Real threads on real connections. SQLite's test database lives in one connection, so these need PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from attestations.models import Case, Decision
from kernelindex.jobs.models import Job
from runs.refusals import Conflict
from runs.site.catalog.publish import publish
from runs.site.models import Run
from tests.support.cast import attest, decide, person, report
from tests.support.catalogue import entry

pytestmark = [
    pytest.mark.skipif(connection.vendor != "postgresql", reason="needs TEST_DATABASE_URL to name a PostgreSQL server"),
    pytest.mark.django_db(transaction=True),
]


def at_once(task, items):
    start = threading.Barrier(len(items))

    def run(item):
        try:
            connection.ensure_connection()
            start.wait(30)
            return task(item)
        except Conflict as conflict:
            return conflict
        finally:
            connection.close()

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(run, items))


def test_twenty_concurrent_decisions_on_one_case_record_exactly_one(run, member):
    case, moderators = attest(member, run), [person(f"Mod{index}", "moderator") for index in range(20)]
    outcomes = at_once(lambda who: decide(who, case, ("approve", "reject")[who.pk % 2], version=1), moderators)
    [winner] = Decision.objects.by_moderators()
    told = [outcome.message for outcome in outcomes if isinstance(outcome, Conflict)]
    assert [f"by {winner.actor} at" in message for message in told] == [True] * 19
    assert (Case.objects.get().state, Job.objects.count()) == (winner.to_state, 1)


def test_concurrent_repeats_and_reports_make_one_case_each(run, member):
    assert len(set(at_once(lambda _: attest(member, run), range(8)))) == 1
    assert len(set(at_once(lambda who: report(who, run), [person(f"P{index}") for index in range(8)]))) == 1
    assert sorted(case.contributions.count() for case in Case.objects.all()) == [1, 8]


def test_overlapping_imports_store_each_run_once_and_rank_them_all():
    entries = [entry(f"k{index}", 1000 + 100 * index) for index in range(12)]
    reports = at_once(lambda start: publish(entries[start : start + 6]), [0, 2, 4, 6])
    assert sum(item.created for item in reports) == 12
    assert list(Run.objects.order_by("value").values_list("rank", flat=True)) == list(range(1, 13))
