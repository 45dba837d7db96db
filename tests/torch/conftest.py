import os
import random
from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def _fewest_rounds(monkeypatch):
    """Thirty rounds, as a slow kernel gets. The tests that run the command itself have the usual hundred."""
    monkeypatch.setattr("runs.harness.benchmark.TIME_BUDGET_SECONDS", 0)


@pytest.fixture(autouse=True)
def _seeded_draws(monkeypatch, request):
    """The same inputs on every run, so that a failure can be repeated. DRAW_SEED picks others."""
    chance = random.Random(f"{os.environ.get('DRAW_SEED', '0')} {request.node.name}")
    monkeypatch.setattr("runs.harness.draws.secrets", SimpleNamespace(randbits=chance.getrandbits))
