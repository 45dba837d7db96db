"""An approved upload changes nothing that belongs to others."""

import json
from dataclasses import replace

import pytest

from runs.harness.bundles import Bundle
from runs.importers.kernelbench.starter import starter_entries
from runs.importers.observations import observation_of
from runs.manifests import ExecutionEnvironment, digest_of
from runs.site.catalog.publish import publish
from runs.site.models import Gpu, Run
from tests.support.cast import approve_upload, upload
from tests.support.catalogue import EAGER_FILE, Read, entry, stats
from tests.support.reruns import measured
from tests.support.samples import bundle


def measuring(*figures):
    names = ("metric", "statistic", "unit", "value")
    return entry(ns=None, native=False, measurements=[dict(zip(names, figure, strict=True)) for figure in figures])


@pytest.mark.parametrize(
    ("figures", "reason"),
    [
        ([("score", "mean", "points", 900.5)], "whether more is better"),
        ([("latency", "mean", "ns", 1e308)], "no measurement can be"),
        ([("latency", "mean", "ns", 900.5), ("latency", "p80", "ns", -1.7e308)], "no measurement can be"),
        ([("score", "value", "s", -1.5)], "above zero"),
    ],
)
def test_figures_that_would_mislead_or_break_a_page_are_refused(figures, reason):
    assert reason in Read(("b.json", json.dumps(bundle(measuring(*figures))))).skipped[0]


def test_a_time_in_another_unit_is_checked_too():
    assert observation_of(measuring(("latency", "mean", "us", 1.5))).ns == 1500


def test_a_curated_sources_parts_cannot_be_brought_first_under_another_title(member):
    curated = starter_entries()[0]
    own = Bundle.of(curated.run.spec, measured(5_000_000))
    content = json.dumps([own.as_json(), *bundle(curated)[3:]])
    assert "is a curated source's" in str(upload(member, content, "b.json").preview["report"]["skipped"])


def test_the_harnesss_groups_cannot_be_taken(starter, member):
    own = Bundle.of(starter_entries()[0].run.spec, measured(5_000_000)).as_json()
    own["run"]["spec"]["sourceNative"] = {"source": upload(member).source.slug}
    assert (
        "leave sourceNative out" in upload(member, json.dumps(own), "b.json").preview["report"]["skipped"][0]["reason"]
    )


def test_samples_are_not_code(member, moderator):
    def sampled(samples, **fields):
        digest = digest_of(samples)
        timing = {
            "primaryStatistic": "mean",
            "latencyNs": {"mean": samples[0]},
            "rawSamples": {"uri": "x", "digest": digest},
        }
        run, *parts = bundle(entry(native=False, timing=timing, **fields))
        return [{"run": run, "rawSamples": samples}, *parts]

    approve_upload(
        moderator, upload(member, json.dumps(sampled([7, 7]) + sampled([8, 8], code=digest_of([7, 7]))), "b.json")
    )
    assert list(Run.objects.values_list("evidence", flat=True)) == ["reported"] * 2


def test_odd_names_take_over_no_search_and_no_gpu(sweep, member, moderator, client):
    def totals():
        return [
            client.get("/api/v1/search", {"q": query}).json()["total"] for query in ("liger", "rms_norm liger", "8192")
        ]

    before = totals()
    approve_upload(moderator, upload(member, "operation,impl,gpu,n,time (ms)\nliger_rms_norm,a,Card 8192,8,1.5\n"))
    assert totals() == [before[0] + 1, before[1] + 1, before[2]]
    hardware = {"vendor": "amd", "product": "!! nvidia -- l4 !!", "architecture": "x"}
    odd = ExecutionEnvironment.build({"hardware": hardware, "software": {}}, name="odd")
    plain = entry()
    run = type(plain.run).build(plain.run.spec.as_json() | {"environmentDigest": odd.digest}, name="run")
    publish([replace(plain, run=run, environment=odd)])
    assert Gpu.objects.filter(slug="nvidia-l4").values_list("name", "vendor").get() == ("NVIDIA L4", "nvidia")


def test_members_groups_hide_no_curated_one_and_are_no_published_baseline(run, member, moderator, client, monkeypatch):
    timings = {"level2": {"31_Conv2d_Min_Add_Multiply.py": stats(hardware=run.group.gpu.name)}}
    approve_upload(moderator, upload(member, json.dumps(timings), EAGER_FILE, dtype="fp32"))
    monkeypatch.setattr("runs.site.browse.operations.GROUPS_SHOWN", 1)
    for shown in (run, Run.objects.latest("pk")):
        assert str(shown.uuid) in client.get(client.get(f"/api/v1/runs/{shown.uuid}").json()["cohort"]["url"]).text
    assert "member-" not in client.get("/api/v1/score").text
