"""Keeps the stored state of the art from going stale. Until a job has built it again, each request works it out."""

from typing import Any

from kernelindex.jobs.tasks import queue_job, queue_once
from kernelindex.web.release import release
from runs.site.models import StoredOverview

JOB = "overview"


def retire_overview(**signal: Any) -> None:
    """Delete it, and queue its job. Call this inside any write that could change a best known timing."""
    deleted, _ = StoredOverview.objects.all().delete()
    if deleted:  # or else the job is waiting already, or the site has not been served yet
        queue_job(JOB, {})


def queue_first_overview() -> None:
    if not StoredOverview.objects.filter(release=release()).exists():
        queue_once(JOB, {})
