"""Rate limits, counted for each member, or for each IP address if nobody is signed in."""

import math
from hashlib import blake2b
from typing import Any

from django.conf import settings
from django.core.cache import caches
from rest_framework.throttling import UserRateThrottle

from kernelindex.redis_outages import RedisUnavailable, using_redis
from runs.refusals import Throttled


class SiteThrottle(UserRateThrottle):
    """Counts in Redis where there is one, and otherwise in each process. Past the rate it raises `Throttled`."""

    scope: str
    num_requests: int
    duration: int

    def __init__(self, scope: str = "") -> None:
        self.scope = scope

    def get_cache_key(self, request: Any, view: Any) -> str:
        return blake2b(str(super().get_cache_key(request, view)).encode(), digest_size=12).hexdigest()

    def allow_request(self, request: Any, view: Any = None) -> bool:
        if (rate := settings.RATES[self.scope]) is None:
            return True
        self.rate, self.num_requests, self.duration = str(rate), *rate
        self.cache = local = caches["rates"]
        if settings.REDIS_URL and not local.get("redis is away"):
            try:
                with using_redis():
                    self.cache = caches["shared"]
                    return super().allow_request(request, view)
            except RedisUnavailable:
                self.cache = local
                local.set("redis is away", True, 5)  # so that not every request waits for it
        return super().allow_request(request, view)

    def throttle_failure(self) -> bool:
        raise Throttled(self.num_requests, self.duration, wait=math.ceil(self.wait() or self.duration))


class ApiThrottle(SiteThrottle):
    def allow_request(self, request: Any, view: Any = None) -> bool:
        self.scope = "key" if request.auth else "visitor"
        return super().allow_request(request, view)
