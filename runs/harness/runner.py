"""A controlled runner: takes a lease, measures, and returns a signed result."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import UUID

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from runs.client import Site, SiteAway, SiteRefused
from runs.harness import HarnessFailed
from runs.harness.bundles import Bundle
from runs.harness.envelopes import LEASE_REQUEST, RESULT, seal
from runs.harness.timeable import Problem
from runs.harness.timing import time_problem

RETRY_WAITS = (1, 2, 4, 8)  # seconds
SENDING_SECONDS = 120  # the part of a lease that is reserved for sending the result


def runner_key(folder: Path) -> Ed25519PrivateKey:
    """Return the runner's private key from the folder, generating it on first use."""
    path = folder / "key.pem"
    if not path.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        _write_atomically(path, Ed25519PrivateKey.generate().private_bytes(*formats))
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise HarnessFailed(f"{path} is not an Ed25519 private key in PEM without a password.")
    return key


def _write_atomically(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read, syncing it to disk before it is renamed into place."""
    unfinished = path.with_suffix(".part")
    unfinished.touch(mode=0o600)
    with unfinished.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    unfinished.replace(path)


@dataclass(frozen=True)
class Runner:
    site: Site
    folder: Path
    key: Ed25519PrivateKey
    device: str
    hardware: str
    time_limit: float
    say: Callable[[str], None]

    def work_once(self) -> bool:
        """Lease one job, time it and send the result. Return False if there was no job."""
        self.send_results()
        request = {"hardware": self.hardware, "atMicroseconds": time.time_ns() // 1000}
        job = self.site.ask("runner/leases", seal(self.key, LEASE_REQUEST, request))["job"]
        if job is None:
            return False
        self.say(f"Rerun {UUID(job['id'])}: timing it.")
        payload = {
            "rerunId": job["id"],
            "lease": job["lease"],
            "originalDigest": job["originalDigest"],
            **self._measure(job),
        }
        _write_atomically(self.folder / f"{UUID(job['id'])}.result.json", seal(self.key, RESULT, payload))
        self.send_results()
        return True

    def _measure(self, job: dict[str, Any]) -> dict[str, Any]:
        """Time a job's problem, and return the result's `bundle` or `failure` field."""
        try:
            problem = Problem.checked(job["problem"])
            if problem.is_contributed:
                raise HarnessFailed("A runner times only a curated source's code.")
            seconds = min(self.time_limit, max(1, job["secondsLeft"] - SENDING_SECONDS))
            measured = time_problem(problem.code, problem.compile_options, self.device, seconds)
        except HarnessFailed as failure:
            self.say(f"It failed: {failure}")
            return {"failure": str(failure)}
        return {"bundle": Bundle.of(problem.run.spec, measured).as_json()}

    def send_results(self) -> None:
        """Send every saved result. Each stays in the folder, across restarts, until the site accepts or refuses it."""
        for path in sorted(self.folder.glob("*.result.json")):
            try:
                self.say(str(self._deliver(path.read_bytes())["message"]))
            except SiteRefused as refusal:
                if refusal.code != "replayed":  # "replayed" means that it arrived, and only the reply was lost
                    kept = path.replace(path.with_suffix(".refused"))
                    self.say(f"{refusal} It is kept as {kept}")
            path.unlink(missing_ok=True)

    def _deliver(self, envelope: bytes) -> Any:
        """Post a result and return the site's reply, retrying while the site is unavailable."""
        for wait in RETRY_WAITS:
            try:
                return self.site.ask("runner/results", envelope)
            except SiteAway:
                time.sleep(wait)
        return self.site.ask("runner/results", envelope)
