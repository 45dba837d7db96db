"""A project, and its CI job."""

import random

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from attestations.models import Submission
from attestations.projects.requests import ProjectDraft, request_project
from attestations.projects.trust import trust
from kernelindex.accounts.keys import create_key
from kernelindex.jobs.tasks import sweep_jobs
from runs.site.models import Run
from tests.support import cast

DETAILS = {
    "name": "Heron kernels",
    "repository": "https://example.org/heron.git",
    "license": "MIT",
    "evidence": "Mine.",
}


def requested(member, slug="heron", **fields):
    return request_project(member, ProjectDraft(**{"slug": slug} | DETAILS | fields))


def suite(seed=0, count=12, noise=0.004, **factors):
    """`n3=2` makes the workload with n = 3 take twice as long."""
    chance = random.Random(seed)
    times = {
        n: n * 100 * chance.gauss(1, noise) * factors.get(f"n{n}", factors.get("every", 1)) for n in range(1, count + 1)
    }
    return "operation,implementation,gpu,n,time (us)\n" + "".join(
        f"scan,heron,NVIDIA L4,{n},{us:.2f}\n" for n, us in times.items()
    )


def run_jobs():
    for _ in ("read", "publish", "digest", "mail"):
        sweep_jobs()


class Job:
    def __init__(self, member, moderator, slug="heron", *, trusted=True, **fields):
        self.slug, self.case = slug, cast.decide(moderator, requested(member, slug, **fields), "approve")
        self.key = create_key(member, f"{slug} in CI", ["contribute"], slug)
        self.client = Client(headers={"Authorization": f"Bearer {self.key}"})
        if trusted:
            trust(moderator, slug)

    def post(self, revision, content, **fields):
        sent = {"files": SimpleUploadedFile("times.csv", content.encode()), "project": self.slug, "revision": revision}
        return self.client.post("/api/v1/submissions", sent | fields)

    def send(self, revision, content=None, **fields):
        reply = self.post(revision, content or suite(revision), **fields)
        assert reply.status_code == 202, reply.json()
        run_jobs()
        return Submission.objects.get(uuid=reply.json()["id"])

    def difference(self, submission):
        return self.client.get(f"/api/v1/submissions/{submission.uuid}/comparison").json()["difference"]

    def page(self, path="", **query):
        return Client().get(f"/api/v1/projects/{self.slug}{path}", query).json()

    def outcomes(self):
        """By revision, from the earliest: how many got slower and faster."""
        return [(one["name"], one["slower"], one["faster"]) for one in reversed(self.page("/revisions")["revisions"])]

    def run_at(self, revision, n=1):
        return Run.objects.filter(revision__name=revision, series__workload=f"n = {n}").latest("pk")


def ranked_revisions():
    return set(Run.objects.exclude(rank=None).exclude(series=None).values_list("revision__name", flat=True))
