"""The only code that reaches other hosts, and only those that a curator or the operator's pip configuration names."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

RETRY_WAITS = (1, 3)  # seconds


class FetchFailed(Exception):
    """A fetch failed. Unless it is an `Unreachable`, trying again would not help."""


class Unreachable(FetchFailed):
    """The host could not be reached, so trying again might help."""


def with_retries(fetch: Callable[[], Result]) -> Result:
    """Return the result of `fetch`, trying again after each of `RETRY_WAITS` if it raises Unreachable."""
    for wait in RETRY_WAITS:
        try:
            return fetch()
        except Unreachable:
            time.sleep(wait)
    return fetch()
