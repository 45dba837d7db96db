"""Queues, claims and retries jobs. The database row holds a job's state, and a Celery message carries only its id."""

import logging
import time
from collections.abc import Callable
from contextvars import ContextVar
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from kernelindex.accounts.models import User
from kernelindex.celery import app
from kernelindex.jobs.models import UNFINISHED, Job, JobState
from kernelindex.redis_outages import RedisUnavailable, using_redis
from kernelindex.writes import exclusive_write

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=settings.JOB_LEASE_SECONDS)
HEARTBEAT_SECONDS = LEASE.total_seconds() / 12
# The waits double from the first, so these attempts span about 23 hours.
MAX_ATTEMPTS = 14
FIRST_RETRY = timedelta(seconds=10)
SWEEP_SIZE = 500
JOB_RETENTION = timedelta(days=30)

# By kind. A handler gets the job's arguments, and may be run again after a crash.
HANDLERS: dict[str, Callable[..., None]] = {}


class RetryPolicy(NamedTuple):
    """The retry policy for a kind of job that a person waits for: its own limit on attempts, and a failure handler."""

    attempts: int
    give_up: Callable[..., None]  # gets the job's arguments, in the write that marks it as failed


RETRY_POLICIES: dict[str, RetryPolicy] = {}

# These kinds read untrusted files, on a queue of their own, so that they never hold up mail.
FILE_KINDS: set[str] = set()
FILES_QUEUE, MAIN_QUEUE = settings.CELERY_TASK_QUEUES

_running: ContextVar[QuerySet[Job] | None] = ContextVar("running", default=None)


def queue_job(kind: str, arguments: dict[str, Any], user: User | None = None, delay: timedelta | None = None) -> Job:
    """Create a job, to run after the commit. Call this inside the transaction that causes it.

    The job is deleted with `user`'s account.
    """
    job = Job.objects.create(kind=kind, arguments=arguments, user=user, due_at=timezone.now() + (delay or timedelta()))
    if not delay:
        transaction.on_commit(partial(_send, job.pk, kind))
    return job


def queue_once(kind: str, arguments: dict[str, Any], delay: timedelta | None = None) -> Job:
    """Queue a job and return it, or return the same one if it is already waiting or running."""

    def unfinished() -> Job | None:
        same = (job for job in Job.objects.filter(kind=kind, state__in=UNFINISHED) if job.arguments == arguments)
        return next(same, None)

    if job := unfinished():  # checked first without the write lock, so that readers do not wait for it
        return job
    with exclusive_write():
        return unfinished() or queue_job(kind, arguments, delay=delay)


def keep_lease() -> None:
    """Extend the running job's lease, so that no other worker takes it. Outside a job, do nothing."""
    if (leased := _running.get()) is not None:
        leased.update(due_at=timezone.now() + LEASE)


def _send(job_id: int, kind: str) -> None:
    """Tell a Celery worker to run a job. If Redis is absent or down, leave the job for the next sweep."""
    if not settings.REDIS_URL:
        return  # `serve` looks for due jobs itself
    try:
        with using_redis():
            run_job.apply_async((job_id,), retry=False, queue=FILES_QUEUE if kind in FILE_KINDS else MAIN_QUEUE)
    except RedisUnavailable as error:
        logger.warning("Job %s waits for the next sweep, since the broker is away: %s", job_id, error)


# Celery binds a lazy task at its first call, which is not safe among a web process's threads.
@app.task(name="kernelindex.run_job", lazy=False)
def run_job(job_id: int) -> None:
    """Claim a job if it is due, run its handler, and record success, a retry or failure."""
    now = timezone.now()
    with transaction.atomic():
        due = Job.objects.due(now).filter(pk=job_id)
        if not due.update(state=JobState.RUNNING, attempts=F("attempts") + 1, due_at=now + LEASE):
            return
        job = Job.objects.get(pk=job_id)
    # Once the lease has passed to another worker, this matches nothing.
    leased = Job.objects.filter(pk=job_id, attempts=job.attempts, state=JobState.RUNNING)
    attempts = RETRY_POLICIES[job.kind].attempts if job.kind in RETRY_POLICIES else MAX_ATTEMPTS
    if job.attempts > attempts:
        _fail(job, leased, "The worker stopped before it finished.")
        return
    token = _running.set(leased)
    try:
        HANDLERS[job.kind](**job.arguments)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".replace("\0", "")[:2000]
        logger.warning("Job %s failed on attempt %s: %s", job, job.attempts, cause)
        if job.attempts < attempts:
            retry_at = timezone.now() + FIRST_RETRY * 2 ** (job.attempts - 1)
            leased.update(state=JobState.WAITING, last_error=cause, due_at=retry_at)
        else:
            _fail(job, leased, cause)
    else:
        leased.update(state=JobState.DONE, arguments={}, finished_at=timezone.now())
    finally:
        _running.reset(token)


@exclusive_write()
def _fail(job: Job, leased: QuerySet[Job], cause: str) -> None:
    if (
        leased.update(state=JobState.FAILED, last_error=cause, finished_at=timezone.now())
        and job.kind in RETRY_POLICIES
    ):
        RETRY_POLICIES[job.kind].give_up(**job.arguments)


@app.task(name="kernelindex.sweep_jobs", lazy=False)
def sweep_jobs(queue: str = "") -> None:
    """Delete old jobs and expired sessions, then dispatch the due jobs: all of them, or those of `queue`.

    This picks up lost messages and retries. With no broker, the jobs run in this thread.
    """
    now = timezone.now()
    ended = Job.objects.filter(state__in=[JobState.DONE, JobState.FAILED], due_at__lt=now - JOB_RETENTION)
    for old in (ended, Session.objects.filter(expire_date__lt=now)):
        if old.exists():  # deleting nothing would still wait for SQLite's write lock
            old.delete()
    due = Job.objects.due(now).order_by("due_at", "pk").values_list("pk", "kind")
    if queue == FILES_QUEUE:
        due = due.filter(kind__in=FILE_KINDS)
    elif queue == MAIN_QUEUE:
        due = due.exclude(kind__in=FILE_KINDS)
    for job_id, kind in due[:SWEEP_SIZE]:
        if settings.REDIS_URL:
            _send(job_id, kind)
        else:
            run_job(job_id)


def retry_failed(jobs: QuerySet[Job]) -> int:
    """Queue the failed ones among `jobs` again, and return how many."""
    failed = jobs.filter(state=JobState.FAILED)
    return failed.update(state=JobState.WAITING, attempts=0, due_at=timezone.now(), finished_at=None)


def heartbeat() -> Callable[[int], None]:
    """Return a progress callback that extends the running job's lease from time to time."""
    last = time.monotonic()

    def beat(count: int) -> None:
        nonlocal last
        if time.monotonic() - last > HEARTBEAT_SECONDS:
            keep_lease()
            last = time.monotonic()

    return beat
