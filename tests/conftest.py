from pathlib import Path

import pytest
from django.core.cache import caches
from hypothesis import HealthCheck, settings

from runs.catalog.publish import publish
from runs.importers.kernelbench.starter import starter_entries
from runs.models import Run
from tests.support import cast

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real result files in ../shared")
    return SHARED


@pytest.fixture(autouse=True)
def _empty_page_cache():
    caches["pages"].clear()


@pytest.fixture
def starter(db):
    publish(starter_entries())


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
