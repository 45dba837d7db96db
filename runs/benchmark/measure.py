"""Times requests over one connection."""

import json
import random
import statistics
import time
from collections import defaultdict
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlencode

from runs.benchmark.site import SiteFailed

FLOOR = "Floor: /healthz"
FIRST_VISIT = "Run page, first visit"
REPEAT_VISIT = "Run page, repeat visit"
RUN_JSON = "Run JSON, first visit"
SEARCH = "Search, each one new"
TARGETS = {FLOOR: None, FIRST_VISIT: 8, REPEAT_VISIT: 2, RUN_JSON: 5, SEARCH: 10}

WARM_UP_RUNS = 50
# Each kind of request is timed in short bursts that take turns, so that a busy moment weighs on all alike.
BURST = 25


@dataclass(frozen=True)
class Figure:
    name: str
    median_ms: float
    p99_ms: float
    times_floor: float
    target: int | None


class Client:
    def __init__(self, port: int) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=30)

    def get(self, path: str) -> bytes:
        self.connection.request("GET", path)
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise SiteFailed(f"{path} answered {response.status}.")
        return body

    def milliseconds(self, path: str) -> float:
        start = time.perf_counter()
        self.get(path)
        return (time.perf_counter() - start) * 1000

    def run_ids(self) -> list[str]:
        ids, cursor = [], ""
        while cursor is not None:
            page = json.loads(self.get(f"/api/v1/runs?limit=200&cursor={cursor}"))
            ids += [run["id"] for run in page["runs"]]
            cursor = page["nextCursor"]
        return ids


def measure(port: int, samples: int, questions: list[str]) -> list[Figure]:
    client = Client(port)
    ids = random.Random(0).sample(client.run_ids(), WARM_UP_RUNS + samples)
    paths = {FLOOR: "/healthz", FIRST_VISIT: "/runs/{}", REPEAT_VISIT: "/runs/{}", RUN_JSON: "/api/v1/runs/{}"}
    requests = {name: [path.format(run_id) for run_id in ids] for name, path in paths.items()}
    requests[SEARCH] = [f"/search?{urlencode({'q': question})}" for question in questions]
    times = {name: taken[WARM_UP_RUNS:] for name, taken in _time(client, requests).items()}
    client.connection.close()
    floor = statistics.median(times[FLOOR])
    return [
        Figure(
            name=name,
            median_ms=statistics.median(times[name]),
            p99_ms=statistics.quantiles(times[name], n=100, method="inclusive")[-1],
            times_floor=statistics.median(times[name]) / floor,
            target=target,
        )
        for name, target in TARGETS.items()
    ]


def _time(client: Client, requests: dict[str, list[str]]) -> dict[str, list[float]]:
    """No address is asked for twice but as a repeat visit, so no other comes from the cache."""
    times: defaultdict[str, list[float]] = defaultdict(list)
    for start in range(0, len(requests[FLOOR]), BURST):
        for name, paths in requests.items():
            times[name] += [client.milliseconds(path) for path in paths[start : start + BURST]]
    return times
