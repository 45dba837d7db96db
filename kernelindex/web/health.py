"""The liveness and readiness checks."""

from typing import Any

from django.conf import settings
from django.core.cache import caches
from django.db import InterfaceError, OperationalError
from django.db.models import Min
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from kernelindex.jobs.models import Job, JobState
from kernelindex.redis_outages import RedisUnavailable, using_redis
from kernelindex.web.admission import admits_itself


@admits_itself
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse(b"ok\n", content_type="text/plain")


@admits_itself
@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """Report on the database, Redis and the job queue. Only a database outage gives a 503: Redis is optional."""
    state: dict[str, Any] = {
        "database": "ok",
        "redis": _redis_status(),
        "oldestWaitingJobSeconds": None,
        "failedJobs": None,
    }
    try:
        now = timezone.now()
        if oldest := Job.objects.due(now).aggregate(oldest=Min("due_at"))["oldest"]:
            state["oldestWaitingJobSeconds"] = round((now - oldest).total_seconds())
        state["failedJobs"] = Job.objects.filter(state=JobState.FAILED).count()
    except (OperationalError, InterfaceError):
        return JsonResponse(state | {"database": "away"}, status=503, headers={"Retry-After": "5"})
    return JsonResponse(state, headers={"Cache-Control": "no-store"})


def _redis_status() -> str:
    if not settings.REDIS_URL:
        return "not_used"
    try:
        with using_redis():
            caches["shared"].get("readyz")
    except RedisUnavailable:
        return "away"
    return "ok"
