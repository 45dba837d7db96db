"""Times requests over one connection."""

import statistics
import time
from collections import defaultdict
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode

from runs.benchmark.site import SiteFailed
from runs.benchmark.synthetic import broad_questions, questions

FLOOR = "Floor: /healthz"
QUEUE = "Moderation queue"
WARM_UP = 50
# Each kind of request is timed in short bursts that take turns, so that a busy moment weighs on all alike.
BURST = 25


@dataclass(frozen=True)
class Figure:
    name: str
    median_ms: float
    p99_ms: float
    times_floor: float
    target: int | None


def _requests(runs: int, sample: dict[str, Any]) -> dict[tuple[str, int | None], list[str]]:
    """By name and target. No address comes twice but as a repeat visit, so no other is served from the cache."""
    picked, count = sample["runs"], len(sample["runs"])
    pages = [f"/runs/{run_id}" for run_id, _ in picked]
    return {
        (FLOOR, None): ["/healthz"] * count,
        ("Run page, first visit", 8): pages,
        ("Run page, repeat visit", 2): pages,
        ("Run JSON, first visit", 5): [f"/api/v1{page}" for page in pages],
        ("Search, each one new", 10): [f"/search?{urlencode({'q': text})}" for text in questions(runs, count)],
        ("Search, broad", None): [f"/search?{urlencode({'q': text})}" for text in broad_questions(count)],
        ("Operation page", 15): [f"/operations/{slug}?visit={n}" for n, (_, slug) in enumerate(picked)],
        (QUEUE, 15): ["/moderation"] * count,
        ("Run list, last page", 15): [
            f"/api/v1/runs?cursor={sample['last'] - 50}&limit={50 + n % 150}{'&' * (n // 150)}" for n in range(count)
        ],
    }


def measure(port: int, runs: int, sample: dict[str, Any]) -> list[Figure]:
    connection, requests = HTTPConnection("127.0.0.1", port, timeout=60), _requests(runs, sample)
    times: defaultdict[str, list[float]] = defaultdict(list)
    for start in range(0, len(sample["runs"]), BURST):
        for (name, _), paths in requests.items():
            headers = {"Cookie": sample["cookie"]} if name == QUEUE else {}
            taken = [_milliseconds(connection, path, headers) for path in paths[start : start + BURST]]
            times[name] += taken if start >= WARM_UP else []
    connection.close()
    floor = statistics.median(times[FLOOR])
    return [
        Figure(
            name=name,
            median_ms=statistics.median(times[name]),
            p99_ms=statistics.quantiles(times[name], n=100, method="inclusive")[-1],
            times_floor=statistics.median(times[name]) / floor,
            target=target,
        )
        for name, target in requests
    ]


def _milliseconds(connection: HTTPConnection, path: str, headers: dict[str, str]) -> float:
    start = time.perf_counter()
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    response.read()
    if response.status != 200:
        raise SiteFailed(f"{path} answered {response.status}.")
    return (time.perf_counter() - start) * 1000
