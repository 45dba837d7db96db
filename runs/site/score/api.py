from rest_framework.request import Request

from kernelindex.api.endpoints import api_method, request_body
from kernelindex.web.throttles import SiteThrottle
from runs.replies.scores import Score
from runs.site.score.published import published_baselines
from runs.site.score.requests import ScoreRequest, score_request

_FILE = {"type": "string", "format": "binary"}
_FILES = {
    "results": _FILE | {"description": "A KernelBench eval_results.json."},
    "baseline": {"type": "array", "items": _FILE, "description": "Your own timing files: eager, compiled or both."},
}
_FORM = ScoreRequest.model_json_schema()
_BODIES = {
    "multipart/form-data": _FORM | {"properties": _FILES | _FORM["properties"]},
    "application/x-www-form-urlencoded": _FORM,
    "application/json": ScoreRequest,
}

baselines = api_method("GET", "listBaselines", "The published baselines to score against")(published_baselines)


@api_method("POST", "score", "Score KernelBench results. Needs no key, and stores nothing", 413, 415, request=_BODIES)
def score(request: Request) -> Score:
    SiteThrottle("score").allow_request(request)
    given = request_body(request)
    return score_request(request, request.POST.dict() if request.POST or request.FILES else given)
