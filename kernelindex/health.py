"""Whether the site is up, and whether it is well."""

from django.conf import settings
from django.core.cache import caches
from django.db.models import Min
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_safe
from redis import RedisError

from kernelindex.jobs.models import Job, JobState


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse(b"ok\n", content_type="text/plain")


@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """503 without the database. Without Redis the site still serves, so that is only reported."""
    now = timezone.now()
    oldest = Job.objects.due(now).aggregate(oldest=Min("due_at"))["oldest"]
    state = {
        "database": "ok",
        "redis": _redis(),
        "oldestWaitingJobSeconds": round((now - oldest).total_seconds()) if oldest else None,
        "failedJobs": Job.objects.filter(state=JobState.FAILED).count(),
    }
    return JsonResponse(state, headers={"Cache-Control": "no-store"})


def _redis() -> str:
    if not settings.REDIS_URL:
        return "not used"
    try:
        caches["shared"].get("readyz")
    except RedisError:
        return "away"
    return "ok"
