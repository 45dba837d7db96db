"""Counts requests in fixed windows."""

import time
from hashlib import blake2b

from django.conf import settings
from django.core.cache import caches
from django.http import HttpRequest
from rest_framework.throttling import BaseThrottle

from kernelindex.refusals import Throttled


def throttle(request: HttpRequest, name: str, who: str | None = None) -> None:
    """Counts the request against the rate of this name, for `who` or else for its address."""
    if (rate := settings.RATES[name]) is None:
        return
    count, seconds = rate
    window, elapsed = divmod(int(time.time()), seconds)
    who = who or BaseThrottle().get_ident(request)  # type: ignore[arg-type]
    key, counters = f"{name}:{window}:{blake2b(who.encode(), digest_size=12).hexdigest()}", caches["rates"]
    try:
        used = counters.incr(key)
    except ValueError:
        counters.set(key, used := 1, seconds)
    if used > count:
        raise Throttled(count, seconds, wait=seconds - elapsed)
