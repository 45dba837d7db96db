"""People who keep writing through the API, and a ledger of what the site acknowledged."""

import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import requests

from tests.support.cast import TABLE
from tests.support.live import wait_until

GIVE_UP_SECONDS = 120


class Writers:
    def __init__(self, site, seed):
        self.site, self.rng, self.numbers = site, random.Random(seed), itertools.count()
        self.texts, self.uploads, self.decisions = [], [], []
        self.failures = Counter()  # replies that had to be tried again, by status

    def send(self, key, method, path, **options):
        """Tries until there is an answer. Also says whether an earlier try may have landed."""
        deadline, is_retry = time.monotonic() + GIVE_UP_SECONDS, False
        while time.monotonic() < deadline:
            try:
                with self.site.visitor(self.rng.randrange(len(self.site.webs)), key) as client:
                    reply = client.request(method, f"/api/v1{path}", **options)
                if reply.status_code < 500:
                    return reply, is_retry
                self.failures[reply.status_code] += 1
            except requests.RequestException:
                self.failures["no reply"] += 1
            is_retry = True
            time.sleep(0.2)
        raise AssertionError(f"{path} never got an answer: {self.failures}")

    def post(self, key, path, **options):
        reply, _ = self.send(key, "POST", path, **options)
        assert reply.ok, reply.text
        return reply.json()

    def decide(self, case, action, **fields):
        body = {"action": action, "version": 1} | fields
        reply, is_retry = self.send(self.site.moderator, "POST", f"/cases/{case}/decisions", json=body)
        assert reply.ok or (is_retry and reply.json()["code"] == "version_conflict"), reply.text
        self.decisions.append([case, action])

    def attest(self, key, text):
        path = f"/runs/{self.rng.choice(self.site.runs)}/attestations"
        case = self.post(key, path, json={"type": "reproduced", "body": text})["case"]["id"]
        self.texts.append(text)
        self.decide(case, self.rng.choice(["approve", "reject"]), reason="spam")

    def report(self, key, text, run=None):
        path = f"/runs/{run or self.rng.choice(self.site.runs)}/reports"
        filed = self.post(key, path, json={"reason": "other", "detail": text})
        self.texts.append(text)
        return filed["case"]["id"]

    def upload(self, key, text):
        filed = self.post(
            key, "/submissions", data={"license": "MIT", "machine": text}, files={"files": ("t.csv", TABLE)}
        )
        self.uploads.append(text)
        case = wait_until(
            lambda: self.send(key, "GET", f"/submissions/{filed['id']}")[0].json()["caseId"], GIVE_UP_SECONDS
        )
        self.decide(case, "approve")

    def next_author(self):
        number = next(self.numbers)
        return self.site.members[number % len(self.site.members)], f"text {id(self)} {number}"

    @contextmanager
    def writing(self, threads=3, pause=0.2):
        stop, acts = threading.Event(), [self.attest, self.report, self.upload]

        def write(act):
            while not stop.wait(pause):
                act(*self.next_author())

        with ThreadPoolExecutor(threads) as pool:
            futures = [pool.submit(write, acts[thread % len(acts)]) for thread in range(threads)]
            try:
                yield self
                self.wait_for_more()
            finally:
                stop.set()
                for future in futures:
                    future.result()

    def wait_for_more(self):
        """So that no test passes on a site that has stopped taking writes."""
        before = len(self.texts), len(self.decisions)
        wait_until(lambda: len(self.texts) > before[0] and len(self.decisions) > before[1], GIVE_UP_SECONDS)

    def audit(self, inbox=None):
        state = self.site.settled()
        assert sorted(state["texts"]) == sorted(self.texts)
        assert sorted(state["uploads"]) == sorted([machine, "published", "approved"] for machine in self.uploads)
        assert sorted(state["decisions"]) == sorted(self.decisions)
        assert state["memberRuns"] == 2 * len(self.uploads) > 0
        assert self.site.command("verify").startswith("All ")
        assert 500 not in self.failures
        if inbox is not None:
            assert len({mail["Message-ID"] for mail in inbox}) == len(self.decisions)
        print(f"{len(self.texts)} texts, {len(self.uploads)} uploads, {len(self.decisions)} decisions; {self.failures}")
