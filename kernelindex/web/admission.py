"""Limits how many requests a process works on at once, so that no load keeps `/healthz` or a cached page waiting.

Each kind of request has a lane with a fixed number of places, running or waiting. The server has a thread for every
place, and some to spare. So a request that needs no place, or that is turned away, always finds a thread.
"""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from django.conf import settings
from django.core.signals import request_finished
from django.db import close_old_connections, connection
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from kernelindex.web.errors import refuse
from kernelindex.web.throttles import SiteThrottle
from runs.refusals import Busy, Refusal

View = TypeVar("View", bound=Callable[..., Any])

SPARE_THREADS = 8
# The most of a lane's places that one address gets. Many CI jobs can share an address.
FAIR_SHARE = 2 / 3
# A response smaller than this fits in the connection's buffers, so a slow client cannot hold up its thread.
BUFFERED_BYTES = 2**18


def _release_db_connection() -> None:
    """Return this thread's database connection to the pool, before it waits for a place or for a slow client."""
    if not connection.in_atomic_block:
        close_old_connections()


class Lane:
    """A concurrency limit: `running` requests run, `waiting` more queue for `wait_seconds`, and the rest get Busy."""

    def __init__(self, running: int, waiting: int, wait_seconds: float) -> None:
        self.places, self.wait_seconds = running + waiting, wait_seconds
        self._running, self._lock, self._by_address = threading.Semaphore(running), threading.Lock(), Counter[str]()
        self._limit = running

    def enter(self, address: str) -> None:
        """Return once the request may run. Raises Busy."""
        with self._lock:
            taken = self._by_address.total()
            has_full_share = self._by_address[address] >= round(self.places * FAIR_SHARE)
            if taken >= self.places or has_full_share:
                raise Busy
            self._by_address[address] += 1
        if taken >= self._limit:
            _release_db_connection()
        if not self._running.acquire(timeout=self.wait_seconds):
            self._forget(address)
            raise Busy

    def leave(self, address: str) -> None:
        self._running.release()
        self._forget(address)

    def _forget(self, address: str) -> None:
        with self._lock:
            self._by_address -= Counter([address])


# Python runs one thread at a time, so more would only slow each other. Writers wait for the write lock in their own
# lane, and what visitors post, such as a score or a sign-in, cannot crowd out either.
READS, MEMBERS_WRITES, VISITORS_POSTS = Lane(3, 25, 5), Lane(3, 21, 30), Lane(2, 10, 10)
# A file keeps its thread until its client has read it, however slowly.
DOWNLOADS = Lane(6, 0, 0)
THREADS = sum(lane.places for lane in (READS, MEMBERS_WRITES, VISITORS_POSTS, DOWNLOADS)) + SPARE_THREADS

_download = threading.local()


def has_credentials(request: HttpRequest) -> bool:
    """Return whether the request has a session cookie or an Authorization header, valid or not."""
    return settings.SESSION_COOKIE_NAME in request.COOKIES or "HTTP_AUTHORIZATION" in request.META


def admits_itself(view: View) -> View:
    """Mark a view whose reads skip the lanes, since some or all are cheap. It must call `admit` for the others."""
    vars(view)["admits_itself"] = True
    return view


def admit(request: HttpRequest) -> None:
    """Wait for a place in the request's lane. The middleware releases it.

    Raises Busy, or Throttled if the client is over the rate limit for pages.
    """
    if vars(request).get("place", True):  # it already has a place, or did not pass through the middleware
        return
    throttle = SiteThrottle("page")
    if _is_read(request):
        lane = READS
        if not request.path.startswith("/api/"):  # the API has rates of its own
            throttle.allow_request(request)
    else:
        lane = MEMBERS_WRITES if has_credentials(request) else VISITORS_POSTS
    address = throttle.get_ident(request)  # type: ignore[arg-type]
    lane.enter(address)
    vars(request)["place"] = lane, address


def _is_read(request: HttpRequest) -> bool:
    return request.method in ("GET", "HEAD", "OPTIONS")


def _admit_download(request: HttpRequest, response: HttpResponseBase, address: str) -> HttpResponseBase:
    """Take a place in DOWNLOADS for a large streamed response. Return the response, or a 503 if the lane is full."""
    if not response.streaming or int(response.get("Content-Length") or BUFFERED_BYTES) < BUFFERED_BYTES:
        return response
    _end_download()
    try:
        DOWNLOADS.enter(address)
    except Busy as busy:
        response.close()
        return refuse(request, busy)
    _download.place = DOWNLOADS, address
    _release_db_connection()
    return response


@receiver(request_finished)
def _end_download(**signal: Any) -> None:
    """Release this thread's place in DOWNLOADS, if any. The thread that makes a response also sends and closes it."""
    if place := vars(_download).pop("place", None):
        lane, address = place
        lane.leave(address)


class AdmissionMiddleware:
    """Gives each request a place in a lane. It must come before any middleware that reads a request's body."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        vars(request)["place"] = None
        try:
            response = self.get_response(request)
        finally:
            if place := vars(request).pop("place"):
                lane, address = place
                lane.leave(address)
        return _admit_download(request, response, address) if place else response

    def process_view(self, request: HttpRequest, view: Any, *arguments: object) -> HttpResponse | None:
        try:
            if not (getattr(view, "admits_itself", False) and _is_read(request)):
                admit(request)
        except Refusal as refusal:
            return refuse(request, refusal)
        return None
