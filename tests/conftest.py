import gc
from pathlib import Path

import pytest
from django.core.cache import caches
from hypothesis import HealthCheck, settings

from runs.importers.kernelbench.starter import starter_entries
from runs.importers.subprocesses import ReadTask
from runs.site.catalog.publish import publish
from runs.site.models import Run
from tests.support import cast, wheels
from tests.support.built_once import built_once
from tests.support.catalogue import Read
from tests.support.samples import LIGER_HEADER, liger_row

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_finish():
    """As the command line does: the collector would walk every module and test again and again."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real result files in ../shared")
    return SHARED


@pytest.fixture(autouse=True)
def _empty_page_cache():
    caches["pages"].clear()
    caches["rates"].clear()


@pytest.fixture(autouse=True)
def _read_uploads_here(request, monkeypatch):
    """Starting a process for each would be slow. Tests marked `subprocess`, and running sites, do."""
    if not request.node.get_closest_marker("subprocess"):
        monkeypatch.setattr("attestations.submissions.jobs.read_in_subprocess", ReadTask.do)


@pytest.fixture
def starter(db):
    built_once("starter", lambda: publish(starter_entries()))


@pytest.fixture
def run(starter):
    """Level 2 #31, compiled, on Modal: 3.54 ms, ahead of `runner_up`."""
    return Run.objects.get(group__operation__label__endswith="#31", rank=1)


@pytest.fixture
def runner_up(run):
    return Run.objects.get(group=run.group, rank=2)


@pytest.fixture
def member(db):
    return cast.person("Ada")


@pytest.fixture
def other(db):
    return cast.person("Bo")


@pytest.fixture
def moderator(db):
    return cast.person("Mo", "moderator")


@pytest.fixture
def curator(db):
    return cast.person("Cy", "curator")


@pytest.fixture
def admin(db):
    return cast.person("Root", "admin")


@pytest.fixture
def surveys(db, tmp_path):
    built_once("surveys", lambda: wheels.take_in(tmp_path))


@pytest.fixture
def sweep(starter):
    """rms_norm on an H100. Forward, torch wins at H = 1024, it is close at 2048, and liger wins at 8192."""
    times = {1024: (0.2, 0.1), 2048: (0.3, 0.301), 8192: (0.4, 0.8)}
    rows = [
        liger_row(name, ms, size=size)
        for size, pair in times.items()
        for name, ms in zip(("liger", "torch"), pair, strict=True)
    ]
    rows += [liger_row(ms=96, size=8192, metric="memory"), liger_row(mode="backward", size=8192)]
    rows += [liger_row(kernel="fused_add_rms_norm", size=8192)]
    publish(Read(("liger.csv", LIGER_HEADER + "".join(rows)), machine="box").entries)
