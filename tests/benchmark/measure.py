"""Times requests, from inside the throwaway site, so that it can write before each."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle
from typing import Any

from kernelindex.writes import public_write
from tests.benchmark.pages import Page
from tests.benchmark.targets import CONNECTIONS
from tests.support.throwaway import SiteFailed

ROUNDS = 10  # in which the pages take turns, so that a busy moment weighs on all alike
FEWER = 5  # a page that is not hot gets this many times fewer requests


class Browser:
    def __init__(self, port: int, credentials: dict[str, str]) -> None:
        self.connection, self.credentials = HTTPConnection("127.0.0.1", port, timeout=60), credentials

    def get(self, page: Page, path: str) -> tuple[int, float]:
        """The status, and milliseconds."""
        headers = {"Accept-Encoding": "gzip"} | ({} if page.is_visitors else self.credentials)
        start = time.perf_counter()
        self.connection.request("GET", path, headers=headers)
        (response := self.connection.getresponse()).read()
        if response.status >= 500:
            raise SiteFailed(f"{path} answered {response.status}.")
        return response.status, (time.perf_counter() - start) * 1000

    def close(self) -> None:
        self.connection.close()


def latencies(browser: Browser, pages: list[Page], samples: int) -> list[dict[str, Any]]:
    """The first page is the floor. One that takes no GET is left out."""
    pages = [page for page in pages if browser.get(page, page.paths[-1])[0] != 405]
    answers: dict[str, list[tuple[int, float]]] = {page.name: [] for page in pages}
    for turn in range(ROUNDS):
        for page in pages:
            count = samples if page.is_hot else max(2, samples // FEWER)
            for number in range(turn, count, ROUNDS):
                if not page.is_visitors:
                    with public_write():
                        pass
                answers[page.name].append(browser.get(page, page.paths[number % len(page.paths)]))
    times = {name: [ms for _, ms in answered] for name, answered in answers.items()}
    return [
        {
            "name": page.name,
            "status": statistics.mode(status for status, _ in answers[page.name]),
            "medianMs": (median := statistics.median(times[page.name])),
            "p99Ms": statistics.quantiles(times[page.name], n=100, method="inclusive")[-1],
            "timesFloor": median / statistics.median(times[pages[0].name]),
            "target": page.target,
        }
        for page in pages
    ]


def requests_per_second(browser: Browser, page: Page, samples: int) -> float:
    def ask(number: int) -> None:
        with closing(Browser(browser.connection.port, browser.credentials)) as own:
            for _, path in zip(range(samples), cycle(page.paths[number::CONNECTIONS] or page.paths)):
                own.get(page, path)

    start = time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(ask, range(CONNECTIONS)))
    return CONNECTIONS * samples / (time.perf_counter() - start)
