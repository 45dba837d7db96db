"""The only code that reaches other hosts, and only those that a curator or the operator's pip configuration names."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

RETRY_WAITS = (1, 3)  # seconds


class FetchFailed(Exception):
    """Trying again would not help."""


class Unreachable(FetchFailed):
    """Trying again might."""


def with_retries(fetch: Callable[[], Result]) -> Result:
    for wait in RETRY_WAITS:
        try:
            return fetch()
        except Unreachable:
            time.sleep(wait)
    return fetch()
