import os
import random

import pytest

from tests.faults.deployment import Deployment
from tests.faults.writers import Writers
from tests.support.services import Postgres, Redis, Smtp

SEED = int(os.environ.get("FAULT_SEED", "0"))


@pytest.fixture
def rounds():
    return range(int(os.environ.get("FAULT_ROUNDS", "1")))


@pytest.fixture
def rng():
    return random.Random(SEED)


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    """Two web processes and two workers, on PostgreSQL, Redis and a mail server."""
    folder = tmp_path_factory.mktemp("production")
    with Postgres() as postgres, Redis(folder) as redis, Smtp() as smtp:
        urls = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url, "EMAIL_URL": smtp.url}
        with Deployment(
            folder, webs=2, workers=2, API_RATE="100000/minute", API_KEY_RATE="100000/minute", **urls
        ).set_up() as site:
            site.postgres, site.redis, site.smtp, site.writers = postgres, redis, smtp, Writers(site, SEED)
            yield site


@pytest.fixture
def embedded(tmp_path):
    """Four web processes on SQLite, with no other service."""
    with Deployment(tmp_path, serve=["--workers", "4"], JOB_LEASE_SECONDS="30").set_up() as site:
        site.writers = Writers(site, SEED)
        yield site
