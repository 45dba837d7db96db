from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.evidence.gpus import hardware_named, match_hardware
from runs.evidence.levels import evidence_level, is_stale
from runs.evidence.ranking import Profile, RankCandidate, rank_group, too_close_to_call, value_range
from runs.manifests import primary_measurement
from runs.manifests.comparison import metric_key
from tests.support.catalogue import entry


def candidate(name, value, interval=None):
    return RankCandidate(name, value, interval or (value, value), interval)


def standings(profile, *candidates):
    return {name: (item.rank, item.verdict) for name, item in rank_group(candidates, profile).items()}


def test_ranks_are_dense_and_only_equal_values_share_one_in_a_source_native_group():
    group = [candidate("c", 200), candidate("a", 100, (90, 110)), candidate("b", 105, (95, 115)), candidate("d", 200)]
    assert standings(Profile.SOURCE_NATIVE, *group, candidate("e", 300)) == {
        "a": (1, "too_close_to_call"),
        "b": (2, "too_close_to_call"),
        "c": (3, "behind"),
        "d": (3, "behind"),
        "e": (4, "behind"),
    }


def test_a_strict_rank_is_shared_only_by_runs_whose_intervals_all_overlap():
    chain = [candidate("a", 100, (90, 110)), candidate("b", 115, (105, 125)), candidate("c", 130, (120, 140))]
    ranks = {name: rank for name, (rank, _) in standings(Profile.STRICT_EXACT, *chain, candidate("d", 131)).items()}
    assert ranks == {"a": 1, "b": 1, "c": 2, "d": 3}


def test_a_leader_is_alone_or_judged_against_the_runner_up():
    assert standings(Profile.SOURCE_NATIVE, candidate("a", 1)) == {"a": (1, "alone")}
    assert standings(Profile.SOURCE_NATIVE, candidate("a", 1), candidate("b", 2))["a"] == (1, "ahead")


@pytest.mark.parametrize(("slower", "close"), [(1000, True), (1009, True), (1010, False)])
def test_under_one_percent_of_the_faster_is_too_close(slower, close):
    assert too_close_to_call(candidate("a", 1000), candidate("b", slower)) is close


@given(
    st.lists(st.tuples(st.integers(1, 12), st.none() | st.integers(0, 3)), min_size=1),
    st.sampled_from(Profile),
    st.randoms(),
)
def test_standings_do_not_depend_on_order_and_never_invert(figures, profile, rng):
    group = [candidate(str(i), v, None if w is None else (v - w, v + w)) for i, (v, w) in enumerate(figures)]
    result = rank_group(group, profile)
    assert result == rank_group(rng.sample(group, len(group)), profile)
    ranks = {item.rank for item in result.values()}
    assert ranks == set(range(1, len(ranks) + 1))
    assert all(result[a.digest].rank <= result[b.digest].rank for a in group for b in group if a.value <= b.value)


def measurement(statistic, value, metric="latency", unit="ns"):
    return {"metric": metric, "statistic": statistic, "unit": unit, "value": value}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"interval": (990, 1010), "measurements": [measurement("p20", 1), measurement("p80", 2000)]}, (985, 1015)),
        ({"measurements": [measurement("p20", 900), measurement("p80", 1200)]}, (895, 1205)),
        ({}, (995, 1005)),
    ],
)
def test_a_range_is_the_interval_else_the_quantiles_else_the_value(fields, expected):
    spec = entry(ns=1000, **fields).run.spec
    assert value_range(spec, primary_measurement(spec), rounding_step=10) == expected


def test_the_primary_measurement_is_the_timing_else_the_first_measurement():
    scored = entry(ns=None, measurements=[measurement("mean", 0.5, "score", "s"), measurement("max", 9)]).run.spec
    assert (metric_key(scored), primary_measurement(scored).value) == ("score:mean:s", 0.5)
    assert metric_key(entry(ns=None).run.spec) == "none"
    unstated = entry(timing={"primaryStatistic": "median", "latencyNs": {"mean": 5}}).run.spec
    assert (metric_key(unstated), primary_measurement(unstated)) == ("latency:median:ns", None)


@pytest.mark.parametrize(
    ("held", "operators", "level"),
    [(False, 0, "reported"), (True, 0, "reproducible"), (False, 1, "verified"), (True, 2, "replicated")],
)
def test_the_evidence_level_follows_from_what_is_held_and_rerun(held, operators, level):
    assert evidence_level(held=held, agreeing_operators=operators) == level


def test_a_run_is_stale_after_180_utc_days_unless_its_date_is_not_stated():
    observed = datetime(2026, 3, 5, 23, 59, tzinfo=UTC)
    assert [is_stale(observed, date(2026, 9, day)) for day in (1, 2)] == [False, True]
    assert not is_stale(datetime(1970, 1, 1, tzinfo=UTC), date(2026, 9, 2))


def test_an_unknown_gpu_keeps_its_name_and_nothing_is_guessed():
    assert hardware_named("MTT S4000").as_json() == {
        "vendor": "unknown",
        "product": "MTT S4000",
        "architecture": "unknown",
    }
    assert hardware_named("Tesla T4").as_json() == {"vendor": "nvidia", "product": "NVIDIA T4", "architecture": "sm_75"}


@pytest.mark.parametrize(
    ("typed", "published", "match"),
    [
        ("h100-pcie", "NVIDIA H100 PCIe", "same"),
        ("H100", "NVIDIA H100 PCIe", "other_variant"),
        ("NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe", "other_variant"),
        ("RTX 3090", "NVIDIA GeForce RTX 4090", "other"),
        ("A100", "NVIDIA A10", "other"),
        ("", "NVIDIA A10", "not_stated"),
    ],
)
def test_typed_hardware_is_matched_against_the_runs(typed, published, match):
    assert match_hardware(typed, published) == match


def test_ranges_that_only_touch_are_too_close_to_call():
    fast = RankCandidate("a", 100, (90, 110))
    assert [too_close_to_call(fast, RankCandidate("b", 120, (low, 130))) for low in (110, 110.1)] == [True, False]
