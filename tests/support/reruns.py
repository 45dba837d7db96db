"""A curated run whose code is held, and runners whose measurements are given instead of made."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.test import Client
from django.utils import timezone

from runs.harness.bundles import Bundle, Measured
from runs.harness.envelopes import LEASE_REQUEST, RESULT, public_key_of, seal
from runs.harness.timeable import Problem
from runs.importers.base import Origin
from runs.importers.kernelbench import baselines, checkout
from runs.importers.kernelbench.machines import Machine
from runs.importers.kernelbench.modes import EAGER
from runs.site.catalog.artifacts import keep_artifacts
from runs.site.catalog.publish import publish
from runs.site.models import Run, Runner
from tests.support.catalogue import RELU, stats
from tests.support.upstream import CODE

PCIE = "NVIDIA H100 PCIe"


def curated_run(folder, path="timing.json"):
    """5 ms on an H100 PCIe, observed long ago."""
    (folder / "KernelBench/level1").mkdir(parents=True)
    (folder / "KernelBench/level1" / RELU).write_text(CODE)
    origin = Origin("kernelbench", "timing.json", "sha256:" + "1" * 64, 1, "test/1")
    file = baselines.TimingFile(
        origin,
        path,
        Machine("kernelbench", "box"),
        EAGER,
        "2020-01-01T00:00:00.000Z",
        checkout=checkout.Checkout(folder),
    )
    publish(baselines.read_levels({"level1": {RELU: stats(5)}}, file))
    run = Run.objects.latest("pk")
    keep_artifacts(run.source, [CODE.encode()])
    return run


def measured(ns, hardware=PCIE, step=1):
    machine = {"device": "cuda", "name": hardware, "architecture": "sm_90", "torch": "2.9.0", "system": "Linux"}
    machine |= {"device": "cpu", "name": "Some processor"} if hardware == "CPU" else {"tf32": {"matmul": False}}
    return Measured(machine, [ns + step * offset for offset in range(-50, 51) if offset], None)


class Operator:
    requests = 0

    def __init__(self, name, hardware=PCIE):
        self.key, self.hardware = Ed25519PrivateKey.generate(), hardware
        self.row = Runner.objects.create(operator=name, hardware=hardware, public_key=public_key_of(self.key))

    def post(self, route, envelope):
        return Client().post(f"/api/v1/runner/{route}", envelope, content_type="application/json")

    def request(self, **changes):
        Operator.requests += 1
        now = int(timezone.now().timestamp() * 1e6) + Operator.requests
        return seal(self.key, LEASE_REQUEST, {"hardware": self.hardware, "atMicroseconds": now} | changes)

    def lease(self):
        return self.post("leases", self.request()).json()["job"]

    def payload(self, job, ns=5_000_000, hardware=None):
        Operator.requests += 1
        timed = measured(ns, hardware or self.hardware, step=Operator.requests)
        bundle = Bundle.of(Problem.checked(job["problem"]).run.spec, timed).as_json()
        return {"rerunId": job["id"], "lease": job["lease"], "originalDigest": job["originalDigest"], "bundle": bundle}

    def send(self, payload):
        return self.post("results", seal(self.key, RESULT, payload))

    def rerun(self, ns=5_000_000):
        return self.send(self.payload(self.lease(), ns)).json()
