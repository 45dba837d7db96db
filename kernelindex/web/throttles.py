"""Counts requests in fixed windows: in Redis where there is one, and otherwise in each process."""

import time
from hashlib import blake2b

from django.conf import settings
from django.core.cache import BaseCache, caches
from django.http import HttpRequest
from rest_framework.throttling import BaseThrottle

from kernelindex.redis_outages import RedisAway, using_redis
from kernelindex.refusals import Throttled


def throttle(request: HttpRequest, name: str) -> None:
    """Counts the request against the rate of this name, for its member or else for its address."""
    if (rate := settings.RATES[name]) is None:
        return
    count, seconds = rate
    window, elapsed = divmod(int(time.time()), seconds)
    who = f"member {request.user.pk}" if request.user.is_authenticated else BaseThrottle().get_ident(request)  # type: ignore[arg-type]
    if _counted(f"{name}:{window}:{blake2b(who.encode(), digest_size=12).hexdigest()}", seconds) > count:
        raise Throttled(count, seconds, wait=seconds - elapsed)


def _counted(key: str, seconds: int) -> int:
    local = caches["rates"]
    if settings.REDIS_URL and not local.get("redis is away"):
        try:
            with using_redis():
                return _increment(caches["shared"], key, seconds)
        except RedisAway:
            local.set("redis is away", True, 5)  # so that not every request waits for it
    return _increment(local, key, seconds)


def _increment(counters: BaseCache, key: str, seconds: int) -> int:
    try:
        return counters.incr(key)
    except ValueError:
        return 1 if counters.add(key, 1, seconds) else 2
