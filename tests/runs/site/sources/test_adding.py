"""A curated source is one module, and nothing else has to change."""

import sys

import pytest
from django.core.management import call_command

from runs.site.catalog.queries import public_run
from runs.site.models import Run, Source, Survey
from runs.site.sources import curated
from tests.support import cast
from tests.support.wheels import GEMM, timings_at

FACTS = """
    name = "Heron's timings"
    url = "https://example.org/heron"
    attribution = "Heron."
    licence = "MIT"
    pinned_version = "1"
"""
RUNS = f"""
from runs.site.sources.base import RunSource


class Heron(RunSource):
    slug = "heron"
{FACTS}
    def fetch(self, pin, folder, advance):
        content = f"operation,implementation,gpu,n,time (ms)\\ngelu,heron,NVIDIA L4,8,{{pin.version}}.5\\n"
        yield self.read("times.csv", content.encode(), machine="Heron's box")


SOURCE = Heron()
"""
SURVEY = f"""
import duckdb

from runs.site.sources.base import SurveyFiles, SurveySource


class Heron(SurveySource):
    slug = "heron"
{FACTS}
    parser_version = "heron/1"
    harness = "Heron"

    def fetch(self, pin, folder, advance):
        names = "'Heron' AS framework, '1' AS version, 'tuned' AS kernel_source, 'AMD Instinct MI300X' AS device"
        sizes = "'bfloat16' AS gemm_dtype, 64 AS m, 6144 AS n, 4096 AS k, 0.02::DOUBLE AS latency"
        duckdb.connect().execute(f"COPY (SELECT {{names}}, {{sizes}}) TO '{{folder}}/gemm.heron' (FORMAT parquet)")
        return folder / "gemm.heron"

    def recognises(self, path):
        return path.suffix == ".heron"

    def unpack(self, path, folder):
        return SurveyFiles("1", {{("gemm", "mi300x"): {{path.name: path}}}})

    def method(self, table, device, workload, kernel):
        return "The mean of 100 calls."


SOURCE = Heron()
"""


@pytest.fixture
def add_module(db, tmp_path, monkeypatch):
    def add(code):
        (tmp_path / "heron.py").write_text(code)
        monkeypatch.setattr(curated, "__path__", [*curated.__path__, str(tmp_path)])
        monkeypatch.setitem(curated.CURATED_SOURCES, "heron", curated.discover()["heron"])

    yield add
    del sys.modules[f"{curated.__name__}.heron"]


def test_a_source_of_runs(add_module, capsys):
    add_module(RUNS)
    call_command("sync", "heron")
    source = Source.objects.get(slug="heron")
    assert (source.kind, source.licence_label) == ("curated", "MIT")
    assert [run.value for run in source.runs.all()] == [1.5e6]
    assert capsys.readouterr().err == ""

    Source.objects.filter(slug="heron").update(pinned_version="2")
    call_command("sync", "heron")
    assert [(run.value, run.rank) for run in source.runs.order_by("pk")] == [(1.5e6, None), (2.5e6, 1)]
    assert "heron is pinned to 2 on this site, and to 1 in this release" in capsys.readouterr().err


def test_a_second_survey_stands_beside_the_first(surveys, add_module, client, member):
    before = timings_at(client)
    add_module(SURVEY)
    call_command("sync", "heron")
    assert set(Survey.objects.current().values_list("system", flat=True)) == {"h100_sxm", "mi300x"}
    assert timings_at(client) == before
    timing = timings_at(client, workload=GEMM | {"gpu": "mi300x"})["Heron"]
    assert (timing["timeNs"], timing["rank"]) == (20_000, 1)
    cast.attest(member, public_run(timing["digest"]))
    assert Run.objects.get(digest=timing["digest"]).source.slug == "heron"
    call_command("verify")
