"""Runs jobs beside `serve` when there is no broker."""

import logging
import threading
from collections import Counter

from django.db import DatabaseError, close_old_connections

from kernelindex.celery import app
from kernelindex.jobs.tasks import FILES_QUEUE, MAIN_QUEUE, sweep_jobs

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
THREADS = {MAIN_QUEUE: 4, FILES_QUEUE: 2}  # four, so that mail does not wait behind three syncs


def start_embedded_worker() -> threading.Event:
    """Start the threads that run jobs, and return an event that stops them when set."""
    app.finalize()  # Celery binds its tasks on first use, which is not safe from several threads
    stop = threading.Event()
    for queue in Counter(THREADS).elements():
        threading.Thread(target=_work, args=(stop, queue), name="jobs", daemon=True).start()
    return stop


def _work(stop: threading.Event, queue: str) -> None:
    while not stop.wait(POLL_SECONDS):
        try:
            sweep_jobs(queue)
        except DatabaseError as error:
            logger.warning("Jobs wait for the database: %s", error)
        finally:
            close_old_connections()
